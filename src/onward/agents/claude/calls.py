"""Claude Code's messages, calls and results, which its stream and its transcripts spell alike."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field

from onward.agents.records import Count, RecordDecoder, open_steps, text_of
from onward.model.activity import (
    CallDetached,
    CallEnded,
    CallStarted,
    Denial,
    Outcome,
    Tokens,
)
from onward.model.text import one_line

_PASSED = Outcome.PASSED  # looking it up in the enum is slow, and most results need it
_EDITORS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
_POLLS = frozenset({"BashOutput", "TaskOutput"})
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\b")
_DETACHED = re.compile(r"Command [^\n]{0,80}background[^\n]{0,20}ID: ([\w-]+)")
_PERSISTED = re.compile(r"<persisted-output>\n[^\n]*[/\\]([\w-]+\.txt)\n")
_PLAIN_TEXT = re.compile(rb'"(?!<|\\u003)')  # a JSON string, which `_PERSISTED` cannot match
_CUT_SHORT = re.compile(r"outcome is unknown|\[Request interrupted|Interrupted by user", re.I)
_DENIED = re.compile(
    r"doesn't want to proceed|requested permissions to|(requires?|needs) approval"
    r"|Permission to use .* denied|is disabled for this session"
)
_NOT_STARTED = re.compile(r"<tool_use_error>|PreToolUse|Hook |InputValidationError")
_FINAL_CODE = re.compile(r"exit code (\d{1,3})\)?</summary>|<exit_code>(\d{1,3})</exit_code>")


class Arguments(Struct, gc=False):
    """The arguments of a tool call that Onward reads.

    Each has any type, because an MCP tool may use one of these names for anything.
    """

    command: Any = None
    file_path: Any = None
    notebook_path: Any = None
    skill: Any = None
    pattern: Any = None
    url: Any = None
    query: Any = None
    description: Any = None
    text: Any = None
    bash_id: Any = None
    task_id: Any = None
    todos: Any = None
    subject: Any = None
    status: Any = None
    step_number: Any = field(default=None, name="taskId")


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Arguments | str | list[Any] | None = None
    tool_use_id: str = ""
    content: Raw = Raw(b"null")  # left undecoded: it is large and seldom needed
    is_error: bool | None = None


class Usage(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None

    def tokens(self) -> Tokens:
        return Tokens(
            self.input_tokens or 0,
            self.output_tokens or 0,
            self.cache_read_input_tokens or 0,
            self.cache_creation_input_tokens or 0,
        )


class Message(Struct, gc=False):
    content: list[Block] | str = ""
    id: str = ""
    model: str = ""
    usage: Usage | None = None


class Details(Struct, rename="camel", gc=False):
    """The `toolUseResult` of a result. Its second copy of the output is never decoded."""

    interrupted: Any = None
    return_code_interpretation: Any = None
    background_task_id: Any = None


_ORDINARY_DETAILS = Details(interrupted=False)  # of a command that has ended with exit code 0


class Calls:
    """Joins results to their calls. A stream has no `transcript`."""

    def __init__(self, transcript: Path | None = None) -> None:
        self._transcript = transcript
        self._open: dict[str, CallStarted] = {}
        self._background: dict[str, str] = {}  # maps a background task's id to its call's id
        self._polls: dict[str, str] = {}  # maps a polling call's id to its task's id
        self._steps: dict[str, dict[str, Any]] = {}  # the plan's steps, by number
        self.unmatched: set[str] = set()  # calls and tasks that were not seen to begin
        self._contents: RecordDecoder[Any] = RecordDecoder(object)

    def start(
        self, call_id: str, tool: str, given: object, at: float = 0, cwd: str | None = None
    ) -> CallStarted:
        given = given if isinstance(given, Arguments) else Arguments()
        path = given.file_path or given.notebook_path
        detail = given.command or path or given.skill or given.pattern or given.url or given.query
        detail = detail or given.description or given.text
        call = CallStarted(call_id, tool, str(detail or ""), at, cwd=cwd)
        if tool == "Bash":
            call.command = call.detail
        elif tool == "Read" and path:
            call.reads = (call.detail,)
        elif tool in _EDITORS and path:
            call.writes = (call.detail,)
        elif tool == "Skill":
            call.skill = call.detail
        elif tool in _POLLS:
            self._polls[call_id] = str(given.bash_id or given.task_id)
        elif tool in ("TodoWrite", "TaskCreate", "TaskUpdate"):
            call.plan = self._replan(tool, given)
        self._open[call_id] = call
        return call

    def _replan(self, tool: str, given: Arguments) -> tuple[str, ...]:
        if tool == "TodoWrite":
            return open_steps(given.todos, "content")
        if tool == "TaskCreate":
            self._steps[str(len(self._steps) + 1)] = {"subject": given.subject, "status": "pending"}
        elif step := self._steps.get(str(given.step_number)):
            step["status"] = given.status or step["status"]
        return open_steps(list(self._steps.values()), "subject")

    def end(
        self, block: Block, at: float = 0, details: object = None, *, denied: bool = False
    ) -> tuple[CallEnded | CallDetached, ...]:
        call = self._open.pop(block.tool_use_id, None)
        if call is None:
            self.unmatched.add(block.tool_use_id)
            return ()
        if block.is_error:
            return (_failure(call, self._text(block), at, denied=denied),)
        if call.command is not None:
            if details == _ORDINARY_DETAILS and _PLAIN_TEXT.match(block.content):
                return (CallEnded(call.id, _PASSED, 0, at, json_text=bytes(block.content)),)
            return (self._shell_end(call, self._text(block), details, at),)
        ended = CallEnded(call.id, _PASSED, None, at)
        if call.id not in self._polls:
            return (ended,)
        task = self._polls.pop(call.id)
        return (ended, *self._end_background_task(task, self._text(block), at))

    def under_way(self) -> set[str]:
        """Return the ids of the calls and background tasks that have not ended."""
        return {*self._open, *self._background}

    def is_open(self, call_id: str) -> bool:
        return call_id in self._open

    def notified(self, text: str, at: float) -> Iterator[CallEnded]:
        """Yield the end of the background work that a `<task-notification>` reports."""
        return self._end_background_task(_tag("task-id", text), text, at)

    def _end_background_task(self, task: str, text: str, at: float) -> Iterator[CallEnded]:
        head = text.partition("<stdout>")[0].partition("<output>")[0]
        status, found = _tag("status", head), _FINAL_CODE.search(head)
        if status in ("", "running"):
            return
        if task not in self._background:
            self.unmatched.add(task)
            return
        code = int(found[1] or found[2]) if found else None
        outcome = Outcome.UNKNOWN
        if status == "failed" or (status == "completed" and code is not None):
            outcome = Outcome.PASSED if (status, code) == ("completed", 0) else Outcome.FAILED
        # The transcript may name this task's own output, and no other file.
        file = _tag("output-file", head)
        output_file = file if file.endswith(f"/tasks/{task}.output") else None
        yield CallEnded(
            self._background.pop(task), outcome, code, at, text[len(head) :], output_file
        )

    def _shell_end(
        self, call: CallStarted, text: str, details: object, at: float
    ) -> CallEnded | CallDetached:
        # Subagents' records have no details, so the text must tell the same.
        result = details if isinstance(details, Details) else Details()
        detached = None if result is details else _DETACHED.match(text)
        if task := result.background_task_id or (detached and detached[1]):
            self._background[str(task)] = call.id
            return CallDetached(call.id, timed_out="timeout" in text[:80])
        if result.interrupted:
            return CallEnded(call.id, Outcome.UNKNOWN, None, at, text)
        if result.return_code_interpretation:  # exit 1 from grep or diff, shown as no error
            return CallEnded(call.id, Outcome.FAILED, 1, at, text)
        persisted, transcript = _PERSISTED.match(text), self._transcript
        file = str(_long_outputs(transcript) / persisted[1]) if persisted and transcript else None
        return CallEnded(call.id, _PASSED, 0, at, text, file)

    def _text(self, block: Block) -> str:
        content = self._contents.decode(block.content)
        return content if isinstance(content, str) else text_of(content)


def _long_outputs(transcript: Path) -> Path:
    """Return the folder in which a session and its subagents keep outputs too long to record."""
    subagents = next((up for up in transcript.parents[:3] if up.name == "subagents"), None)
    return (subagents.parent if subagents else transcript.with_suffix("")) / "tool-results"


def _failure(call: CallStarted, text: str, at: float, *, denied: bool) -> CallEnded:
    if code := _EXIT_CODE.match(text):
        timed_out = "Command timed out" in text[:200]
        return CallEnded(
            call.id, Outcome.FAILED, int(code[1]), at, text[code.end() :], timed_out=timed_out
        )
    if _CUT_SHORT.search(text, 0, 500):
        return CallEnded(call.id, Outcome.UNKNOWN, None, at)
    if denied or _DENIED.search(text, 0, 500):
        from onward.agents.claude.permissions import remedy  # it loads the parser of shell

        denial = Denial(call.tool, one_line(call.detail, 200), remedy(call, text))
        return CallEnded(call.id, Outcome.FAILED, None, at, denial=denial, never_ran=True)
    if _NOT_STARTED.match(text):
        return CallEnded(call.id, Outcome.FAILED, None, at, never_ran=True)
    timed_out = text.startswith("Command timed out")
    return CallEnded(call.id, Outcome.FAILED, None, at, text, timed_out=timed_out)


def _tag(name: str, text: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
