"""Reading through what can hide a secret from a rule: colour codes, escapes and wrapped lines."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

_COLOUR = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[0-9;]{0,30}[mK]"
# The start of a common token's prefix, after which a line may have been wrapped.
_PREFIX_START = (
    r"\b(?:g[hl]?|gh[pousr]|gl?[pi][a-z_]{0,8}|sk?|sk[-_][a-z]{0,4}|xo?|xox[a-z]?|AK?I?|AIz?|ey?)"
)
# Where decoding could show a secret. Valid in both `re` and RE2.
CUE = (
    rf"(?:[\w=:\"'/.-]|[=:] )(?:{_COLOUR}){{1,8}}[!-~]|{_COLOUR}(?:[\w-]{{12}}| ?[=:])"
    r"""|%[2-7][0-9A-Fa-f]|\\["/n]|\\u00[2-7]"""
    rf"|{_PREFIX_START}\r?\n *[\w-]{{16}}"
)
CODES = (
    rf"""{_COLOUR}|%(?:25)?(?P<hex>[2-7][0-9A-Fa-f])|\\u00(?P<unicode>[2-7][0-9A-Fa-f])"""
    r"""|\\{1,3}(?P<escaped>["/n])"""
    rf"|(?P<kept>{_PREFIX_START})\r?\n *(?=[\w-]{{16}})"
)
_REACH = 2000


class Decoded:
    """Parts of a text with their codes undone, and the way back to the text's own offsets."""

    def __init__(self, text: str, parts: Iterable[tuple[int, int]], codes: str = CODES) -> None:
        self._pieces: list[str] = []
        self._offsets, self._length = list[int](), 0
        self._origins: list[tuple[int, int]] = []
        for at, end in parts:
            for code in re.compile(codes, re.ASCII).finditer(text, at, end):
                self._add(text[at : code.start()], at, code.start())
                self._add(_meaning(code), *code.span())
                at = code.end()
            self._add(text[at:end], at, end)
            self._add("\n\0\n", end, end)
        self.text = "".join(self._pieces)

    def original(self, start: int, end: int) -> tuple[int, int]:
        return self._origin(start)[0], self._origin(end - 1)[1]

    def _add(self, piece: str, start: int, end: int) -> None:
        if piece:
            self._pieces.append(piece)
            self._offsets.append(self._length)
            self._origins.append((start, end))
            self._length += len(piece)

    def _origin(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._offsets, offset) - 1
        start, end = self._origins[index]
        if end - start != len(self._pieces[index]):
            return start, end
        start += offset - self._offsets[index]
        return start, start + 1


def lines_around(text: str, offsets: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Yield the spans of the lines at the offsets, each with the next, and none twice."""
    start = end = 0
    for offset in offsets:
        if offset < end - _REACH:
            continue
        earliest = max(offset - _REACH, 0)
        first = text.rfind("\n", earliest, offset) + 1 or earliest
        if first > end:
            yield start, end
            start = first
        last = min(offset + 3 * _REACH, len(text))
        line_end = text.find("\n", offset + 1, last) + 1 or last
        end = max(end, text.find("\n", line_end, last) + 1 or last)
    if end:
        yield start, end


def _meaning(code: re.Match[str]) -> str:
    if code.lastgroup is None:
        return ""
    written = code[code.lastgroup]
    if code.lastgroup in ("hex", "unicode"):
        return chr(int(written, 16))
    return "\n" if written == "n" else written
