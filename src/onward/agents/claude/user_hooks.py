"""Onward's SessionStart hook in the user's own Claude Code settings."""

import re
from pathlib import Path
from typing import Any

from onward.system.editing import edited

_EVENT = "SessionStart"
_OURS = re.compile(r"onward'? handoff notice$")


def with_session_hook(path: Path, command: str | None) -> bytes | None:
    """Return the settings with `command` as Onward's only hook, or with none if it is None.

    Return None if the file needs no change.
    """

    def change(settings: Any) -> None:
        if _our_commands(settings) != ([command] if command else []):
            _set_hook(settings, command)

    return edited(path, change)


def session_context(text: str) -> dict[str, object]:
    """Return what a SessionStart hook prints to tell the model something."""
    return {"hookSpecificOutput": {"hookEventName": _EVENT, "additionalContext": text}}


def _our_commands(settings: Any) -> list[str]:
    groups = settings.get("hooks", {}).get(_EVENT, [])
    return [
        hook["command"] for group in groups for hook in group.get("hooks", []) if _is_ours(hook)
    ]


def _set_hook(settings: Any, command: str | None) -> None:
    hooks = settings.setdefault("hooks", {})
    groups = hooks.setdefault(_EVENT, [])
    for group in [each for each in groups if any(map(_is_ours, each.get("hooks", [])))]:
        group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
        if not group["hooks"]:
            groups.remove(group)
    if command:
        groups.append(
            {"matcher": "startup|clear", "hooks": [{"type": "command", "command": command}]}
        )
    if not groups:
        del hooks[_EVENT]
    if not hooks:
        del settings["hooks"]


def _is_ours(hook: Any) -> bool:
    return bool(_OURS.search(hook.get("command", "")))
