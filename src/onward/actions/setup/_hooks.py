"""The hooks that `install` adds to an agent's settings: the guard's, and the handoff notice."""

import shlex
import sys
from pathlib import Path
from typing import Any

from onward.agents.claude import user_hooks as claude
from onward.agents.codex import user_hooks as codex
from onward.agents.user_hooks import set_guard
from onward.model.install import Target
from onward.system.editing import edited

_TRUST_CHECKS = "For the guard to run a repository's checks, trust them there: onward guard on"


def hooks_file(target: Target, folder: Path) -> Path:
    return folder / (codex.HOOKS_FILE if target is Target.CODEX else claude.HOOKS_FILE)


def with_hooks(file: Path, notice: str | None, *, guard: bool) -> bytes | None:
    """Return the file's content with these hooks added, or None if it has them."""

    def add(settings: Any) -> None:
        if notice:
            claude.set_session_hook(settings, notice)
        if guard:
            set_guard(settings, _guard_command())

    return edited(file, add)


def without_hooks(file: Path, target: Target, *, notice: bool) -> bytes | None:
    """Return the file's content without the guard and, if `notice`, without that hook too."""

    def remove(settings: Any) -> None:
        if notice:
            claude.set_session_hook(settings, None)
        # Codex remembers trust by a hook's place in the file, so later hooks must not move up.
        set_guard(settings, None, keep_places=target is Target.CODEX)

    # A broken file with nothing of ours must not stop the removal of the rest.
    return edited(file, remove) if file.is_file() and b"onward" in file.read_bytes() else None


def about_the_guard(target: Target) -> str:
    if target is not Target.CODEX:
        return _TRUST_CHECKS
    skipped = "Until then Codex skips them. `onward doctor` shows whether they are trusted."
    return "\n".join((codex.HOW_TO_TRUST, skipped, codex.OUTSIDE_THE_SANDBOX, _TRUST_CHECKS))


def _guard_command() -> str:
    """Return the command that starts the guard. It does not rely on the agent's PATH."""
    script = Path(sys.executable).with_name("onward-hook")
    module = [sys.executable, "-P", "-m", "onward.hook"]
    return shlex.join([str(script)] if script.exists() else module)
