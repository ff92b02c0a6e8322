"""Following a file of JSON lines, in bounded memory however long a line is."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

# In a longer line, every long string is cut down to its start and its end.
MAX_LINE = 4_000_000
_KEPT = 32_000
_PIECE = 1 << 20
_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
# Where a string can be cut without splitting an escape or a character.
_CUT = re.compile(rb"(?<=[^\\u0-9a-fA-F\x80-\xff])|(?<=\w{6})|(?<=[^\\])(?=[\\\xc0-\xff])")


class Tail:
    """Reads the whole lines that a file has gained since the last call."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self.offset = self.line_start = offset

    def lines(self, *, to_the_end: bool = False) -> Iterator[bytes]:
        """Yield the lines added since the last call.

        A last line with no newline waits for its rest, unless `to_the_end` says that the writer has
        finished.
        """
        try:
            file = self._open()
        except FileNotFoundError:
            return
        with file:
            while line := file.readline(MAX_LINE):
                size = len(line)
                if size == MAX_LINE and not line.endswith(b"\n"):
                    line, size = _abridge(line, file)
                if not (to_the_end or line.endswith(b"\n")):
                    return
                self.line_start, self.offset = self.offset, self.offset + size
                yield line

    def _open(self) -> BinaryIO:
        if self.path.suffix == ".zst":
            from onward.system.compression import open_compressed

            return open_compressed(self.path, self.offset)
        file = self.path.open("rb", buffering=_PIECE)
        if file.seek(0, io.SEEK_END) < self.offset:  # it was replaced by a shorter one
            self.offset = 0
        file.seek(self.offset)
        return file


def _abridge(start: bytes, file: BinaryIO) -> tuple[bytes, int]:
    """Read the long line that begins with `start`. Return it abridged, with its true size."""
    abridger, size, piece = _Abridger(), 0, start
    while piece:
        size += len(piece)
        abridger.feed(piece)
        if piece.endswith(b"\n"):
            return bytes(abridger.line).rstrip(b"\n") + b"\n", size
        piece = file.readline(_PIECE)
    return bytes(abridger.line), size


class _Abridger:
    def __init__(self) -> None:
        self.line = bytearray()
        self._string_from: int | None = None
        self._backslash = b""

    def feed(self, piece: bytes) -> None:
        piece, self._backslash, at = self._backslash + piece, b"", 0
        # Still too long with its strings cut: it is left broken, and counts as damaged.
        while at < len(piece) and len(self.line) < 2 * MAX_LINE:
            if self._string_from is None:
                end = piece.find(b'"', at) + 1
                self.line += piece[at : end or None]
                self._string_from, at = (len(self.line), end) if end else (None, len(piece))
            else:
                at = self._feed_string(piece, at, self._string_from)

    def _feed_string(self, piece: bytes, at: int, string_from: int) -> int:
        body = _STRING_BODY.match(piece, at)
        end = body.end() if body else at
        self.line += piece[at:end]
        if len(self.line) - string_from > 3 * _KEPT:
            head = _CUT.search(self.line, string_from + _KEPT)
            tail = _CUT.search(self.line, len(self.line) - _KEPT)
            if head and tail and head.start() < tail.start():
                self.line[head.start() : tail.start()] = b" ... "
        if piece[end : end + 1] == b'"':
            self.line += b'"'
            self._string_from = None
        else:
            self._backslash = piece[end:]  # its other half is in the next piece
        return end + 1
