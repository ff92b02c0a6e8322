"""Guessing at the secrets that no rule knows, from how a value looks and what is around it.

The more a value looks like a secret, the less its surroundings must say so.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from onward.redaction import values
from onward.redaction.chance import is_by_chance
from onward.redaction.looks import Closeness, closeness_needed
from onward.redaction.surroundings import Surroundings

LABEL = "possible secret"

_SIGNS = r"_!#$%&*+./?@^~-"
_ANY, _NO_DIGIT = rf"[A-Za-z0-9{_SIGNS}]", rf"[A-Za-z{_SIGNS}]"
_WITH_DIGIT = "|".join(rf"{_NO_DIGIT}{{{at}}}\d{_ANY}{{{7 - at}}}" for at in range(1, 7))
_CASE_CHANGES = (
    "[a-z][A-Z]{2,}[a-z]{1,3}[A-Z]|[A-Z][a-z]{1,2}[A-Z][a-z]?[A-Z]|[a-z][A-Z][a-z]?[A-Z]{2}"
)
# The start of a word of 8 characters or more that has a digit, a sign, hyphens or many changes
# of case. It passes over dates, short hashes and colour codes. Valid in both `re` and RE2.
CUE = (
    rf"(?:^|[^A-Za-z0-9{_SIGNS}])(?:{_WITH_DIGIT}|{_NO_DIGIT}{{7,}}\d"
    r"|[A-Za-z]{3,}-[A-Za-z]{2,}-[A-Za-z]{2}"
    rf"|{_NO_DIGIT}*(?:[a-z]{{3}}[!#$@][A-Za-z]{{2}}|{_CASE_CHANGES}))"
    rf"|(?:^|[^A-Za-z0-9\[{_SIGNS}])(?:(?:\d+[A-Za-ln-z!#$%&*+/@_]|(?:\d|\d\d\d+)m){_ANY}{{6}}"
    rf"|\d\dm{_ANY}{{9}}|\d{{8}}-\w{{4}}-)"
)
_LONGEST = 200  # anything longer is data
_BLOCK_WIDTH, _CROWD = 60, 16
_RUN = re.compile(
    rf"(?:\\[nrt]|[^A-Za-z0-9{_SIGNS}]|(?<!{_ANY}))"
    rf"({_ANY}{{8,{_LONGEST}}}+(?:==?(?![\w\"'$]\w))?)(?!{_ANY})"
)
_AFTER_VALUE = re.compile(  # a host, or the next name in a URL's query
    r"@(?:[a-z][a-z\d-]*(?:\.[a-z\d-]+)+|localhost|[\d.]{7,})(?:/.*)?$|&[a-z_]+$"
)
_NAME_HINT = re.compile(r"pass|pwd|secret|token|key|auth|cred")
_PASSWORD_HINT = re.compile(r"(?i)pass|login|pw|psk|wo[or]+[dt]|[-/]r?[pw]\b|senha|clave")


def words_at(text: str, cues: Iterable[int]) -> list[tuple[int, int]]:
    """Return where the word at each cue starts and ends."""
    return [run.span(1) for cue in cues if (run := _RUN.match(text, cue))]


def guesses(text: str, words: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield where these words, or parts of them, seem to be secrets."""
    for word in _words_outside_data(text, words):
        for start, end, least in _candidates(text, *word):
            if _is_secret(text, start, end, least):
                yield start, end


def is_in_path(before: str) -> bool:
    """Return whether the text that follows `before` is part of a file's path."""
    return bool(
        re.search(
            r"""(?:^|[\s"'`=(])(?:~|\.{0,2}|[A-Z]:)(?:/(?!/)|\\(?=\w\w))[\w.@/\\-]*$""", before
        )
    )


def _words_outside_data(text: str, words: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield the words. In a crowd of long ones, as in a lock file, yield only named ones."""
    recent: deque[int] = deque(maxlen=_CROWD)
    for start, end in words:
        if end - start >= 20:
            recent.append(start)
            is_crowded = len(recent) == _CROWD and start - recent[0] < _CROWD * 120
            if is_crowded and not _NAME_HINT.search(text[max(start - 30, 0) : start].lower()):
                continue
        if not _is_in_block(text, start, end):
            yield start, end


def _is_in_block(text: str, start: int, end: int) -> bool:
    """Return whether the word is one of several equal lines, as in wrapped Base64."""
    width = end - start
    if width < _BLOCK_WIDTH:
        return False
    around = text[max(start - width - 3, 0) : end + width + 3]
    return sum(len(line) == width and " " not in line for line in around.splitlines()) > 1


def _candidates(text: str, start: int, end: int) -> Iterator[tuple[int, int, Closeness]]:
    """Yield the word, or its parts if it is an address, each with the least closeness it needs."""
    word = text[start:end].rstrip(".")
    if word.startswith("**") and word.endswith("**"):
        start, word = start + 2, word[2:-2]
    word = _AFTER_VALUE.sub("", word)
    if "/" not in word or _is_base64(word):
        yield start, start + len(word), Closeness.NONE
    elif login := re.fullmatch(r"[a-z]\w*/([^/]+?)(@[A-Za-z]\w*)?", word):  # or a branch or a file
        least = Closeness.NONE if re.search("[!#@]", word) else Closeness.NAMED
        yield start + login.start(1), start + login.end(1), least
    elif word.startswith("//") and not re.search(r"\.[a-z]{1,5}$", word):
        for part in re.finditer(r"[^/?.]{16,}", word):
            yield start + part.start(), start + part.end(), Closeness.NAMED


def _is_base64(word: str) -> bool:
    has_folder = re.search(r"(?:^|/)[a-z]{3,}/|/[a-z]{4,}$|^[a-z]{4,}/", word)
    return not has_folder and bool(re.fullmatch(r"(?=.*[A-Z].*[A-Z])[A-Za-z0-9+/]{20,}=*", word))


def _is_secret(text: str, start: int, end: int, least: Closeness) -> bool:
    value = text[start:end]
    if (needed := closeness_needed(value.rstrip("="))) is None:
        return False
    before = text[max(start - 100, 0) : start]
    if needed is Closeness.PASSWORD and not _PASSWORD_HINT.search(before):
        return False  # only to save time, as such words are common
    around = Surroundings(text, start, end)
    if (closeness := around.closeness()) < max(needed, least) or around.is_in_expression():
        return False
    if _may_be_a_name(value):
        is_in_prose = closeness < Closeness.NAMED and not around.is_value()
        if is_in_prose or around.is_place_of_a_name():
            return False
    return not (values.is_stand_in(value) or is_in_path(before) or is_by_chance(text, start))


def _may_be_a_name(value: str) -> bool:
    if not re.search(r"\d", value):
        return len(value) < 20 or not value.isalpha()
    return not re.search(r"[!#@%]|(?:\d+[A-Za-z]+){2}", value) and not values.is_random(value, 16)
