"""Names and titles made from a prompt. Secrets go first, as a cut one could not be recognised."""

import re

from onward.model.task import name_for
from onward.model.text import one_line
from onward.redaction import mask
from onward.redaction.known_values import Known, looks_generated

_READ = 30_000  # characters: enough for the longest secret that starts in a title
_TOKEN = 16  # characters from which a random-looking word may be a key that no quick rule knows


def safe_title(text: str, known: Known, limit: int = 100) -> str:
    """Return the text as one short line without secrets."""
    line = one_line(mask(text[:_READ], known), limit)
    cut_word = line.rpartition(" ")[2] if line.endswith("…") else ""
    return f"{line.removesuffix(cut_word)}…" if looks_generated(cut_word) else line


def safe_name(text: str, known: Known) -> str:
    """Return a task's name from the text's first words, without secrets or what may be one."""
    words = re.sub(r"\[REDACTED[^\]]*\]", " ", mask(text[:_READ], known)).split()
    return name_for(" ".join(word for word in words[:200] if not looks_generated(word, _TOKEN)))
