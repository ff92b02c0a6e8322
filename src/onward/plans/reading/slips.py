"""Typing slips that would otherwise lose a task, an order or a check without a word."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from onward.model.options import AgentName

_TIGHT_HEADING = re.compile(r"^(#{2,3})(?=\w)", re.M)
_TIGHT_BOX = re.compile(r"^( *[-*+])(?=\[[ xX]?\] )", re.M)
_BULLETED_BOX = re.compile(r"^ *(?:[-*+]|\d+[.)])[ \t]+\[[ xX]?\]", re.M)
_BARE_BOX = re.compile(r"^( *)(?=\[[ xX]\] +[^\s=:–—-])", re.M)
_WORD_AND_VALUE = re.compile(
    r"[*_]*(?P<word>depends on|blocked by|[a-z]+)[*_]*(?P<colon> ?[:：])?[*_]* +(?P<value>.+)", re.I
)
_LIKE_AFTER = ("depends on", "depends", "dependencies", "blocked by", "needs", "requires")
_LONGEST_LINE = 1000


def with_markers_fixed(text: str) -> str:
    """Return the text with `##name`, `-[ ] work` and `[ ] work` written as Markdown wants them.

    Beside a real checklist, a box with no bullet is left as text: it may be the list's legend.
    """
    text = _TIGHT_BOX.sub(r"\1 ", _TIGHT_HEADING.sub(r"\1 ", text))
    return text if _BULLETED_BOX.search(text) else _BARE_BOX.sub(r"\1- ", text)


def meant_field(line: str, names: Collection[str]) -> str | None:
    """Return the field that a line of prose was meant to be, as `After` for `Aftr: lexer`.

    `names` has the names of the plan's tasks, in lower case.
    """
    if len(line) > _LONGEST_LINE or not (found := _WORD_AND_VALUE.fullmatch(line)):
        return None
    word, values = found["word"].lower(), _names_in(found["value"])
    if (word in _LIKE_AFTER or _is_like(word, "after")) and values:
        return "After" if all(each in names for each in values) else None
    if found["colon"] and _is_like(word, "agent") and len(values) == 1:
        return "Agent" if values[0] in tuple(AgentName) else None
    return "Check" if found["colon"] and _is_like(word, "check") else None


def _names_in(value: str) -> list[str]:
    parts = re.split(r",| and ", value.lower())
    return [name for part in parts if (name := part.strip("`*. "))]


def _is_like(word: str, key: str) -> bool:
    return abs(len(word) - len(key)) <= 1 and bool(get_close_matches(word, [key], 1, 0.8))
