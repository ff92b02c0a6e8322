"""Claude Code's transcripts, from version 1.0 on."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field

from onward.agents.claude.calls import Arguments, Block, Calls, Details, Message, Usage
from onward.agents.records import Amount, RecordDecoder, seconds, text_of
from onward.model.activity import Activity, Compacted, Notice, Said, SkillLoaded, Tokens

_NOTIFICATION = "<task-notification>"
_SESSION_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SKILL = "Base directory for this skill: "
_SLASH_COMMAND = re.compile(r"<command-name>(.*?)</command-name>(?:.*?<command-args>(.*?)<)?", re.S)
_SLASH_COMMAND_ID = "slash command"  # it has none of its own
_NOT_TYPED = ("<local-command-", "<system-reminder>", "<bash-std", "[Request interrupted")


class _Response(Struct, rename="camel"):
    request_id: str = ""
    usage: Usage | None = None


class _Attachment(Struct):
    type: str = ""
    prompt: Any = None
    came: _Response | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str = ""
    timestamp: str = ""
    session_id: str | None = None
    cwd: str | None = None
    message: Message | None = None
    is_meta: bool = False
    is_sidechain: bool = False
    is_compact_summary: bool = False
    tool_use_result: Details | str | list[Raw] | int | float | bool | None = None
    tool_denial_kind: str | None = None
    attachment: _Attachment | None = None
    content: Any = None
    total_cost: Amount | None = field(default=None, name="totalCostUSD")
    custom_title: str | None = None
    # The fields of a `call-started` record.
    tool_use_id: str = ""
    name: str = ""
    input: Arguments | str | None = None


class ClaudeTranscript:
    def __init__(self, path: Path) -> None:
        # Claude Code goes by the file's name, whatever the records in it say.
        self.session: str | None = stem if _SESSION_ID.fullmatch(stem := path.stem) else None
        self.parent: str | None = None
        self.title: str | None = None
        self.cost_usd: float = 0
        self.resets_at: float | None = None
        self._is_part = path.name.startswith(("agent-", "calls."))
        self.folder: str | None = None
        self.usage: dict[str, Tokens] = {}
        self._decoder = RecordDecoder(_Record)
        self._calls = Calls(path)
        self.unmatched = self._calls.unmatched
        # Calls known to have begun, whose own record waits for the end of the model's response.
        self._announced: dict[str, _Record] = {}
        self._latest = _Record()
        self._slash_command: str | None = None

    @property
    def damaged(self) -> int:
        return self._decoder.damaged

    def read(self, line: bytes) -> Iterable[Activity]:
        record = self._decoder.decode(line)
        if record is None:
            return ()
        if self.folder is None:
            self.session, self.folder = self.session or record.session_id, record.cwd
            self.parent = (self.session or "?") if self._is_part else None
        if (message := record.message) is None:
            return self._other(record)
        self._latest, blocks = record, message.content
        if isinstance(blocks, str):
            blocks = [Block("text", blocks)]
        if record.type == "assistant":
            return self._assistant(record, message, blocks)
        return self._user(record, blocks) if record.type == "user" else ()

    def under_way(self) -> set[str]:
        slash_command = [_SLASH_COMMAND_ID] if self._slash_command else []
        return {*self._calls.under_way(), *self._announced, *slash_command}

    def finish(self) -> Iterator[Activity]:
        while self._announced:
            yield self._start_announced(next(iter(self._announced)))

    def _assistant(self, record: _Record, message: Message, blocks: list[Block]) -> list[Activity]:
        synthetic = message.model == "<synthetic>"  # an API error, or filler after a resume
        if message.usage and not synthetic:
            self.usage[message.id or f"{id(self)}:{len(self.usage)}"] = message.usage.tokens()
        found: list[Activity] = []  # most records come this way, and a generator costs more
        for block in blocks:
            if block.type == "tool_use":
                self._announced.pop(block.id, None)
                at = seconds(record.timestamp)
                found.append(self._calls.start(block.id, block.name, block.input, at, record.cwd))
            elif block.type == "text":
                found.append((Notice if synthetic else Said)(block.text, seconds(record.timestamp)))
        return found

    def _user(self, record: _Record, blocks: list[Block]) -> list[Activity]:
        at = seconds(record.timestamp)
        found: list[Activity] = []
        for block in blocks:
            if block.type == "tool_result":
                if block.tool_use_id in self._announced:
                    found.append(self._start_announced(block.tool_use_id))
                denied = record.tool_denial_kind is not None
                found += self._calls.end(block, at, record.tool_use_result, denied=denied)
            elif block.type == "text":
                found += self._user_text(record, block.text, at)
        return found

    def _user_text(self, record: _Record, text: str, at: float) -> Iterator[Activity]:
        """Yield what a text in the user's role means. Much of it was not typed by a person."""
        command, self._slash_command = self._slash_command, None
        if text.startswith(_SKILL) and not command:
            self.unmatched.add(_SLASH_COMMAND_ID)
        if text.startswith(_NOTIFICATION):
            yield from self._calls.notified(text, at)
        elif text.startswith(_SKILL) and command:
            yield SkillLoaded(command.lstrip("/"), at)
        elif text.startswith("<command-") and (typed := _SLASH_COMMAND.search(text[:20_000])):
            self._slash_command = typed[1]
            yield Said(f"{typed[1]} {typed[2] or ''}".strip(), at, by_user=True)
        elif not (record.is_meta or record.is_sidechain or record.is_compact_summary):
            if not text.startswith(_NOT_TYPED):
                yield Said(text, at, by_user=True)

    def _other(self, record: _Record) -> Iterator[Activity]:
        attachment = record.attachment or _Attachment()
        if record.type == "call-started":
            if not self._calls.is_open(record.tool_use_id):
                self._announced[record.tool_use_id] = record
                self.unmatched.add(record.tool_use_id)
        elif record.total_cost is not None:
            self.cost_usd = record.total_cost
        elif record.custom_title:
            self.title = record.custom_title
        elif record.subtype == "compact_boundary":
            yield Compacted(seconds(record.timestamp))
        elif record.type == "queue-operation" and text_of(record.content).startswith(_NOTIFICATION):
            yield from self._calls.notified(text_of(record.content), seconds(record.timestamp))
        elif attachment.type == "queued_command":
            yield from self._user_text(
                record, text_of(attachment.prompt), seconds(record.timestamp)
            )
        elif attachment.came and attachment.came.usage:  # the request that compacted the session
            self.usage[attachment.came.request_id or record.timestamp] = (
                attachment.came.usage.tokens()
            )

    def _start_announced(self, call_id: str) -> Activity:
        record, at = self._announced.pop(call_id), seconds(self._latest.timestamp)
        return self._calls.start(call_id, record.name, record.input, at, self._latest.cwd)
