"""Telling Onward's comments on a pull request from people's. Both appear under the user's name."""

import re
from collections.abc import Iterable

from onward.forges import markers
from onward.model.closing_keywords import closing_nothing

# At the start of a line, so that a person who quotes one of Onward's comments is still heard.
_OUR_REPLY = re.compile(r"^<!-- onward-reply((?: [0-9a-f]{12})+) -->\s*\Z", re.MULTILINE)
_OUR_RECORD = re.compile(
    r"\A\s*<!--\s*(?:onward|spx)[-:]|^<!-- onward-[^<>]*-->\s*\Z", re.MULTILINE
)


def reply_comment(text: str, keys: Iterable[str]) -> str:
    """Return an answer's text, with a hidden note of the feedback that it answers."""
    return f"{closing_nothing(markers.inert(text))}\n\n<!-- onward-reply {' '.join(keys)} -->"


def keys_answered_by(body: str) -> list[str]:
    found = _OUR_REPLY.search(body)
    return found[1].split() if found else []


def is_onwards(body: str) -> bool:
    return bool(_OUR_RECORD.search(body)) or markers.state_in(body) is not None
