"""Telling the echo of what was typed from what programs print.

A line editor redraws as it likes, so all that it draws before it accepts a line is echo. The
kernel echoes exactly and at once. Anything else is known by its start and by where it stands.
"""

import re
from bisect import insort
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from onward.terminals.escapes import without_codes
from onward.terminals.scrollback import Scrollback

# The end of a prompt. Up to four spaces may follow, as each move of the cursor becomes one.
_PROMPT_END = re.compile(r"(?:[>$#%)\]|]:?|\.\.\.:?|❯|›) {1,4}\Z".encode())
_PROMPT_BYTES = 8
_HEAD = 16  # a line is known by this many first bytes, which wrapping is unlikely to split
_MOST_LINES = 2000

Span = tuple[int, int]


class _Line(NamedTuple):
    text: bytes
    ends_input: bool
    by_kernel: bool


class Echo:
    """Tracks which spans of the scrollback are the echo of typed text."""

    def __init__(self, scrollback: Scrollback) -> None:
        self._scrollback = scrollback
        self._hidden: list[Span] = []
        self.decided = 0  # text from here on may yet turn out to be echo
        self.editor_is_reading = False
        self._drawing = False  # the editor may be drawing typed text
        self._unread = False  # something typed may not have reached an editor yet
        self._awaited: deque[_Line] = deque(maxlen=_MOST_LINES)
        # What was typed while a program was busy is echoed again at the next prompt.
        self._repeatable: deque[bytes] = deque(maxlen=20)

    def typed(self, text: bytes, *, pasted: bool, by_kernel: bool, silently: bool) -> None:
        if not self._drawing:
            self._find_echoes(final=True)
        self._unread, self._drawing = True, self.editor_is_reading
        *whole, rest = without_codes(text).replace(b"\r", b"\n").split(b"\n")
        if not silently:
            self._awaited += (_Line(line, not pasted, by_kernel) for line in whole)
            self._awaited += [_Line(rest, False, by_kernel)] if rest else []

    def printed(self) -> None:
        if not self._drawing:
            self._find_echoes(final=False)

    def editor_turned(self, *, is_reading: bool) -> None:
        if self._drawing and not is_reading:
            self._hide_drawing()
        self._find_echoes(final=True)
        self.editor_is_reading, self._drawing = is_reading, is_reading and self._unread

    def settle(self, *, at_our_prompt: bool, all_was_read: bool) -> None:
        """Decide about all pending text, because output has paused and no more will follow."""
        if self._drawing and at_our_prompt and self._awaited:
            self._hide_drawing()
        self._find_echoes(final=True)
        self._drawing = self._drawing and not all_was_read
        if all_was_read:
            self._unread = False
            self._awaited.clear()
            if at_our_prompt:
                self._repeatable.clear()

    def visible(self, start: int, end: int) -> Iterator[Span]:
        for first, last in self._hidden:
            if first >= end:
                break
            if first > start:
                yield start, first
            start = max(start, last)
        if start < end:
            yield start, end

    def _hide_drawing(self) -> None:
        self._hide((self.decided, self._scrollback.end))
        self.decided = self._scrollback.end
        while self._awaited and not self._awaited.popleft().ends_input:
            pass

    def _hide(self, span: Span) -> None:
        insort(self._hidden, span)
        while self._hidden and self._hidden[0][1] < self._scrollback.start:
            del self._hidden[0]

    def _find_echoes(self, *, final: bool) -> None:
        end, at = self._scrollback.end, max(self.decided, self._scrollback.start)
        if not (self._awaited or self._repeatable):
            self.decided = end
            return
        whole = end if final else max(at, self._scrollback.line_start(end))
        for text in self._repeatable:
            for span in self._drawn(text, at, whole, only_after_a_prompt=True):
                self._hide(span)
        while self._awaited and (found := self._first_echo(self._awaited[0], at, whole)):
            line, at = self._awaited.popleft(), found[1]
            self._hide(found)
            if line.text.strip() and (line.by_kernel or self.editor_is_reading):
                self._repeatable.append(line.text)
        may_be_echo = self._awaited or self._may_be_repeating(whole)
        self.decided = max(at, whole) if may_be_echo else end

    def _first_echo(self, line: _Line, start: int, whole: int) -> Span | None:
        if not line.text.strip():
            return start, start
        if not line.by_kernel:
            return next(self._drawn(line.text, start, whole, only_after_a_prompt=False), None)
        at = self._scrollback.between(start, self._scrollback.end).find(line.text)
        return (start + at, start + at + len(line.text)) if at >= 0 else None

    def _drawn(
        self, typed: bytes, start: int, end: int, *, only_after_a_prompt: bool
    ) -> Iterator[Span]:
        """Yield the spans in which a program has drawn the typed text.

        If the text was wrapped, the span runs to the end of the line.
        """
        text, head, at = self._scrollback.between(start, end), typed[:_HEAD], -1
        while (at := text.find(head, at + 1)) >= 0:
            before = self._scrollback.between(start + at - _PROMPT_BYTES, start + at)
            indent = text[text.rfind(b"\n", 0, at) + 1 : at]
            begins = not indent.strip(b" ") or before[-1:] in b"\b\r\n"
            if _PROMPT_END.search(before) or (begins and not only_after_a_prompt):
                if not text.startswith(typed, at):
                    yield start + at, start + (text.find(b"\n", at) + 1 or len(text))
                elif not text[at + len(typed) : at + len(typed) + 1].isalnum():
                    yield start + at, start + at + len(typed)

    def _may_be_repeating(self, start: int) -> bool:
        end = self._scrollback.end
        before = self._scrollback.between(start - _PROMPT_BYTES, start)
        line = before + self._scrollback.between(start, min(end, start + 200))
        return any(
            typed.startswith(line[at : at + _HEAD]) and _PROMPT_END.search(line[:at])
            for at in range(len(before), len(line))
            if line[at - 1 : at] == b" "
            for typed in self._repeatable
        )
