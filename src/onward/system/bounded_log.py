"""A log that keeps the start and the end of any output, within a fixed size.

    bounded_log.py PIPE_FD LOG_FD

As a script, it copies the pipe to the log until the last writer has gone. It imports nothing of
Onward, so that it stays small beside a server that runs for days.
"""

import contextlib
import os
import re
import sys
from collections.abc import Callable

LOG_BYTES = 32_000_000
CHUNK = 1 << 20
_HEAD = 4_000_000
_TAIL = 8_000_000  # what is left of the end just after a cut
_MARKER = re.compile(r"\n\[… ([\d,]+) bytes left out …\]\n".encode())


def marker(left_out: int) -> bytes:
    """Return the line that stands for the middle of an output."""
    return f"\n[… {left_out:,} bytes left out …]\n".encode()


def output_size(log: int) -> int:
    """Return how many bytes were sent to the log, including those that were cut out."""
    size = os.fstat(log).st_size
    found = _MARKER.match(os.pread(log, 64, _HEAD))
    return size - len(found[0]) + int(found[1].replace(b",", b"")) if found else size


def with_middle(content: bytes, middle: bytes) -> bytes:
    """Return a log's content with `middle` in place of its marker, if it has one."""
    found = _MARKER.match(content, _HEAD)
    return content[:_HEAD] + middle + content[found.end() :] if found else content


def append(log: int, data: bytes, on_cut: Callable[[bytes], None] | None = None) -> None:
    """Add up to CHUNK bytes. If they would not fit, cut out the middle and give it to `on_cut`."""
    size = os.fstat(log).st_size
    if size + len(data) > LOG_BYTES:
        if on_cut:
            _show_middle(log, size - _TAIL, on_cut)
        kept = marker(output_size(log) - _HEAD - _TAIL) + os.pread(log, _TAIL, size - _TAIL)
        _write(log, kept, _HEAD)
        size = _HEAD + len(kept)
        os.ftruncate(log, size)
    _write(log, data, size)


def _show_middle(log: int, end: int, on_cut: Callable[[bytes], None]) -> None:
    found = _MARKER.match(os.pread(log, 64, _HEAD))
    for start in range(_HEAD + (found.end() if found else 0), end, CHUNK):
        on_cut(os.pread(log, min(CHUNK, end - start), start))


def _write(log: int, data: bytes, offset: int) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(log, data[written:], offset + written)


def _copy(pipe: int, log: int) -> None:
    while data := os.read(pipe, CHUNK):
        with contextlib.suppress(OSError):  # on a full disk, the writer must still be able to go on
            append(log, data)


if __name__ == "__main__":
    _copy(*map(int, sys.argv[1:]))
