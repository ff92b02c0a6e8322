"""Keeping the end of a CI job's log, where the reason for a failure usually is."""

from collections.abc import Iterable


def end_of_log(pieces: Iterable[bytes], most_bytes: int) -> str:
    """Return the last whole lines that fit in `most_bytes`, without holding the rest in memory.

    A line that the cut splits is dropped, as redaction would not recognise half of a secret. If
    that is the only line, just its first word is dropped.
    """
    kept = b""
    for piece in pieces:
        kept = (kept + piece)[-most_bytes - 1 :]
    if len(kept) > most_bytes:
        kept = kept.partition(b"\n")[2] or kept.partition(b" ")[2]
    return kept.decode("utf-8-sig", "replace")
