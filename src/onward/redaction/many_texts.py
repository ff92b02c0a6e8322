"""Masking a whole conversation quickly."""

from urllib.parse import quote

from onward.redaction.known_values import Known
from onward.redaction.scanning import find_in_texts, mask_in_bulk

_START = 6  # characters of a secret that make a text worth masking


def mask_many(texts: list[str], known: Known) -> list[str]:
    """Mask each text, also where it repeats bare a secret that another gives away.

    Masking is slow on megabytes, so one fast search first picks the texts that need it.
    """
    found = list(find_in_texts(texts))
    known = (*known, *{each.value for each in found if each.is_distinctive})
    forms = (*known, *(quote(each, safe="", errors="replace") for each in known))
    starts = {form[:_START].partition("\n")[0] for form in (*forms, *(s.value for s in found))}
    return [
        mask_in_bulk(text, known) if any(map(text.__contains__, starts)) else text for text in texts
    ]
