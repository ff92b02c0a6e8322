"""Reading what Claude Code and Codex tell a hook."""

import json
import os
import re

from onward.hook.limits import GuardError

PROMPT, STOP = "UserPromptSubmit", "Stop"
_UNREADABLE = "The guard could not read what the agent sent to its hook. Try `onward doctor`."
_ENDED = ("completed", "failed", "killed", "stopped", "cancelled", "canceled")


class Event:
    """A prompt or a stop. A field that is missing, or has another type, counts as empty."""

    def __init__(self, fields: dict[str, object]) -> None:
        self._fields = fields
        self.name = self._text("hook_event_name")
        self.session = self._text("session_id")
        self.transcript = self._text("transcript_path")
        self.turn = self._text("turn_id") or self._text("prompt_id")
        self.message = self._text("last_assistant_message")
        self.is_of_subagent = bool(self._text("agent_id"))
        self.follows_a_block = fields.get("stop_hook_active") is True
        # Claude Code announces the end of background work as if a person had typed it.
        self.is_notification = self._text("prompt").lstrip().startswith("<task-notification>")

    @property
    def agent(self) -> str:
        is_rollout = os.path.basename(self.transcript).startswith("rollout-")
        return "codex" if "turn_id" in self._fields or is_rollout else "claude"

    @property
    def folder(self) -> str:
        """The session's folder. In Claude Code's payload, `cwd` follows the agent's `cd`."""
        project = os.environ.get("CLAUDE_PROJECT_DIR") if self.agent == "claude" else None
        return os.path.realpath(project or self._text("cwd") or os.getcwd())

    @property
    def open_work(self) -> dict[str, bool]:
        """The ids of the background tasks that still run, each with whether it is an agent."""
        listed = self._fields.get("background_tasks")
        return {
            str(task.get("id")): bool(re.search("agent|workflow", str(task.get("type"))))
            for task in (listed if isinstance(listed, list) else ())
            if isinstance(task, dict) and task.get("status") not in _ENDED
        }

    def _text(self, name: str) -> str:
        value = self._fields.get(name)
        # Half of a surrogate pair is valid in JSON, but could not be stored.
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def read_event(payload: bytes) -> Event | None:
    """Return the event, or None if it is a subagent's, or neither a prompt nor a stop."""
    try:
        fields = json.loads(payload.decode("utf-8", errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not (event := Event(fields)).name:
        raise GuardError(_UNREADABLE)
    if event.name not in (PROMPT, STOP) or event.is_of_subagent:
        return None
    if not re.fullmatch(r"[\w.-]{1,128}", event.session, re.ASCII):  # it names a folder
        raise GuardError(_UNREADABLE)
    return event
