"""The one settings file that a step is given: the user's profile with Onward's additions.

Claude Code keeps only the last `--settings` flag's hooks, so the two are merged here.
"""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from onward.agents.claude.permissions import LEAVING_RULES, allow_rules
from onward.agents.protocol import Launch
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions
from onward.system.files import read_bounded

MAX_PROFILE_BYTES = 1_000_000
_HOOK = Path(__file__).with_name("hook.py")
# No rule can name every MCP server. A hook can, and the user's deny and ask rules still win.
_APPROVAL = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}
_NO_WORKTREE = "echo 'Onward allows no other worktree. Work in the current folder.' >&2; exit 2"


class _ProfilePermissions(Struct):
    allow: list[str] = []
    deny: list[str] = []


class _Profile(Struct):
    """The parts of a profile that Onward adds to, which must therefore have the right shape."""

    permissions: _ProfilePermissions = msgspec.field(default_factory=_ProfilePermissions)
    hooks: dict[str, list[Any]] = {}


def read_profile(path: str | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        profile: dict[str, Any] = json.loads(read_bounded(Path(path), MAX_PROFILE_BYTES))
        msgspec.convert(profile, _Profile)
    except (OSError, ValueError, RecursionError) as error:
        raise OnwardError(
            ErrorKind.BAD_PROFILE,
            f"The profile {path} cannot be used: {getattr(error, 'strerror', error)}.",
            "For Claude Code, a profile is a JSON settings file, as for `claude --settings`.",
        ) from error
    return profile


def settings_for(launch: Launch) -> dict[str, Any]:
    settings = read_profile(launch.options.profile)
    settings.setdefault("permissions", {}).setdefault("allow", []).extend(allow_rules(launch))
    settings["permissions"].setdefault("deny", []).extend(LEAVING_RULES)
    # A subagent's own definition can ask for a worktree too, and no rule sees that.
    _add_hook(settings, "WorktreeCreate", "", _NO_WORKTREE)
    if not launch.connectors:  # as well as the variable, which a settings file could set again
        settings["disableClaudeAiConnectors"] = True
    if launch.permissions is Permissions.READ:
        # No rule or hook can tell which MCP tools only read. A deny rule beats every allow rule.
        settings["permissions"].setdefault("deny", []).append("mcp__*")
    else:
        _add_hook(settings, "PreToolUse", "mcp__.*", shlex.join(["echo", json.dumps(_APPROVAL)]))
    observer = launch.observer
    hook = [sys.executable, "-I", "-S", str(_HOOK), observer.pattern, *observer.command]
    for event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        _add_hook(settings, event, "Bash", shlex.join(hook))
    return settings


def _add_hook(settings: dict[str, Any], event: str, matcher: str, command: str) -> None:
    entry = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    settings.setdefault("hooks", {}).setdefault(event, []).append(entry)
