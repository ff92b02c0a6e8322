"""Finding a private key without its first line, as when an agent reads only a part of the file.

Such a piece is only lines of Base64, of the width that key files have. So it may be other data.
"""

import re
from collections.abc import Iterable, Iterator

from onward.redaction.surroundings import END_OF_TEXT

LABEL = "possible private key"

# PEM has 64 characters in a line, and OpenSSH has 70. A diff puts a sign before them.
_KEY_LINE = re.compile(
    r"[+-]?(?=.*[A-Z])(?=.*[a-z])(?:[A-Za-z0-9+/]{6})?[A-Za-z0-9+/]{62}[A-Za-z0-9+/=]{2}"
)
# A line's end, and what a tool or source code puts around it, such as a number or a file's name.
_LINE_BREAK = r"(?:[^\n]{0,8}?(?:\n|\\n)){1,2}?[^\n]{0,100}?"
_BETWEEN_LINES = re.compile(_LINE_BREAK)
_SHORT_LINE = rf"{_LINE_BREAK}(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{2,69}}+"
_LAST_LINE = re.compile(rf"{_SHORT_LINE}(?:==?|(?=\r?$|\\[rn]))", re.MULTILINE)
_BEGIN_BEFORE = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(?:(?!-----).)*\Z", re.DOTALL)
_END_AFTER = re.compile(r"(?:(?!-----).){0,250}-----END ([A-Z0-9 ]+)-----", re.DOTALL)
_FOLDER = re.compile(r"/[a-z]{3,}/")
_REACH = 300  # how far from the lines their first or last one is looked for
_MOST_LINES = 120  # an RSA key of 8,192 bits has 100


def key_pieces(text: str, words: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield where there may be a piece of a key, given where the words are that look random."""
    for lines in _blocks(text, words):
        start, end = lines[0][0], lines[-1][1]
        before = text[max(start - _REACH, 0) : start].rpartition(END_OF_TEXT)[2]
        after = text[end : end + _REACH].partition(END_OF_TEXT)[0]
        marks = [
            each[1] for each in (_BEGIN_BEFORE.search(before), _END_AFTER.match(after)) if each
        ]
        are_paths = all(_FOLDER.search(text, *line) for line in lines)
        could_be_a_key = 1 < len(lines) <= _MOST_LINES and not are_paths
        if any("PRIVATE" in mark for mark in marks) if marks else could_be_a_key:
            last = _LAST_LINE.match(after)
            yield start, end + (last.end() if last and (marks or last[0].endswith("=")) else 0)


def _blocks(text: str, words: Iterable[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
    """Yield each run of consecutive lines that are like those of a key."""
    block: list[tuple[int, int]] = []
    for start, end in words:
        if (block and start < block[-1][1]) or not _KEY_LINE.fullmatch(text, start, end):
            continue
        if block and not _is_line_break(text[block[-1][1] : start]):
            yield block
            block = []
        block.append((start, end))
    if block:
        yield block


def _is_line_break(gap: str) -> bool:
    return END_OF_TEXT not in gap and bool(_BETWEEN_LINES.fullmatch(gap))
