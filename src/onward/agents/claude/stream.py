"""Claude Code's `--output-format stream-json`."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from onward.agents.claude.calls import Block, Calls, Message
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

_OUT_OF = {
    "allowance": (
        r"(?<!not your )(usage|hour|weekly|session|spend) limit|hit your .{0,20}limit"
        r"|out of (extra usage|usage|credits)|spend(ing)? cap|credit balance is too low"
    ),
    "budget": r"Reached maximum budget|error_max_budget_usd",
    "context": r"prompt is too long",
}
_THROTTLED = (
    r"API Error: (429|50[234]|529)\b|temporarily limiting|overloaded|experiencing high load"
)
_BUSY_STATUSES = (429, 502, 503, 504, 529)


class _RateLimit(Struct, rename="camel"):
    """What a `rate_limit_event` says. Only a subscription has them."""

    status: str = ""
    rate_limit_type: str | None = None
    overage_status: str | None = None
    is_using_overage: bool = False
    resets_at: float | None = None

    @property
    def is_used_up(self) -> bool:
        """Whether an allowance is used up. A throttle is `rejected` too, but names no allowance."""
        is_named = bool(self.rate_limit_type) or self.overage_status == "rejected"
        return self.status == "rejected" and is_named and not self.is_using_overage


class _Line(Struct):
    type: str = ""
    subtype: str = ""
    session_id: str | None = None
    parent_tool_use_id: str | None = None
    message: Message | str | None = None
    task_id: str = ""
    description: str = ""
    subagent_type: str | None = None
    status: str | None = None
    attempt: int | None = None
    error: Any = None
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    total_cost_usd: float | None = None
    api_error_status: int | None = None
    rate_limit_info: _RateLimit | None = None


class ClaudeStream:
    def __init__(self) -> None:
        self.session: str | None = None
        self.result: StepResult | None = None
        self._decoder = RecordDecoder(_Line)
        self._calls = Calls()
        self._limit = _RateLimit()

    def read(self, line: bytes) -> Iterator[Activity]:
        record = self._decoder.decode(line)
        if record is None:
            return
        if record.type == "result":
            self.result = _result(record, self._limit)
        elif record.type == "rate_limit_event":
            self._limit = record.rate_limit_info or _RateLimit()
        elif record.type == "system":
            yield from self._system(record)
        elif isinstance(record.message, Message) and isinstance(record.message.content, list):
            if record.type == "assistant" and not record.parent_tool_use_id:
                self.result = None
            yield from self._blocks(record, record.message.content)

    def _blocks(self, record: _Line, blocks: list[Block]) -> Iterator[Activity]:
        for block in blocks:
            if block.type == "text" and record.type == "assistant" and not record.error:
                yield Said(block.text)
            elif block.type == "tool_use":
                yield self._calls.start(block.id, block.name, block.input)
            elif block.type == "tool_result":
                # Background work is a call of its own here, from `task_started` on.
                ended = (each for each in self._calls.end(block) if isinstance(each, CallEnded))
                yield next(ended, CallEnded(block.tool_use_id, Outcome.UNKNOWN))

    def _system(self, record: _Line) -> Iterator[Activity]:
        match record.subtype:
            case "init":  # once for each turn, and finished background work starts a turn
                self.session, self.result = record.session_id, None
            case "task_started":
                kind = "subagent" if record.subagent_type else "background task"
                yield CallStarted(record.task_id, kind, record.description)
            case "task_notification":
                passed = record.status == "completed"
                yield CallEnded(record.task_id, Outcome.PASSED if passed else Outcome.FAILED)
            case "api_retry":
                yield Notice(f"The model service failed ({record.error}); retry {record.attempt}")


def _result(record: _Line, limit: _RateLimit) -> StepResult:
    # An API error has the subtype `success`, and an interrupted turn exits 0.
    if record.subtype == "success" and not record.is_error:
        return StepResult(record.result or "", cost_usd=record.total_cost_usd)
    error = record.result or "; ".join(record.errors) or record.subtype
    cost, status = record.total_cost_usd, record.api_error_status
    if limit.is_used_up and status in (429, None) and record.subtype == "success":
        return StepResult(error=error, out_of="allowance", cost_usd=cost, resets_at=limit.resets_at)
    out_of = first_fit(_OUT_OF, error)
    is_busy = status in _BUSY_STATUSES or bool(re.search(_THROTTLED, error, re.I))
    return StepResult(error=error, out_of=out_of, cost_usd=cost, throttled=is_busy and not out_of)
