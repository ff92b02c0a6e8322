"""`install`: give an agent Onward's skills, and take nothing of the user's away."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from onward.agents import AGENTS
from onward.agents.claude.user_hooks import with_session_hook
from onward.model.install import Change, Installation, Target
from onward.model.options import AgentName
from onward.settings.skills import SKILLS, is_as_installed, skill_text
from onward.system.files import typed_path, unique_stamp, write_atomically
from onward.system.home import Home

_BACKUP = ".onward-backup-"


def plan_install(home: Home, target: Target, *, hook: bool, force: bool) -> Installation:
    folder, command = _folder(home, target), _own_command(home)
    changes = [
        _add_skill(folder / "skills" / name / "SKILL.md", skill_text(name, command), force=force)
        for name in SKILLS
    ]
    if hook:
        changes.append(_set_hook(folder / "settings.json", f"{command} handoff notice"))
    return Installation(target, changes)


def plan_removal(home: Home, target: Target) -> Installation:
    folder = _folder(home, target)
    changes = [_remove_skill(folder / "skills" / name / "SKILL.md") for name in SKILLS]
    if target is Target.CLAUDE:
        changes.append(_set_hook(folder / "settings.json", None))
    return Installation(target, changes)


def apply(plan: Installation) -> Installation:
    for change in plan.changes:
        if change.action in ("unchanged", "keep"):
            continue
        path = typed_path(change.path)  # a link into someone's dotfiles stays a link
        if change.backup:
            shutil.copy2(path, change.backup)
        if change.content is None:
            Path(change.path).unlink()
            with suppress(OSError):  # it is a link, or holds something of the user's
                Path(change.path).parent.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, change.content)
    plan.applied = True
    return plan


def _folder(home: Home, target: Target) -> Path:
    if target is Target.WORKBUDDY:
        return Path(home.env.get("HOME") or Path.home(), ".workbuddy")
    return AGENTS[AgentName(target)].home(home.env)


def _own_command(home: Home) -> str:
    """By name if that finds us, and else by a path that needs no PATH."""
    script = Path(sys.executable).with_name("onward")
    if shutil.which("onward", path=home.env.get("PATH")):
        return "onward"
    return shlex.join([str(script)] if script.exists() else [sys.executable, "-m", "onward"])


def _add_skill(path: Path, text: bytes, *, force: bool) -> Change:
    present = path.read_bytes() if path.exists() else None
    if present is None or present == text:
        return Change(str(path), "unchanged" if present else "create", content=text)
    if is_as_installed(present):
        return Change(str(path), "update", content=text)
    if force:
        return Change(str(path), "replace", _backup_for(path), content=text)
    return Change(str(path), "keep", note="It is yours. --force replaces it, keeping a backup.")


def _remove_skill(path: Path) -> Change:
    if not path.exists():
        return Change(str(path), "unchanged")
    if not is_as_installed(path.read_bytes()):
        return Change(str(path), "keep", note="It is yours, or you have edited it.")
    if backups := list(path.parent.glob(f"{path.name}{_BACKUP}*")):
        note = f"From {max(backups).name}."
        return Change(str(path), "restore", note=note, content=max(backups).read_bytes())
    return Change(str(path), "remove")


def _set_hook(path: Path, command: str | None) -> Change:
    content = with_session_hook(path, command)
    if content is None:
        return Change(str(path), "unchanged")
    if path.exists():
        return Change(str(path), "update", _backup_for(path), content=content)
    return Change(str(path), "create", content=content)


def _backup_for(path: Path) -> str:
    return f"{path}{_BACKUP}{unique_stamp()}"
