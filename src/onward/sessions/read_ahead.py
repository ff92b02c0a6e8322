"""Parsing a long session on another core, while this process works on what was parsed.

The other process runs an ordinary `SessionReader` from start to end, so the result is the same.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from onward.model.activity import Activity, Tokens
from onward.model.options import AgentName
from onward.sessions.reader import SessionReader
from onward.system.streaming import streamed

_LONG_BYTES = 4_000_000
# A batch is passed on once it has this much text. Each activity counts as some, besides its own.
_BATCH_CHARACTERS, _ACTIVITY_CHARACTERS = 200_000, 1000


class _Batch(Struct, tag=True):
    activities: list[Activity] = []
    by_subagent: list[bool] = []


class _Totals(Struct, tag=True):
    """What the reader knows once it has read everything."""

    session: str | None
    folder: str | None
    paths: list[bytes]
    tokens: Tokens
    damaged_lines: int


def is_worth_reading_ahead(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_size >= _LONG_BYTES
    return False


@contextmanager
def reading_ahead(agent: AgentName, path: Path) -> Iterator[SessionReader]:
    """Start parsing now, and yield a reader that can be read once, to the end.

    Raise StreamBrokenError, at once or while it is read, if the other process fails.
    """
    reader = _ReaderAhead(agent, path)
    with streamed(_parts(agent, path), _Batch | _Totals) as reader.parts:
        yield reader


class _ReaderAhead(SessionReader):
    parts: Iterator[_Batch | _Totals]
    _totals: _Totals

    @property
    def paths(self) -> list[Path]:
        return [Path(os.fsdecode(path)) for path in self._totals.paths]

    @property
    def damaged_lines(self) -> int:
        return self._totals.damaged_lines

    @property
    def tokens(self) -> Tokens:
        return self._totals.tokens

    def read(self, *, to_the_end: bool = False) -> Iterator[tuple[Activity, bool]]:
        for part in self.parts:
            if isinstance(part, _Batch):
                yield from zip(part.activities, part.by_subagent, strict=True)
            else:
                self._totals, self.main.session, self.main.folder = part, part.session, part.folder


def _parts(agent: AgentName, path: Path) -> Iterator[_Batch | _Totals]:
    reader = SessionReader(agent, path)
    batch, size = _Batch(), 0
    for activity, by_subagent in reader.read(to_the_end=True):
        batch.activities.append(activity)
        batch.by_subagent.append(by_subagent)
        text = getattr(activity, "output", "") or getattr(activity, "text", "")
        if (size := size + _ACTIVITY_CHARACTERS + len(text)) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = _Batch(), 0
    yield batch
    main, paths = reader.main, list(map(os.fsencode, reader.paths))
    yield _Totals(main.session, main.folder, paths, reader.tokens, reader.damaged_lines)
