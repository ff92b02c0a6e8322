"""`install`: give an agent Onward's skills, server and hooks, and leave the user's own alone."""

import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from onward.actions.setup._hooks import about_the_guard, hooks_file, with_hooks, without_hooks
from onward.actions.setup._mcp_registration import (
    ForeignServerError,
    Registration,
    settings_file,
    with_server,
)
from onward.actions.setup._passed_variables import passed_variables
from onward.agents import AGENTS
from onward.model.errors import ErrorKind, OnwardError
from onward.model.install import Change, Installation, Target
from onward.model.options import AgentName, Permissions
from onward.model.remedies import Placeholder, Remedy
from onward.settings.skills import SKILLS, is_as_installed, skill_text
from onward.system.files import typed_path, unique_stamp, user_home, write_atomically
from onward.system.home import Home, own_command
from onward.system.wsl import is_wsl, through_wsl

_BACKUP = ".onward-backup-"


class InstallOptions(Struct, frozen=True, kw_only=True):
    hook: bool = False
    guard: bool = False
    server: bool = True
    terminals: bool = False
    force: bool = False
    permissions: Permissions | None = None  # None keeps what an earlier install chose


def plan_install(
    home: Home, target: Target, their_home: Path | None, wanted: InstallOptions
) -> Installation:
    """Return the changes that `install` would make.

    `their_home` is the home folder that the target program uses. Under WSL, that is on Windows.
    """
    folder, whole = _folder(home, target, their_home), own_command()
    command = "onward" if shutil.which("onward", path=home.env.get("PATH")) else shlex.join(whole)
    if their_home and is_wsl():
        whole = through_wsl(whole, home.env)
        command = shlex.join(whole)
    changes = [
        _add_skill(
            folder / "skills" / name / "SKILL.md", skill_text(name, command), force=wanted.force
        )
        for name in SKILLS
    ]
    if wanted.hook or wanted.guard:
        file = hooks_file(target, folder)
        notice = f"{command} handoff notice" if wanted.hook else None
        changes.append(_settings_change(file, with_hooks(file, notice, guard=wanted.guard)))
        changes[-1].note = about_the_guard(target) if wanted.guard else ""
    if wanted.server:
        registration = Registration(
            whole, wanted.terminals, wanted.force, passed_variables(home.env), wanted.permissions
        )
        changes.append(_set_server(settings_file(target, folder, home.env), target, registration))
    return Installation(target, changes)


def plan_removal(home: Home, target: Target, their_home: Path | None) -> Installation:
    folder = _folder(home, target, their_home)
    changes = [_remove_skill(folder / "skills" / name / "SKILL.md") for name in SKILLS]
    if target is not Target.WORKBUDDY:
        changes.append(_remove_hooks(target, folder, notice=target is Target.CLAUDE))
    changes.append(_set_server(settings_file(target, folder, home.env), target, None))
    return Installation(target, changes)


def plan_guard_removal(home: Home, target: Target, *, notice: bool) -> Installation:
    """Return the change that takes out only the guard and, if `notice`, the handoff hook."""
    change = _remove_hooks(target, _folder(home, target, None), notice=notice)
    change.note = (
        f"Skills and the MCP server stay. `onward install {target} --remove` removes everything."
    )
    return Installation(target, [change])


def apply(plan: Installation) -> Installation:
    for change in plan.changes:
        if change.action in ("unchanged", "keep"):
            continue
        path = typed_path(change.path)  # a link into someone's dotfiles stays a link
        if change.backup:
            shutil.copy2(path, change.backup)
        if change.content is None:
            Path(change.path).unlink()
            with suppress(OSError):  # it is a link, or contains a file of the user's
                Path(change.path).parent.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, change.content)
    plan.applied = True
    return plan


def _folder(home: Home, target: Target, their_home: Path | None) -> Path:
    if target is not Target.WORKBUDDY:
        return AGENTS[AgentName(target)].home(home.env)
    folder = typed_path(their_home or user_home(home.env))
    if not folder.is_dir():
        raise OnwardError(
            ErrorKind.FOLDER_MISSING,
            f"There is no folder {their_home or folder}.",
            "A Windows path is understood only under WSL.",
            Remedy.retry("Name the home folder", home=Placeholder("DIR")),
        )
    return folder if folder.name == ".workbuddy" else folder / ".workbuddy"


def _add_skill(path: Path, text: bytes, *, force: bool) -> Change:
    present = path.read_bytes() if path.exists() else None
    if present is None or present == text:
        return Change(str(path), "unchanged" if present else "create", content=text)
    if is_as_installed(present):
        return Change(str(path), "update", content=text)
    if force:
        return Change(str(path), "replace", _backup_for(path), content=text)
    return Change(
        str(path), "keep", note="This file is your own. --force replaces it, keeping a backup."
    )


def _remove_skill(path: Path) -> Change:
    if not path.exists():
        return Change(str(path), "unchanged")
    if not is_as_installed(path.read_bytes()):
        return Change(str(path), "keep", note="This file is your own, or you have edited it.")
    if backups := list(path.parent.glob(f"{path.name}{_BACKUP}*")):
        note = f"From {max(backups).name}."
        return Change(str(path), "restore", note=note, content=max(backups).read_bytes())
    return Change(str(path), "remove")


def _remove_hooks(target: Target, folder: Path, *, notice: bool) -> Change:
    file = hooks_file(target, folder)
    content = without_hooks(file, target, notice=notice)
    may_be_the_user_s = any(folder.glob(f"{file.name}{_BACKUP}*"))
    if _leaves_nothing(file, content) and not may_be_the_user_s:
        return Change(str(file), "remove")
    return _settings_change(file, content)


def _leaves_nothing(path: Path, content: bytes | None) -> bool:
    return bool(content and content.strip() in (b"", b"{}") and not path.is_symlink())


def _set_server(path: Path, target: Target, wanted: Registration | None) -> Change:
    try:
        content = with_server(path, target, wanted)
    except ForeignServerError:
        note = "You added an `onward` server here yourself. --force replaces it, keeping a backup."
        return Change(str(path), "keep", note=note)
    if _leaves_nothing(path, content):
        return Change(str(path), "remove")
    change = _settings_change(path, content)
    if wanted:
        change.note = _about_the_server(wanted)
    return change


def _about_the_server(wanted: Registration) -> str:
    no_terminals = "" if wanted.terminals else "To give the agent terminals, add --terminals."
    permissions = (
        f"Once the agent is restarted, the work that it delegates gets `{wanted.permissions}`."
        if wanted.permissions
        else "To let delegated work run any command, install again with --permissions shell."
    )
    return " ".join(
        filter(None, ("This file lists Onward's MCP server.", permissions, no_terminals))
    )


def _settings_change(path: Path, content: bytes | None) -> Change:
    if content is None:
        return Change(str(path), "unchanged")
    if path.exists():
        return Change(str(path), "update", _backup_for(path), content=content)
    return Change(str(path), "create", content=content)


def _backup_for(path: Path) -> str:
    return f"{path}{_BACKUP}{unique_stamp()}"
