"""The text that stands where a secret was."""

# How a placeholder starts. Stored handoffs may have the second form, which is no longer written.
PLACEHOLDERS = ("[REDACTED ", "[masked ")


def placeholder(label: str, number: int | None = None) -> str:
    """Return a placeholder. In a parcel it has a number, which tells its secrets apart."""
    return f"{PLACEHOLDERS[0]}{label}{f' {number}' if number else ''}]"


def has_placeholder(text: str) -> bool:
    return any(start.strip() in text for start in PLACEHOLDERS)
