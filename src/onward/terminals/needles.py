"""Looking for a needle in a terminal's text as it grows, in linear time."""

import re
from typing import Any

import re2

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.terminal import Mode
from onward.terminals.echo import Echo, Span
from onward.terminals.scrollback import Scrollback

# How far back an expression's match may begin, when more text comes.
_OVERLAP = 8 << 10
# How much is searched before other terminals get a turn. It is more than a terminal reads in one
# turn.
_STRIDE = 1 << 20
_SPECIAL = "\\.^$*+?([{|"
# As expressions, `[done]` and `...` would match nearly anything.
_MEANT_AS_TEXT = re.compile(r"\[(?![^\]]*\w-\w)[^\]\\^]+\]([ :][\w :]*)?|[^\w\\]+")


class Needle:
    def __init__(self, text: str, mode: Mode) -> None:
        self._literal = None if mode == "regex" else text.replace("\r\n", "\n").encode()
        self._pattern = _expression(text, mode)
        self.overlap = _OVERLAP if self._pattern else len(text.encode())

    def first_in(self, text: bytes, start: int) -> Span | None:
        """Return the first match of the needle, read as plain text or as an expression.

        If both readings match at the same place, the literal one wins.
        """
        at = text.find(self._literal, start) if self._literal else -1
        found = self._pattern.search(text, start) if self._pattern else None
        if found and not 0 <= at < max(found.end(), found.start() + 1):
            return found.start(), found.end()
        return (at, at + len(self._literal)) if self._literal and at >= 0 else None


class Search:
    def __init__(self, needle: Needle, scrollback: Scrollback, echo: Echo, start: int) -> None:
        self._needle, self._scrollback, self._echo = needle, scrollback, echo
        self._start = self.reached = start

    @property
    def is_behind(self) -> bool:
        return self.reached < self._echo.decided

    def advance(self) -> Span | None:
        if not self.is_behind:
            return None
        start = max(self._start, self._scrollback.start, self.reached - self._needle.overlap)
        self.reached = max(start, min(self._echo.decided, start + _STRIDE))
        for first, last in self._echo.visible(start, self.reached):
            # Include the byte before, or `^` would match wherever the search happens to resume.
            lead = int(first == start and start > max(self._start, self._scrollback.start))
            text = self._scrollback.between(first - lead, last)
            if found := self._needle.first_in(text, lead):
                return first - lead + found[0], first - lead + found[1]
        return None


def _expression(text: str, mode: Mode) -> Any:
    if mode == "literal" or (mode == "auto" and set(text).isdisjoint(_SPECIAL)):
        return None
    if mode == "auto" and "(" not in text and "\\|" not in text:
        parts = text.split("|")
        text = "|".join(
            re2.escape(each) if _MEANT_AS_TEXT.fullmatch(each) else each for each in parts
        )
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        pattern = re2.compile(f"(?m){text}".encode(), options)
    except re2.error as error:
        if mode == "auto":
            return None
        message = (
            "The pattern is not a valid regular expression (RE2): "
            f"{error.args[0].decode(errors='replace')}."
        )
        advice = "RE2 has no lookaround or backreferences."
        raise OnwardError(
            ErrorKind.BAD_NEEDLE,
            message,
            advice,
            Remedy.retry("Search for it as plain text", mode="literal"),
        ) from error
    return None if mode == "auto" and pattern.search(b"") else pattern
