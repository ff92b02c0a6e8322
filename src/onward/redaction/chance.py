"""Recognising data in which a rule matches by chance, such as an image or its Base64.

A few megabytes of either are likely to contain a cue as short as `pw=` or `hf_`.
"""

import re

_NEAR = 200  # characters
_LEAD = 60  # so many characters of Base64 before a match show that it is part of them
_BASE85 = r"[0-9A-Za-z!#$%&()*+;<=>?@^_`{|}~-]+|[!-u]+"  # git's alphabet, or that of PDF files
_SETTING = r"[+-]?(?:[A-Z\d_.]{6,}|[a-z\d_.]{6,})[=:]"


def is_by_chance(text: str, start: int) -> bool:
    """Return whether a match that starts here is only a part of such data."""
    before = text[max(start - _NEAR - _LEAD, 0) : start]
    return _is_in_binary(before, text[start : start + _NEAR]) or _is_in_base64(before)


def is_in_base85(text: str, start: int) -> bool:
    """Return whether a match that starts here is a part of Base85, as in a binary patch of git's.

    Its signs make it far more like a setting than Base64 is. So the line must be long, or as wide
    as the next or the last, and be as mixed as random bytes are.
    """
    *above, head = text[max(start - _NEAR, 0) : start].split("\n")
    tail, *below = text[start : start + _NEAR].split("\n")
    line = head + tail
    if len(line) < _LEAD or re.match(_SETTING, line):
        return False
    peers = [each for each in (*above[-2:], *below[:2]) if len(each) == len(line)]
    data = "".join(each.rstrip("\r") for each in (line, *peers))
    if len(data) < 2 * _LEAD or not re.fullmatch(_BASE85, data):
        return False
    signs = re.findall(r"[\W_]", data)
    fewest = min(len(signs), sum(map(str.isupper, data)), sum(map(str.islower, data)))
    return fewest >= len(data) / 7 and len(set(signs)) >= 12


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
