"""Masking secrets in text that is meant for other readers."""

from collections.abc import Iterable

from onward.redaction.placeholders import PLACEHOLDERS


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Replace what the quick rules find, and each `known` value, with a placeholder."""
    from onward.redaction.finding import find_known, find_spans, replaced

    return replaced(text, [*find_spans(text), *find_known(text, known)])


def count_masks(text: str) -> int:
    return sum(map(text.count, PLACEHOLDERS))
