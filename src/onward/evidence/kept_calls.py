"""Keeping what was read of a long transcript, so that the next look reads only what was added."""

import io
import pickle
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from onward.evidence.calls import CallLog
from onward.evidence.known_runners import catalogue
from onward.model.activity import Said
from onward.model.options import AgentName
from onward.sessions.reader import SessionReader
from onward.system.files import write_atomically

# Reading this much again is as quick as storing what was read.
WORTH_KEEPING_BYTES = 2_000_000
_COMPARED_BYTES = 4096
_PACKAGE = Path(__file__).parents[1]
_READING_CODE = ("agents", "evidence", "model", "sessions", "system")


class KeptCalls:
    """A session's calls, and when its agent last spoke."""

    def __init__(self, agent: AgentName, transcript: Path) -> None:
        self.log = CallLog(SessionReader(agent, transcript))
        self.said_at: float | None = None

    def read(self, *, to_the_end: bool = False) -> None:
        for activity, _, by_subagent in self.log.update(to_the_end=to_the_end):
            if isinstance(activity, Said) and not (activity.by_user or by_subagent):
                self.said_at = activity.at


def read_calls(agent: AgentName, transcript: Path, kept_in: Path) -> KeptCalls:
    """Read the transcript to its end, going on from the file `kept_in` if that still fits it."""
    calls = _load(kept_in, transcript) or KeptCalls(agent, transcript)
    before = calls.log.reader.bytes_read
    calls.read()
    if calls.log.reader.bytes_read - before >= WORTH_KEEPING_BYTES:
        with suppress(OSError):
            _store(calls, kept_in)
    calls.read(to_the_end=True)  # after storing, as it takes a half-written line for whole
    return calls


def _load(file: Path, transcript: Path) -> KeptCalls | None:
    # Whatever is wrong with the file, the transcript can be read again.
    with suppress(Exception), file.open("rb") as stored:
        if stored.readline() == _version():
            calls: KeptCalls
            checksums, calls = pickle.load(stored)
            reader = calls.log.reader
            return calls if reader.path == transcript and checksums == _checksums(reader) else None
    return None


def _store(calls: KeptCalls, file: Path) -> None:
    data = io.BytesIO()
    data.write(_version())
    _Pickler(data).dump((_checksums(calls.log.reader), calls))
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, data.getvalue(), 0o600)


def _version() -> bytes:
    """Return a line that changes with Onward's code and with the runners that it knows."""
    files = sorted(file for name in _READING_CODE for file in (_PACKAGE / name).rglob("*.py"))
    times = [file.stat().st_ctime_ns for file in files]
    return b"%x\n" % zlib.crc32(repr((sys.version, times, catalogue().runners)).encode())


def _checksums(reader: SessionReader) -> list[int]:
    """Return a checksum of the last bytes read from each file, to notice one that was rewritten."""
    checksums = []
    for path, offset in reader.offsets.items():
        with path.open("rb") as file:
            start = file.seek(max(0, offset - _COMPARED_BYTES))
            checksums.append(zlib.crc32(file.read(offset - start)))
    return checksums


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Store a JSON decoder, which cannot be pickled, as the way to make it again."""
        if isinstance(value, msgspec.json.Decoder):
            return _decoder, (value.type, value.strict)
        return NotImplemented


def _decoder(kind: Any, strict: bool) -> Any:
    return msgspec.json.Decoder(kind, strict=strict)
