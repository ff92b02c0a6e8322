"""The text that stands where a secret was."""

import re

# How a placeholder starts. Stored handoffs may have the second form, which is no longer written.
PLACEHOLDERS = ("[REDACTED ", "[masked ")


def placeholder(label: str, number: int | None = None) -> str:
    """Return a placeholder. In a parcel it has a number, which tells its secrets apart."""
    return f"{PLACEHOLDERS[0]}{label}{f' {number}' if number else ''}]"


def has_placeholder(text: str) -> bool:
    return any(start.strip() in text for start in PLACEHOLDERS)


def is_in_placeholder(text: str, offset: int) -> bool:
    start = text.rfind("[", max(offset - 60, 0), offset)
    found = re.match(r"\[(?:REDACTED|masked) [\w ]+\]", text[start : start + 80])
    return start >= 0 and found is not None and offset < start + found.end()
