"""Shortening a text that is redacted only later, when it is shared."""

import re

_REACH = 25_000  # enough for a private key
_LONGEST_LINE = 300


def shorten_between_secrets(text: str, limit: int) -> str:
    """Cut out the middle of a long text, without cutting through a secret.

    No rule would know half a secret, or one without its name. So each stays whole or goes whole.
    """
    if len(text) <= limit:
        return text
    start = _uncuttable(text, limit // 4)[0]
    end = _uncuttable(text, len(text) - limit + limit // 4)[1]
    return f"{text[:start]}\n[… {end - start} characters left out …]\n{text[end:]}"


def _uncuttable(text: str, at: int) -> tuple[int, int]:
    """Return the span around an offset that must stay in one piece."""
    from onward.redaction.finding import find_spans

    start, end = _line_or_word(text, at)
    offset = max(at - _REACH, 0)
    for span in find_spans(text[offset : at + _REACH]):
        first, last = offset + span.start - span.lead, offset + span.end
        if first < end and last > start:
            start, end = min(start, first), max(end, last)
    return start, end


def _line_or_word(text: str, at: int) -> tuple[int, int]:
    """Return the line at an offset or, if that is long, the word. It may be a known value."""
    before, after = text[max(at - _LONGEST_LINE, 0) : at][::-1], text[at : at + _LONGEST_LINE]
    return at - _first_break(before), at + _first_break(after)


def _first_break(text: str) -> int:
    found = re.search(r"\n", text) or re.search(r"\s", text)
    return found.start() if found else len(text)
