"""Onward's hooks in an agent's own settings. Claude Code and Codex write hooks the same way."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Hook = dict[str, Any]

PLUGIN = "onward@"  # how the plugin's id starts, whatever its marketplace is called
# Exit code 2 would block the agent, so the command succeeds whatever has become of Onward.
_NEVER_FAILS = " 2>/dev/null || true"
# The agent ends a hook after its `timeout`, in seconds. The guard gives up on slow checks earlier.
# Codex asks the user to trust a hook again if any of this changes.
_GUARD_FIELDS: dict[str, Hook] = {
    "UserPromptSubmit": {"timeout": 60},
    "Stop": {"timeout": 600, "statusMessage": "Onward is checking this turn"},
}
GUARD_EVENTS = tuple(_GUARD_FIELDS)
_GUARD = re.compile(rf"(\bonward-hook'?| -m onward\.hook){re.escape(_NEVER_FAILS)}$")


class HookState(NamedTuple):
    """Whether an agent will run the guard's hooks, as far as its settings show."""

    commands: Sequence[str] = ()  # of the guard's hooks in its settings
    has_plugin: bool = False
    obstacle: str = ""  # why it will not run them
    hint: str = ""


def guard_hooks(command: str) -> dict[str, Hook]:
    """Return the guard's hook for each event. `command` starts the guard in a shell."""
    hook = {"type": "command", "command": command + _NEVER_FAILS}
    return {event: hook | fields for event, fields in _GUARD_FIELDS.items()}


def is_guard_command(command: object) -> bool:
    return isinstance(command, str) and bool(_GUARD.search(command))


def guard_commands(settings: Any) -> dict[str, str]:
    """Return the guard's command for each event that has one."""
    return {
        event: hook["command"]
        for event in GUARD_EVENTS
        for _, hook in _matching(settings, event, _GUARD)
    }


def program_of(command: str) -> str:
    """Return the program that a guard's command starts, or "" if its quotes do not match."""
    try:
        return next(word for word in shlex.split(command) if not re.match(r"\w+=", word))
    except ValueError:
        return ""


def set_guard(settings: Any, command: str | None, *, keep_places: bool = False) -> None:
    """Add the guard's hooks to the settings, or take them out if `command` is None."""
    for event, hook in guard_hooks(command or "").items():
        group = {"hooks": [hook]} if command else None
        set_hook(settings, event, _GUARD, group, keep_places=keep_places)


def set_hook(
    settings: Any,
    event: str,
    ours: re.Pattern[str],
    group: Hook | None,
    *,
    keep_places: bool = False,
) -> None:
    """Make the hook in `group` the only one of the event whose command matches `ours`.

    A hook that is already there stays in its place, and only its command is brought up to date.
    With `keep_places`, a group that becomes empty stays if others follow it.
    """
    found = list(_matching(settings, event, ours))
    if group and found:
        found.pop(0)[1]["command"] = group["hooks"][0]["command"]
    elif group:
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
    for owner, hook in reversed(found):
        owner["hooks"].remove(hook)
        if not owner["hooks"]:
            _drop_group(settings, event, owner, keep_places=keep_places)


def _drop_group(settings: Any, event: str, group: Hook, *, keep_places: bool) -> None:
    groups = settings["hooks"][event]
    if not keep_places or group is groups[-1]:
        groups[:] = [each for each in groups if each is not group]
    if not groups:
        del settings["hooks"][event]
    if not settings["hooks"]:
        del settings["hooks"]


def _matching(settings: Any, event: str, ours: re.Pattern[str]) -> Iterator[tuple[Hook, Hook]]:
    """Yield each hook whose command matches, after the group that it is in."""
    for group in settings.get("hooks", {}).get(event, []):
        for hook in group.get("hooks", []):
            if ours.search(hook.get("command", "")):
                yield group, hook
