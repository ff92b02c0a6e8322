"""Onward's hooks in the user's own Claude Code settings."""

import re
from pathlib import Path
from typing import Any

from onward.agents.user_hooks import GUARD_EVENTS, PLUGIN, HookState, guard_commands, set_hook
from onward.system.editing import read_settings

HOOKS_FILE = "settings.json"
_EVENT = "SessionStart"
_OURS = re.compile(r"onward'? handoff notice$")
_MANAGED = (
    Path("/etc/claude-code/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode/managed-settings.json"),
)


def set_session_hook(settings: Any, command: str | None) -> None:
    """Make `command` Onward's only SessionStart hook, or take that out if it is None."""
    group = {"matcher": "startup|clear", "hooks": [{"type": "command", "command": command}]}
    set_hook(settings, _EVENT, _OURS, group if command else None)


def session_context(text: str) -> dict[str, object]:
    """Return what a SessionStart hook prints to tell the model something."""
    return {"hookSpecificOutput": {"hookEventName": _EVENT, "additionalContext": text}}


def guard_state(home: Path, project: Path) -> HookState:
    """Return whether a session that starts in `project` runs the guard."""
    shared = project / ".claude" / HOOKS_FILE
    commands: dict[str, str] = {}
    plugins: dict[str, object] = {}
    switch = None
    # Later files count more.
    for file in (home / HOOKS_FILE, shared, shared.with_name("settings.local.json"), *_MANAGED):
        with read_settings(file) as settings:
            commands |= guard_commands(settings)
            plugins |= settings.get("enabledPlugins", {})
            if file in _MANAGED and settings.get("allowManagedHooksOnly"):
                switch = None if guard_commands(settings) else (file, "allowManagedHooksOnly")
            elif "disableAllHooks" in settings:
                switch = (file, "disableAllHooks") if settings["disableAllHooks"] else None
    has_plugin = any(name.startswith(PLUGIN) and is_on for name, is_on in plugins.items())
    state = HookState(list(commands.values()), has_plugin)
    if switch:
        obstacle = f"{switch[0]} turns hooks off"
        return state._replace(obstacle=obstacle, hint=f"Take `{switch[1]}` out of that file.")
    if not has_plugin and len(commands) < len(GUARD_EVENTS):
        hint = "Run `onward install claude --guard`."
        return state._replace(obstacle="one of its two hooks is missing", hint=hint)
    return state
