"""Code fences that Markdown would read differently from how their author meant them."""

import re
from typing import NamedTuple

_FENCE = re.compile(r"( *)(`{3,}+|~{3,}+)([^`]*)")
_LONG_FENCE = "~" * 40
_MOST_INNER_FENCES = 60


class _Fence(NamedTuple):
    line: int
    indent: str
    marks: str
    language: str

    def closes(self, opening: "_Fence") -> bool:
        return self.marks.startswith(opening.marks) and not self.language


def with_nested_fences_closed(lines: list[str]) -> list[str]:
    """Return the lines, with a longer fence around each Markdown sample that has code in it.

    Agents often put a `bash` block inside a `markdown` block, both with three backticks. Markdown
    ends the outer block too early, and then takes the tasks that follow for code.
    """
    fences = [
        _Fence(number, found[1], found[2], found[3].strip().lower())
        for number, line in enumerate(lines)
        if (found := _FENCE.fullmatch(line))
    ]
    lines, index = list(lines), 0
    while index < len(fences):
        if end := _end_of_nested(fences, index):
            for fence in (fences[index], fences[end]):
                lines[fence.line] = fence.indent + _LONG_FENCE
        index = (end or _end_of_plain(fences, index)) + 1
    return lines


def _end_of_plain(fences: list[_Fence], start: int) -> int:
    later = range(start + 1, len(fences))
    return next((index for index in later if fences[index].closes(fences[start])), len(fences))


def _end_of_nested(fences: list[_Fence], start: int) -> int | None:
    outer, depth = fences[start], 1
    if outer.language not in ("markdown", "md", "mdx"):
        return None
    for index, fence in enumerate(fences[start + 1 : start + _MOST_INNER_FENCES], start + 1):
        if fence.marks.startswith(outer.marks):
            depth += 1 if fence.language else -1
        if not depth:
            return index if index > start + 1 else None
    return None
