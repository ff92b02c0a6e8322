"""Summing up one transcript file for the index, reading as little of it as will do."""

import zlib
from collections import Counter
from collections.abc import Callable
from io import FileIO
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct

from onward.agents import AGENTS
from onward.model.activity import CallStarted, Said, Tokens
from onward.model.options import AgentName
from onward.model.session_digest import typed_by_user
from onward.model.text import one_line
from onward.redaction.known_values import Known, known_values
from onward.system.json_lines import Tail

_CHECKSUM_BYTES = 512
_MAX_MESSAGE = 100_000
_MAX_READ = _MAX_MESSAGE + 30_000  # so that a secret is masked before it is cut
_MAX_REQUEST = 300  # more than a title shows, for a secret that becomes known later


class Counts(Struct, array_like=True):
    tools: dict[str, int] = {}
    tokens: Tokens = Tokens()


class Summary(Struct, array_like=True):
    agent: AgentName
    version: tuple[int, int]  # the file's size and time when it was read
    session: str = ""
    parent: str | None = None
    folder: str | None = None
    name: str | None = None  # given by the user
    request: str | None = None
    updated: float = 0
    counts: Counts | None = None
    # Where the last turn begins, what came before it, and a checksum of the bytes just before.
    checkpoint: int = 0
    settled: Counts | None = None
    checksum: int = 0


class Reading(Struct):
    """A file's summary, and what was said from `since` on: before the checkpoint and after it."""

    path: str
    summary: Summary
    since: int
    settled_text: str
    recent_text: str


def summarise(
    path: str,
    agent: AgentName,
    version: tuple[int, int],
    old: Summary | None,
    known_in: Callable[[str | None], Known] = known_values,
) -> Reading:
    """Summarise a transcript. One that has only grown is read from the start of its last turn."""
    grown = old and old.checkpoint and old.checksum == _checksum_before(path, old.checkpoint)
    summary = old if old and grown else Summary(agent, version)
    summary.version, since = version, summary.checkpoint
    reader = _Reader(Path(path), summary)
    reader.read()
    if summary.checkpoint != since:
        summary.checksum = _checksum_before(path, summary.checkpoint)
    reader.redact(known_in(summary.folder))
    texts = reader.texts[: reader.settled_texts], reader.texts[reader.settled_texts :]
    return Reading(path, summary, since, *map("\n".join, texts))


class _Reader:
    def __init__(self, path: Path, summary: Summary) -> None:
        self._path, self._summary, self._agent = path, summary, AGENTS[summary.agent]
        self._transcript = self._agent.transcript(path)
        self._calls: dict[str, str] = {}
        self._before = summary.settled or Counts()
        self._settled = (0, 0)  # how many calls and responses came before the checkpoint
        self.texts: list[str] = []
        self.settled_texts = 0
        self._request = ""

    def read(self) -> None:
        summary, transcript, skip = self._summary, self._transcript, self._agent.is_tool_output
        tail = Tail(self._path, summary.checkpoint)
        latest: CallStarted | Said | None = None
        for line in filterfalse(skip, tail.lines(to_the_end=True)):
            for activity in transcript.read(line):
                if isinstance(activity, CallStarted):
                    self._calls[activity.id], latest = activity.tool, activity
                elif isinstance(activity, Said):
                    self._hear(activity, tail.line_start)
                    latest = activity
        summary.updated = (latest.at or summary.version[1] / 1e9) if latest else summary.updated
        summary.session = summary.session or transcript.session or ""
        summary.parent = summary.parent or transcript.parent
        summary.folder = summary.folder or transcript.folder
        summary.name = transcript.title or summary.name
        summary.settled, summary.counts = self._counts(*self._settled), self._counts(None, None)

    def redact(self, known: Known) -> None:
        from onward.redaction.many_texts import mask_many  # a warm index never needs it

        summary = self._summary
        texts = mask_many([summary.name or "", self._request, *self.texts], known)
        summary.name, self.texts = texts[0] or None, [text[:_MAX_MESSAGE] for text in texts[2:]]
        summary.request = summary.request or one_line(texts[1], _MAX_REQUEST)

    def _hear(self, said: Said, line_start: int) -> None:
        summary = self._summary
        if not said.by_user:
            self.texts.append(said.text[:_MAX_READ])
            return
        if self._agent.turns_stand_alone and line_start > summary.checkpoint:
            summary.checkpoint, self.settled_texts = line_start, len(self.texts)
            self._settled = (len(self._calls), len(self._transcript.usage))
        typed = typed_by_user(said.text)
        self.texts += (text[:_MAX_READ] for text in typed)
        self._request = self._request or " ".join(typed).strip()[:_MAX_READ]

    def _counts(self, calls: int | None, responses: int | None) -> Counts:
        tools = Counter(list(self._calls.values())[:calls])
        tools.update(self._before.tools)
        used = list(self._transcript.usage.values())[:responses]
        return Counts(dict(tools), Tokens.sum([self._before.tokens, *used]))


def _checksum_before(path: str, checkpoint: int) -> int:
    with FileIO(path) as file:
        file.seek(max(0, checkpoint - _CHECKSUM_BYTES))
        return zlib.crc32(file.read(min(checkpoint, _CHECKSUM_BYTES)))
