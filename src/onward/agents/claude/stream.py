"""Claude Code's `--output-format stream-json`."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from onward.agents.claude.calls import call_ended, call_started, detail_of, text_of
from onward.agents.claude.permissions import remedy
from onward.agents.protocol import StepResult
from onward.agents.records import RecordDecoder
from onward.model.activity import (
    Activity,
    CallEnded,
    CallStarted,
    Denial,
    Notice,
    Outcome,
    Said,
    Tokens,
)
from onward.model.text import one_line

_USAGE_LIMIT = re.compile(r"(usage|hour|weekly|session) limit|hit your .{0,20}limit", re.I)


class _Block(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class _Message(Struct):
    content: list[_Block] | str = []


class _ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _Line(Struct, rename={"model_usage": "modelUsage"}):
    type: str = ""
    subtype: str = ""
    session_id: str | None = None
    parent_tool_use_id: str | None = None
    message: _Message | str | None = None
    tool_use_id: str | None = None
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
    model_usage: dict[str, _ModelUsage] = {}


class ClaudeStream:
    def __init__(self) -> None:
        self.session: str | None = None
        self.result: StepResult | None = None
        self.denials: list[Denial] = []
        self._decoder = RecordDecoder(_Line)
        self._open: dict[str, _Block] = {}
        self._denied: set[str] = set()

    def read(self, line: bytes) -> Iterator[Activity]:
        record = self._decoder.decode(line)
        if record is None:
            return
        if record.type == "result":
            self.result = _result(record)
        elif record.type == "system":
            yield from self._system(record)
        elif isinstance(record.message, _Message) and isinstance(record.message.content, list):
            if record.type == "assistant" and not record.parent_tool_use_id:
                self.result = None
            yield from self._blocks(record, record.message.content)

    def _blocks(self, record: _Line, blocks: list[_Block]) -> Iterator[Activity]:
        for block in blocks:
            if block.type == "text" and record.type == "assistant" and not record.error:
                yield Said(block.text)
            elif block.type == "tool_use":
                self._open[block.id] = block
                yield call_started(block.id, block.name, block.input)
            elif block.type == "tool_result":
                self._open.pop(block.tool_use_id, None)
                yield call_ended(
                    block.tool_use_id,
                    text_of(block.content),
                    is_error=bool(block.is_error),
                    denied=block.tool_use_id in self._denied,
                )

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
            case "permission_denied" if call := self._open.get(record.tool_use_id or ""):
                self._denied.add(call.id)
                flags = remedy(call.name, call.input, str(record.message))
                self.denials.append(Denial(call.name, one_line(detail_of(call.input), 200), flags))


def _result(record: _Line) -> StepResult:
    tokens = Tokens()
    for usage in record.model_usage.values():
        cached = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
        tokens = tokens.plus(Tokens(usage.input_tokens, usage.output_tokens, *cached))
    # An API error has the subtype `success`, and an interrupted turn exits 0.
    if record.subtype == "success" and not record.is_error:
        return StepResult(record.result or "", cost_usd=record.total_cost_usd, tokens=tokens)
    error = record.result or "; ".join(record.errors) or record.subtype
    out_of = "allowance" if _USAGE_LIMIT.search(error) else None
    out_of = "budget" if record.subtype == "error_max_budget_usd" else out_of
    return StepResult(error=error, out_of=out_of, cost_usd=record.total_cost_usd, tokens=tokens)
