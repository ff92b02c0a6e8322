"""Recognising data in which a rule matches by chance, such as an image or its Base64.

A few megabytes of either are likely to contain a cue as short as `pw=` or `hf_`.
"""

import re

_NEAR = 200  # characters
_LEAD = 60  # so many characters of Base64 before a match show that it is part of them


def is_by_chance(text: str, start: int) -> bool:
    """Return whether a match that starts here is only a part of such data."""
    before = text[max(start - _NEAR - _LEAD, 0) : start]
    return _is_in_binary(before, text[start : start + _NEAR]) or _is_in_base64(before)


def _is_in_binary(before: str, after: str) -> bool:
    if re.match(r"[ -~]{16}", after):  # too much text for chance, as in a database file
        return False
    # Text in another encoding has undecodable bytes too, but no control characters.
    signs = (r"[\udc80-\udcff]", r"[\x00-\x06\x10-\x1a]")
    return all(re.search(sign, before + after) for sign in signs)


def _is_in_base64(before: str) -> bool:
    lead = before[-_LEAD:]
    if re.fullmatch(rf"[A-Za-z0-9+/_-]{{{_LEAD}}}", lead):  # a path or a name has fewer capitals
        return min(sum(map(str.isupper, lead)), sum(map(str.islower, lead))) >= _LEAD / 5
    wrapped = re.search(r"\n([A-Za-z0-9+/]{60,})\r?\n([A-Za-z0-9+/]+)\r?\n[A-Za-z0-9+/]*\Z", before)
    return bool(wrapped and len(wrapped[1]) == len(wrapped[2]) and re.search("[+/]", wrapped[0]))
