"""Reading a session, with its subagents, as it grows."""

import time
from collections.abc import Iterator
from pathlib import Path

from onward.agents import AGENTS
from onward.agents.protocol import Transcript
from onward.model.activity import Activity, Tokens
from onward.model.options import AgentName
from onward.system.json_lines import Tail

# Looking for subagents' files costs a listing, and they appear only just after a session grows.
_BUSY_FOR = 1
_LOOK_WHEN_BUSY, _LOOK_WHEN_IDLE = 0.1, 10
# Enough of a file's end to hold the start of a call that is still running.
_LOOK_BACK = 256_000


class SessionReader:
    def __init__(
        self, agent: AgentName, path: Path, *, offset: int = 0, only_the_end: bool = False
    ) -> None:
        """Prepare to read the main file from `offset` on, or only the end of each file."""
        self.agent, self.path = agent, path
        self._files: dict[Path, tuple[Tail, Transcript]] = {}
        self._grew_at = self._looked_at = float("-inf")
        self._add(path, offset)
        if only_the_end:
            self._look_for_files()
            for tail, _ in self._files.values():
                tail.offset = max(0, tail.path.stat().st_size - _LOOK_BACK)

    @property
    def paths(self) -> list[Path]:
        return list(self._files)

    @property
    def offsets(self) -> dict[Path, int]:
        """How far each file has been read."""
        return {path: tail.offset for path, (tail, _) in self._files.items()}

    @property
    def main(self) -> Transcript:
        return self._files[self.path][1]

    @property
    def is_busy(self) -> bool:
        return time.monotonic() - self._grew_at < _BUSY_FOR

    @property
    def bytes_read(self) -> int:
        return sum(tail.offset for tail, _ in self._files.values())

    @property
    def damaged_lines(self) -> int:
        return sum(transcript.damaged for _, transcript in self._files.values())

    @property
    def usage(self) -> dict[str, Tokens]:
        """The tokens of each of the model's responses."""
        responses: dict[str, Tokens] = {}
        for _, transcript in self._files.values():
            responses |= transcript.usage
        return responses

    @property
    def tokens(self) -> Tokens:
        return Tokens.sum(self.usage.values())

    def read(self, *, to_the_end: bool = False) -> Iterator[tuple[Activity, bool]]:
        """Yield the new activities, file by file, each with whether a subagent did it."""
        now, before = time.monotonic(), self.bytes_read
        pause = _LOOK_WHEN_BUSY if self.is_busy else _LOOK_WHEN_IDLE
        if to_the_end or now - self._looked_at >= pause:
            self._look_for_files()
        for path, (tail, transcript) in self._files.items():
            by_subagent = path != self.path
            for line in tail.lines(to_the_end=to_the_end):
                for activity in transcript.read(line):
                    yield activity, by_subagent
            for activity in transcript.finish() if to_the_end else ():
                yield activity, by_subagent
        if self.bytes_read != before:
            self._grew_at = now

    def read_main_until(self, offset: int) -> Iterator[Activity]:
        """Yield the main file's activities, up to the first end of a line from `offset` on."""
        tail, transcript = self._files[self.path]
        for line in tail.lines(to_the_end=True) if tail.offset < offset else ():
            yield from transcript.read(line)
            if tail.offset >= offset:
                return

    def _look_for_files(self) -> None:
        self._looked_at = time.monotonic()
        for path in AGENTS[self.agent].side_transcripts(self.path):
            if path not in self._files:
                self._add(path)

    def _add(self, path: Path, offset: int = 0) -> None:
        self._files[path] = Tail(path, offset), AGENTS[self.agent].transcript(path)
