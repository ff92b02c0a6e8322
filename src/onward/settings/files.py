"""The user's settings file and a repository's `.onward.toml`."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from onward.model.errors import ErrorKind, OnwardError
from onward.model.fleet import FleetSettings, Tls
from onward.model.options import (
    AgentName,
    AgentOptions,
    CommandLine,
    OnLimit,
    OnTestChanges,
    Options,
    Permissions,
    Text,
    VariableName,
)
from onward.model.own_runner import OwnRunner
from onward.settings.misplaced import Misplaced, misplaced_settings
from onward.settings.pasted import with_likely_cause
from onward.system.files import UnfitFileError, read_bounded

MAX_BYTES = 1_000_000
PROJECT_FILE = ".onward.toml"
_RESERVED = "HOME CLAUDE_CONFIG_DIR CODEX_HOME ONWARD_HOME ONWARD_PORT ONWARD_TASK PWD".split()
_LISTS = "checks allow copy setup identity test_paths known_failures hidden_checks".split()
_LISTS += ["guard_checks", "gitea_writers", "senders", "workers"]
# Names and addresses, in which a space at either end can only be a slip. `command` names an
# agent's program. Checks, patterns and variables keep their spaces.
_TRIMMED = """api_key base client_cert_path client_key_path command gitea_url gitea_writers
    github_api identity key keys_url login model namespace profile senders server
    server_ca_cert_path server_name workers worktree_template""".split()
# Why a repository may not have these settings of the user's.
_ONLY_THE_USERS = {
    "hidden_checks": "`hidden_checks`, as the agent can read this file",
    "github_api": "`github_api`, as your token goes to that address",
    "fleet": "[fleet], which decides who may run your work",
}
_CHOICES = {"agent": AgentName, "permissions": Permissions, "on_limit": OnLimit}
_CHOICES |= {"test_changes": OnTestChanges}
# A port above 65535 would wrap around, and the token would go to another one.
_PORT = r"\d{0,4}|[0-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]"
_HOST = r"(?:[^\s/?#\[\]]*@)?(?:[\w.~%-]+|\[[\da-f]*:[\da-f:]+\])"
_URL = rf"\A\s*https?://{_HOST}(?::(?:{_PORT}))?(?:[/?#]\S*)?\s*\Z"

Settings = TypeVar("Settings", bound=Struct)


class MisplacedSettingError(OnwardError):
    """A setting is below a table's header. Its writer expects it to count."""


class ProjectSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A repository's settings: how it is set up and checked, but not permissions or models."""

    checks: tuple[CommandLine, ...] = ()
    """Commands that must pass for the work to be verified."""
    guard_checks: tuple[CommandLine, ...] = ()
    """Quicker checks, which the guard runs in place of `checks`."""
    test_paths: tuple[Text, ...] | None = None
    """Patterns, as in `.gitignore`, that correct Onward's guess of which files are tests."""
    known_failures: tuple[Text, ...] | None = None
    """Tests that are known to fail, and that do not count against the work."""
    reruns: Annotated[int, Meta(ge=0, le=10)] | None = None
    """How often to rerun a failed check to find out if a test is flaky. 0 turns that off."""
    base: Text | None = None
    """The branch that worktrees start from and land on. Without it, your current branch."""
    copy: tuple[Text, ...] | None = None
    """Files, folders and patterns to copy from the main checkout into a new worktree."""
    setup: tuple[CommandLine, ...] | None = None
    """Commands that prepare a new worktree, such as `uv sync`."""
    env: dict[VariableName, Text] = {}
    """Environment variables for the agent, the checks and the set-up. They add to your own."""
    runners: tuple[OwnRunner, ...] = ()
    """The repository's own test runners, linters and builds."""


class UserSettings(Options, frozen=True, forbid_unknown_fields=True):
    """The user's settings: a task's options, and those about people, which no task stores."""

    login: Text | None = None
    """Your login on the git host. Without it, Onward uses git's `user.name`, only as a label."""
    identity: tuple[Text, ...] = ()
    """Files of private keys that open tasks sent to you. Without it, the keys in `~/.ssh`."""
    keys_url: Annotated[str, Meta(pattern=r"\Ahttps?://.*\$login")] | None = None
    """Where people's public keys are, with `$login` for the person. Without it, Onward works
    that out from the remote's address."""
    gitea_url: Annotated[str, Meta(pattern=_URL)] | None = None
    """The address of your Gitea. Without it, Onward takes it from the remote or from `tea`."""
    gitea_writers: tuple[Text, ...] = ()
    """Logins that you know may push. Onward uses them only where Gitea hides who may push."""
    github_api: Annotated[str, Meta(pattern=_URL)] | None = None
    """The root of GitHub's API, where it is not the usual one for the remote's host."""
    runners: tuple[OwnRunner, ...] = ()
    """Your own test runners, linters and builds."""
    people: dict[str, tuple[Text, ...]] = msgspec.field(default_factory=dict)
    """Each teammate's public keys, for `send --to`. A key may be a file's path, relative to the
    folder of your settings file."""
    fleet: FleetSettings | None = None
    """The Temporal server and the keys with which tasks run on other machines."""


class _Caps(Struct):
    max_steps: int | None = None
    timeout: float | None = None
    max_cost: float | None = None


class _OnLimit(Struct):
    on_limit: OnLimit | None = None


def read_user_settings(path: Path) -> Options:
    """Return the options that a new task starts with."""
    settings = _read(path, UserSettings)
    return Options(**{name: getattr(settings, name) for name in Options.__struct_fields__})


def read_user_caps(path: Path) -> dict[str, float]:
    """Return the limits on steps, time and cost that the user has set. A default is none."""
    settings = _read(path, _Caps)
    return {name: cap for name, cap in msgspec.structs.asdict(settings).items() if cap is not None}


def read_user_on_limit(path: Path) -> OnLimit | None:
    """Return `on_limit` if the user has set it. The default is none."""
    return _read(path, _OnLimit).on_limit


def read_people(path: Path) -> UserSettings:
    """Return all the user's settings, with those about people, keys and forges."""
    return _read(path, UserSettings)


def read_fleet_settings(path: Path) -> FleetSettings:
    return _read(path, UserSettings).fleet or FleetSettings()


def read_project_settings(path: Path) -> ProjectSettings:
    return _read(path, ProjectSettings)


def parse_project_settings(path: Path, content: bytes) -> ProjectSettings:
    """Return the settings that the file would have with this content, as in an older snapshot."""
    return _read(path, ProjectSettings, content)


def find_project_file(folder: Path) -> Path | None:
    """Return the nearest `.onward.toml`, from the folder up to the root of its repository."""
    places = [folder, *folder.parents]
    root = next((place for place in places if (place / ".git").exists()), folder)
    files = (place / PROJECT_FILE for place in places[: places.index(root) + 1])
    return next((file for file in files if file.exists()), None)


def _read(path: Path, kind: type[Settings], content: bytes | None = None) -> Settings:
    text = ""
    try:
        text = (read_bounded(path, MAX_BYTES) if content is None else content).decode("utf-8-sig")
        table = tomllib.loads(text)
        if found := next(misplaced_settings(text, table, UserSettings.__struct_fields__), None):
            raise _misplaced(path, kind, found)
        return msgspec.convert(_tidy(table), kind, strict=False)
    except FileNotFoundError:
        return kind()
    except UnicodeDecodeError as error:
        raise _broken(path, "it is not UTF-8", "Save it as UTF-8, as TOML requires.") from error
    except (tomllib.TOMLDecodeError, UnfitFileError, RecursionError) as error:
        advice = 'Write TOML, with straight quotes around text: checks = ["pytest -q"]'
        raise _broken(path, with_likely_cause(str(error), text), advice) from error
    except msgspec.ValidationError as error:
        raise _invalid(path, kind, str(error)) from error


def _tidy(table: dict[str, Any]) -> dict[str, Any]:
    """Accept any letter case and stray spaces, and one value where a list belongs."""
    tidy: dict[str, Any] = {}
    for spelled, value in table.items():
        key = spelled.lower().replace("-", "_")
        if key in tidy:
            raise msgspec.ValidationError(f"`{key}` is set twice")
        if key == "env":
            value = _variables(value)
        elif key == "people" and isinstance(value, dict):
            value = {
                name: [keys] if isinstance(keys, str) else keys for name, keys in value.items()
            }
        elif isinstance(value, dict):
            value = _tidy(value)
        elif key == "runners" and isinstance(value, list):
            value = [_tidy(each) if isinstance(each, dict) else each for each in value]
        elif isinstance(value, str) and key in _LISTS:
            value = [value]
        elif isinstance(value, str) and key in (*_CHOICES, "kind"):
            value = value.strip().lower()
        tidy[key] = _trimmed(value) if key in _TRIMMED else value
    return tidy


def _trimmed(value: object) -> object:
    if isinstance(value, list):
        return list(map(_trimmed, value))
    return value.strip() if isinstance(value, str) else value


def _variables(table: object) -> dict[str, object]:
    """Check the `env` table, and return it with every value as text.

    Names keep their case. Numbers and truth values are taken as they were typed.
    """
    if not isinstance(table, dict):
        raise msgspec.ValidationError('`env` must be a table, as in env = { DEBUG = "1" }')
    for name, value in table.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise msgspec.ValidationError(f"{name!r} in `env` is not a valid variable name")
        if name in _RESERVED:
            raise msgspec.ValidationError(f"`env` cannot set {name}, which Onward relies on")
        if not isinstance(value, str | int):
            raise msgspec.ValidationError(f"{name} in `env` must be text in quotes")
    return {k: text if isinstance(text, str) else str(text).lower() for k, text in table.items()}


def _misplaced(path: Path, kind: type[Struct], found: Misplaced) -> OnwardError:
    key, setting, table = found
    cause = f"`{key}` is below [{table}], which makes it part of that table"
    advice = "Settings go at the top of the file, before every [table]."
    if setting in kind.__struct_fields__:
        cause += f": move it above [{table}]" + ("" if key == setting else f", as `{setting}`")
    else:
        advice = f"A repository cannot set `{setting}`: move it to your own config.toml."
    if table.lower() in ("env", "people"):
        advice += f" If it is meant for the table, write its entries as {table}.{key} = …"
    return MisplacedSettingError(ErrorKind.BAD_SETTINGS, f"{path} cannot be used: {cause}.", advice)


def _invalid(path: Path, kind: type[Struct], complaint: str) -> OnwardError:
    for setting, why in _ONLY_THE_USERS.items():
        if kind is ProjectSettings and f"unknown field `{setting}`" in complaint:
            cause = f"a repository cannot set {why}"
            return _broken(path, cause, "Move it to your own config.toml.")
    if "$.fleet" in complaint:
        return _invalid_fleet(path, complaint)
    if "$.runners" in complaint:
        advice = "A runner has name, commands, kind (test, lint or build), passed and failed."
        return _broken(
            path,
            complaint.replace(" - at `$.", " at `"),
            f"{advice} See docs/reference/runners.md.",
        )
    wanted = (
        "a command"
        if re.search(r"\$\.((hidden_|guard_)?checks|setup|notify)", complaint)
        else "plain text"
    )
    if "got `object`" in complaint and "$.people" in complaint:
        complaint = 'a login with a dot needs quotes in [people], as in "bob.smith" = "…"'
    if re.search(r"\$\.(gitea_url|github_api)", complaint):
        wanted = "a URL that starts with https://"
    wanted = "a URL with $login in it" if "$.keys_url" in complaint else wanted
    complaint = re.sub(r"`str` matching regex .*(?= - at)", wanted, complaint)
    complaint = complaint.replace("Object contains unknown field", "unknown setting")
    for key, choices in _CHOICES.items():
        if complaint.endswith(f"`$.{key}`"):
            complaint = f"`{key}` must be one of {', '.join(choices)}"
    in_table = any(f"`$.{agent}" in complaint for agent in AgentName)
    known: Iterable[str] = (AgentOptions if in_table else kind).__struct_fields__
    advice = f"The settings allowed here are: {', '.join(known)}. See docs/reference/settings.md."
    return _broken(path, complaint.replace(" - at `$.", " at `"), advice)


def _invalid_fleet(path: Path, complaint: str) -> OnwardError:
    wanted = 'HOST:PORT, such as "127.0.0.1:7233"' if "fleet.server`" in complaint else "one word"
    complaint = re.sub(r"`str` matching regex .*(?= - at)", wanted, complaint)
    complaint = complaint.replace("Object contains unknown field", "unknown setting")
    known = (Tls if "$.fleet.tls" in complaint else FleetSettings).__struct_fields__
    advice = f"The settings allowed here are: {', '.join(known)}. See docs/reference/fleet.md."
    return _broken(path, complaint.replace(" - at `$.", " at `"), advice)


def _broken(path: Path, cause: str, advice: str) -> OnwardError:
    return OnwardError(ErrorKind.BAD_SETTINGS, f"{path} cannot be used: {cause}.", advice)
