"""The output of `codex exec --json`."""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from onward.agents.codex.api_errors import readable
from onward.agents.codex.rollout import as_typed
from onward.agents.protocol import StepResult
from onward.agents.records import RecordDecoder, first_fit
from onward.model.activity import (
    Activity,
    CallEnded,
    CallStarted,
    Notice,
    Outcome,
    Said,
)

# Its stream has no event for limits, so only the wording tells them apart.
_OUT_OF = {
    "allowance": r"(?<!not your )usage limit|quota exceeded|out of credits|spend(ing)? (cap|limit)",
    "context": r"context window",
}
# Codex says "high demand" of any HTTP 500, so an overload cannot be told from another of those.
_THROTTLED = (
    r"(status|error):? (429|50[234]|529)\b|rate limit|too many requests|overloaded"
    r"|at capacity|capacity is unavailable|temporarily limiting|high demand"
)
_CALLS = {"command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search"}


class _Change(Struct):
    path: str = ""


class _Error(Struct):
    message: str = ""


class _Item(Struct):
    id: str = ""
    type: str = ""
    text: str = ""
    message: str = ""
    command: str = ""
    query: str = ""
    server: str = ""
    tool: str = ""
    changes: list[_Change] = []
    status: str = ""
    exit_code: int | None = None


class _Line(Struct):
    type: str = ""
    thread_id: str | None = None
    message: str = ""
    item: _Item | None = None
    error: _Error | None = None


class CodexStream:
    def __init__(self) -> None:
        self.session: str | None = None
        self.result: StepResult | None = None
        self._decoder = RecordDecoder(_Line)
        self._started: set[str] = set()
        self._last_message = ""

    def read(self, line: bytes) -> Iterator[Activity]:
        record = self._decoder.decode(line)
        if record is None:
            return
        match record.type:
            case "thread.started":
                self.session = record.thread_id
            case "turn.started":
                self.result = None
            case "turn.completed":
                self.result = StepResult(self._last_message)
                yield from self._abandon_open_calls()
            case "turn.failed":
                error = (record.error and record.error.message) or "the turn failed"
                self.result = _failure(error)
                yield from self._abandon_open_calls()
            case "error":  # this may be a retry: only `turn.failed` is final
                yield Notice(readable(record.message))
            case "item.started" | "item.completed" if record.item:
                yield from self._item(record.item, completed=record.type == "item.completed")

    def _item(self, item: _Item, *, completed: bool) -> Iterator[Activity]:
        if item.type == "agent_message" and completed:
            self._last_message = item.text
            yield Said(item.text)
        elif item.type == "error":
            yield Notice(readable(item.message))
        elif item.type in _CALLS:
            if item.id not in self._started:
                self._started.add(item.id)
                yield CallStarted(item.id, *_describe(item))
            if completed:
                self._started.discard(item.id)
                failed = item.status in ("failed", "declined")
                yield CallEnded(
                    item.id, Outcome.FAILED if failed else Outcome.PASSED, item.exit_code
                )

    def _abandon_open_calls(self) -> Iterator[Activity]:
        """End every open call as unknown. Codex kills them at a turn's end without saying so."""
        while self._started:
            yield CallEnded(self._started.pop(), Outcome.UNKNOWN)


def _failure(error: str) -> StepResult:
    out_of = first_fit(_OUT_OF, error)
    throttled = not out_of and bool(re.search(_THROTTLED, error, re.I))
    return StepResult(error=readable(error), out_of=out_of, throttled=throttled)


def _describe(item: _Item) -> tuple[str, str]:
    match item.type:
        case "command_execution":
            return "exec_command", _command(item.command)
        case "file_change":
            return "apply_patch", ", ".join(change.path for change in item.changes)
        case "mcp_tool_call":
            return f"mcp__{item.server}__{item.tool}", ""
        case "collab_tool_call":
            return "subagent", item.tool
    return item.type, item.query


def _command(command: str) -> str:
    """Return the command without the `/bin/bash -c` that Codex puts around it."""
    try:
        words = shlex.split(command[:10_000])
    except ValueError:
        return command
    return as_typed(words)
