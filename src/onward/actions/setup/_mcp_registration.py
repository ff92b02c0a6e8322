"""Onward's entry among the MCP servers in an agent's own settings file."""

import re
import tomllib
from collections.abc import MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from onward.agents import AGENTS
from onward.model.install import Target
from onward.model.options import AgentName, Permissions
from onward.system.editing import edited

Settings = MutableMapping[str, Any]

NAME = "onward"
_TERMINALS = "--terminals"
FOR_CODEX = {"startup_timeout_sec": 60, "tool_timeout_sec": 86400}
# By default, Codex starts without the tools of a server that needs a second to start, as ours does.
# The odd number tells our setting from the user's. `required` would work too, but would break Codex
# if Onward were uninstalled.
_GRACE, _OUR_GRACE = "mcp_optional_startup_grace_ms", 10_001


class Registration(NamedTuple):
    command: list[str]  # the command that starts Onward
    terminals: bool
    force: bool
    variables: Sequence[str]  # those that Codex is to pass on
    permissions: Permissions | None = None


class ForeignServerError(Exception):
    """Raised when the user has a server of their own that is named `onward`."""


def settings_file(target: Target, folder: Path, env: dict[str, str]) -> Path:
    if target is Target.CLAUDE and not env.get("CLAUDE_CONFIG_DIR"):
        return AGENTS[AgentName.CLAUDE].home(env).with_name(".claude.json")
    names = {Target.CLAUDE: ".claude.json", Target.CODEX: "config.toml"}
    return folder / names.get(target, "mcp.json")


def with_server(file: Path, target: Target, wanted: Registration | None) -> bytes | None:
    """Return the file's content with our server set as wanted, or removed if that is None.

    Return None if the file needs no change.
    """
    if target is Target.CODEX:
        return edited(file, lambda settings: _set_for_codex(settings, wanted))
    return edited(file, lambda settings: _set(settings, "mcpServers", wanted, {}))


def variables_withheld(file: Path, variables: Sequence[str]) -> tuple[list[str], bool]:
    """Return the variables that Codex does not pass to our server, and whether that has terminals.

    There are none if the server is not installed.
    """
    try:
        entry = tomllib.loads(file.read_text("utf-8-sig"))["mcp_servers"][NAME]
        if _is_ours(entry):
            return _not_passed(entry, variables), _TERMINALS in entry["args"]
    except (OSError, ValueError, KeyError, AttributeError, TypeError):
        pass  # Codex says what is wrong with its own file
    return [], False


def _not_passed(entry: Any, variables: Sequence[str]) -> list[str]:
    listed = entry.get("env_vars", [])
    passed = {each if isinstance(each, str) else each.get("name") for each in listed}
    return [name for name in variables if name not in passed]


def _set_for_codex(settings: Settings, wanted: Registration | None) -> None:
    _set(settings, "mcp_servers", wanted, FOR_CODEX)
    if wanted:
        entry = settings["mcp_servers"][NAME]
        if missing := _not_passed(entry, wanted.variables):
            entry.setdefault("env_vars", [])
            entry["env_vars"].extend(missing)
        settings.setdefault(_GRACE, _OUR_GRACE)
    elif settings.get(_GRACE) == _OUR_GRACE:
        del settings[_GRACE]


def _set(settings: Settings, key: str, wanted: Registration | None, extra: dict[str, Any]) -> None:
    present = settings.get(key, {}).get(NAME)
    if present is not None and not _is_ours(present):
        if not (wanted and wanted.force):
            raise ForeignServerError
        present = None
    if wanted and present is None:
        settings.setdefault(key, {})[NAME] = _entry(wanted, []) | extra
    elif wanted:
        present.update(_entry(wanted, list(present["args"])))
    elif present is not None:
        del settings[key][NAME]
        if key in settings and not settings[key]:
            del settings[key]


def _entry(wanted: Registration, old: list[str]) -> dict[str, Any]:
    """Return the server's entry, keeping any limits that the user added to its `old` arguments."""
    limits = [word for word in old[old.index("mcp") + 1 :] if word != _TERMINALS] if old else []
    if wanted.permissions:
        limits = _with_permissions(limits, wanted.permissions)
    program, *words = wanted.command
    return {"command": program, "args": [*words, "mcp", *limits, *[_TERMINALS] * wanted.terminals]}


def _with_permissions(arguments: list[str], level: Permissions) -> list[str]:
    """Return the arguments with that level, and without an earlier one or a cap below it."""
    lower = "|".join(list(Permissions)[: level.rank()]) or "(?!)"
    outdated = rf"\0(--permissions[=\0]\w+|--max-permissions[=\0](?i:{lower}))(?=\0|$)"
    kept = re.sub(outdated, "", "".join(f"\0{word}" for word in arguments))
    return [*kept.split("\0")[1:], "--permissions", level.value]


def _is_ours(entry: Any) -> bool:
    words = [entry.get("command", ""), *entry.get("args", [])]
    return bool(re.search(r"(^|[/\0])onward\0mcp(\0|$)", "\0".join(words)))
