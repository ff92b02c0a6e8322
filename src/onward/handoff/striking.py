"""Taking lines out of a composed handoff. Nothing is ever added to it."""

import re
from collections.abc import Collection

from onward.handoff.writing import ADDED, BEGIN, END, checksum

_EMPTY_BLOCK = re.compile(rf"^{BEGIN}\n{END}[ \w]* -->\n\n?", re.M)
_EMPTY_SECTION = re.compile(r"^## .*\n\n+(?=## |\Z)", re.M)


def strike(text: str, phrases: Collection[str]) -> str:
    """Return the text without the lines that hold any of the phrases, whatever their case."""
    lines = text.split("\n")
    kept = [line for line in lines if not any(_holds(line, phrase) for phrase in phrases)]
    return text if kept == lines else _tidied("\n".join(kept))


def strike_deleted(text: str, earlier: str) -> str:
    """Return the text without those of Onward's lines that were deleted or edited in `earlier`."""
    deleted = {
        each
        for lines, checksums in ADDED.findall(earlier)
        for each in set(checksums.split()).difference(map(checksum, lines.splitlines()))
    }

    def remaining(block: re.Match[str]) -> str:
        lines = [line for line in block[1].splitlines() if checksum(line) not in deleted]
        return "\n".join([BEGIN, *lines, f"{END}{block[2]} -->"])

    shorter = ADDED.sub(remaining, text) if deleted else text
    return text if shorter == text else _tidied(shorter)


def _holds(line: str, phrase: str) -> bool:
    is_frame = line == "---" or line.startswith((BEGIN, END))
    return not is_frame and _plain(phrase) in _plain(line)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _tidied(text: str) -> str:
    return _EMPTY_SECTION.sub("", _EMPTY_BLOCK.sub("", text))
