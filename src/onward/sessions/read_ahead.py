"""Parsing most of a long session on another core, while this process judges what was parsed.

Parsing is the larger job, so this process first parses the start of the transcript itself. The
other one begins at that **seam**, and reads on to the end of the session.

A call may be under way at the seam, so the other process first reads a little of what comes before.
If that was not enough, and a later line ends something that only this process saw begin, the
reading fails. So the activities are always those that one reader would find, with one exception:
after the seam, a call's `plan` lacks the steps from before it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import repeat
from pathlib import Path

from msgspec import Struct

from onward.agents import AGENTS
from onward.model.activity import Activity, CallStarted, Tokens
from onward.model.options import AgentName
from onward.sessions.reader import SessionReader
from onward.system.streaming import StreamBrokenError, streamed

_LONG_BYTES = 4_000_000
_OWN_SHARE = 0.27  # of the transcript. With it, both processes end at about the same time
_OVERLAP_BYTES = 500_000
# A batch is passed on once it has this much text. Each activity counts as some, besides its own.
_BATCH_CHARACTERS, _ACTIVITY_CHARACTERS = 200_000, 1000


class _Batch(Struct, tag=True):
    by_subagent: bool
    activities: list[Activity] = []


class _Totals(Struct, tag=True):
    """What the other process knows once it has read everything after the seam."""

    session: str | None
    folder: str | None
    paths: list[bytes]
    usage: dict[str, Tokens]
    damaged_lines: int
    known_at_seam: set[str]  # the ids of what it found under way there
    unmatched: set[str]


def is_worth_reading_ahead(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_size >= _LONG_BYTES
    return False


@contextmanager
def reading_ahead(agent: AgentName, path: Path) -> Iterator[SessionReader]:
    """Start parsing now, and yield a reader that can be read once, to the end.

    Raise StreamBrokenError, at once or while it is read, if the session must be read in one go.
    """
    can_be_split = AGENTS[agent].turns_stand_alone and path.suffix != ".zst"
    reader = _ReaderAhead(agent, path)
    reader.seam = int(path.stat().st_size * _OWN_SHARE) if can_be_split else 0
    with streamed(_parts(agent, path, reader.seam), _Batch | _Totals) as reader.parts:
        yield reader


class _ReaderAhead(SessionReader):
    seam: int
    parts: Iterator[_Batch | _Totals]
    _totals: _Totals

    @property
    def paths(self) -> list[Path]:
        return [Path(os.fsdecode(path)) for path in self._totals.paths]

    @property
    def damaged_lines(self) -> int:
        return self.main.damaged + self._totals.damaged_lines

    @property
    def usage(self) -> dict[str, Tokens]:
        return self.main.usage | self._totals.usage

    def read(self, *, to_the_end: bool = False) -> Iterator[tuple[Activity, bool]]:
        main = self.main
        yield from zip(self.read_main_until(self.seam), repeat(False))
        # Calls that are only announced so far. It is for the other process to report their start.
        announced = {each.id for each in main.finish() if isinstance(each, CallStarted)}
        for part in self.parts:
            if isinstance(part, _Batch):
                yield from zip(part.activities, repeat(part.by_subagent))
            elif (part.unmatched | announced) & (main.under_way() - part.known_at_seam):
                raise StreamBrokenError
            else:
                self._totals = part
                if main.folder is None:
                    main.session, main.folder = part.session, part.folder


def _parts(agent: AgentName, path: Path, seam: int) -> Iterator[_Batch | _Totals]:
    reader = SessionReader(agent, path, offset=max(0, seam - _OVERLAP_BYTES))
    main = reader.main
    for _ in reader.read_main_until(seam):
        pass
    main.usage.clear()
    damaged_before, known = main.damaged, main.under_way()
    batch, size = _Batch(False), 0
    for activity, by_subagent in reader.read(to_the_end=True):
        if size >= _BATCH_CHARACTERS or by_subagent is not batch.by_subagent:
            yield batch
            batch, size = _Batch(by_subagent), 0
        batch.activities.append(activity)
        text = getattr(activity, "text", "") or getattr(activity, "json_text", "")
        size += _ACTIVITY_CHARACTERS + len(text)
    yield batch
    paths, damaged = list(map(os.fsencode, reader.paths)), reader.damaged_lines - damaged_before
    yield _Totals(main.session, main.folder, paths, reader.usage, damaged, known, main.unmatched)
