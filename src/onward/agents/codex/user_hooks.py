"""Whether Codex runs the guard. It skips a hook that the user has not trusted, and says nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onward.agents.codex.app_server import ask_app_server
from onward.agents.user_hooks import (
    GUARD_EVENTS,
    PLUGIN,
    HookState,
    guard_commands,
    is_guard_command,
)
from onward.system.editing import read_settings

HOOKS_FILE = "hooks.json"
HOW_TO_TRUST = "Start `codex`, and trust Onward's hooks when it asks, or under /hooks."
OUTSIDE_THE_SANDBOX = "Codex runs hooks outside its sandbox, so the checks run with your rights."


def guard_in_settings(home: Path) -> HookState:
    """Return how the guard is installed, without asking Codex whether it will run."""
    with read_settings(home / HOOKS_FILE) as settings:
        commands = list(guard_commands(settings).values())
    return HookState(commands, _has_plugin(home / "config.toml"))


def _has_plugin(file: Path) -> bool:
    # Codex reads a newer TOML than Python does, so the file is parsed only if it matters.
    if not (file.is_file() and PLUGIN.encode() in file.read_bytes()):
        return False
    with read_settings(file) as settings:
        plugins = settings.get("plugins", {}).items()
        return any(name.startswith(PLUGIN) and own.get("enabled", True) for name, own in plugins)


def obstacle_to_guard(executable: str, env: Mapping[str, str], folder: Path) -> tuple[str, str]:
    """Ask Codex why it would not run the guard. Return the reason and a hint, if any."""
    answer = ask_app_server(executable, env, "hooks/list", {"cwds": [str(folder)]})
    try:
        return _obstacle(answer["data"][0])
    except (LookupError, TypeError, AttributeError):
        return "Codex did not say whether it trusts the hooks", f"Update Codex. {HOW_TO_TRUST}"


def _obstacle(listed: Any) -> tuple[str, str]:
    ours = [hook for hook in listed["hooks"] if is_guard_command(hook.get("command"))]
    trusted = [hook for hook in ours if hook["trustStatus"] in ("trusted", "managed")]
    if _has_each_event([hook for hook in trusted if hook["enabled"]]):
        return "", ""
    if not ours and listed.get("warnings"):
        return f"Codex cannot load its hooks: {listed['warnings'][0]}", "Fix that file."
    if not ours:
        hint = "In Codex's config.toml, see that [features] turns off neither hooks nor plugins."
        return "hooks are turned off in Codex", hint
    if not _has_each_event(ours):
        return "one of its two hooks is missing", "Run `onward install codex --guard`."
    if _has_each_event(trusted):
        return "its hooks are disabled in Codex", "Start `codex`, and enable them under /hooks."
    has_changed = any(hook["trustStatus"] == "modified" for hook in ours)
    obstacle = "have changed since you trusted them" if has_changed else "are not trusted yet"
    return f"its hooks {obstacle}", f"{HOW_TO_TRUST} {OUTSIDE_THE_SANDBOX}"


def _has_each_event(hooks: list[Any]) -> bool:
    return {hook["eventName"].lower() for hook in hooks} >= set(map(str.lower, GUARD_EVENTS))
