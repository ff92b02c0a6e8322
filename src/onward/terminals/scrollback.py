"""A terminal's latest text. Offsets and line numbers count from its very first byte."""

import re

from onward.model.terminal import MAX_LINES, Page
from onward.model.text import columns

MAX_BYTES = 8 << 20  # past this, the older half goes
MAX_PAGE_BYTES = 256 << 10


class Scrollback:
    def __init__(self, limit: int = MAX_BYTES) -> None:
        self._text, self._limit = bytearray(), limit
        self.start = self.end = 0
        self._newlines = 0

    @property
    def total_lines(self) -> int:
        return self._newlines + bool(self._text and not self._text.endswith(b"\n"))

    def add(self, text: bytes) -> None:
        self._text += text
        self.end += len(text)
        self._newlines += text.count(b"\n")
        if len(self._text) > self._limit:
            excess = len(self._text) - self._limit // 2
            cut = self._text.find(b"\n", excess, excess + self._limit // 8) + 1 or excess
            del self._text[:cut]
            self.start += cut

    def between(self, start: int, end: int) -> bytes:
        return bytes(self._text[max(start - self.start, 0) : max(end - self.start, 0)])

    def line_start(self, offset: int) -> int:
        return self.start + self._text.rfind(b"\n", 0, offset - self.start) + 1

    def position(self, offset: int) -> tuple[int, int]:
        """Return the offset's line, and its column in characters."""
        before = self.between(self.line_start(offset), offset).rpartition(b"\r")[2]
        line = self._newlines - self._text.count(b"\n", offset - self.start)
        return line, len(before.decode(errors="replace"))

    def page(self, offset: int, count: int, width: int) -> Page:
        total, first_kept = self.total_lines, self._newlines - self._text.count(b"\n")
        wanted = min(offset, total) if offset >= 0 else max(total + offset, 0)
        begin = max(wanted, first_kept)
        count = min(count, MAX_LINES, total - begin)
        lines, room = list[str](), MAX_PAGE_BYTES
        for stored in self._lines_from(begin, first_kept, count):
            line = _as_shown(stored.decode(errors="replace"), width).encode()
            if len(line) > room and lines:
                break
            lines.append(line[:room].decode(errors="ignore"))
            room -= len(line) + 1
        truncated = begin > wanted or len(lines) < count or room < -1
        return Page("\n".join(lines), total, begin, begin + len(lines), truncated)

    def _lines_from(self, begin: int, first_kept: int, count: int) -> list[bytearray]:
        """Return `count` lines from `begin`.

        There may be millions, so it splits from the nearer end.
        """
        skipped, left = begin - first_kept, self._newlines + 1 - begin
        if skipped < left:
            return self._text.split(b"\n", skipped + count)[skipped : skipped + count]
        return self._text.rsplit(b"\n", left)[-left:][:count]


def _as_shown(line: str, width: int) -> str:
    """Return the line as a terminal shows it, with carriage returns and backspaces applied.

    What follows a carriage return replaces its row, as in a progress bar.
    """
    if "\r" not in line and "\b" not in line:
        return line
    cells: list[str] = []
    for piece in re.split(r"([\r\b])", line[-MAX_PAGE_BYTES:]):
        if piece == "\r":
            del cells[max(len(cells) - 1, 0) // width * width :]
        elif piece == "\b":
            del cells[-1:]
        elif piece.isascii():
            cells += piece
        else:
            _add_cells(cells, piece)
    return "".join(cells)


def _add_cells(cells: list[str], text: str) -> None:
    """Append the text: two cells for a wide letter, and none of its own for an accent."""
    for letter in text:
        if (width := columns(letter)) or not cells:
            cells += (letter, "") if width == 2 else (letter,)
        else:
            cells[-1] += letter
