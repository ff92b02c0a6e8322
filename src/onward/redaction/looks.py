"""Judging by its characters alone how much a value looks like a secret."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from onward.redaction import values

# Each letter, and the letters that often follow it in English words.
_FOLLOWERS = """
    a:bcdefghiklmnoprstuvwxyz b:aceijlorsuy c:acehiklmorstuy d:adeilnorstuvy
    e:abcdefghiklmnopqrstuvwxy f:aefilorstuy g:aeghilmnorsu h:aeimortuy
    i:abcdefgklmnoprstuvxz j:aeiou k:aeilosuwy l:acdeiklopstuvy m:abdeilmopstu
    n:abcdefghiklnopstuvy o:abcdfghiklmnoprstuvwxyz p:adeiloprstuy q:u
    r:abcdefgiklmnoprstuvwy s:acefhiklmnopstuwy t:acdefhilmoprstuwy u:abcdefgiklmnoprstxy
    v:aeio w:aehiklnorsy x:ceipt y:aimnopstu z:aeioz
"""
_PAIRS = frozenset((each[0], after) for each in _FOLLOWERS.split() for after in each[2:])
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGITS_FOR_LETTERS = str.maketrans("013457@$", "oieastas")
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# The agents' own ids, which a resumed session needs, and well-known public ones.
_ID = (
    r"(?:(?:srv|mcp)?toolu|tooluse|msg|call|req|resp|item|fc|rs|ws|ctc|chatcmpl|session|thread|run"
    r"|agent|task|file|org|user|acct|cus|sub|price|prod|evt|pi|ch|pk|sha\d+|tmp|test)[_-].*"
    r"|a[0-9a-f]{16}"  # a subagent of Claude Code
    r"|AAAA.*|MII.*|iVBOR.*|R0lGOD.*|Test[A-Z_].*|age1.*|tmp.*|0x.{,40}|.*(?i:abcdef|qrstuv).*|.*23456789.*"
)
# A file or host, an encoded URL, a version, a variable or flag, or a compiler's symbol.
_OTHER_THING = (
    r"\.[a-z]{1,5}\d?$|%[2-7][0-9A-F].*%[2-7][0-9A-F]|[a-z]%(?:20|3A|2F)|@v?\d+\."
    r"|^[#$@&*%.-]+[a-z_.-]+\d*$|^\$[A-Z\d_]+$|^#[0-9a-fA-F]+$|^\d+[*#@][A-Za-z+-]+$|^--|^!!|^@?_+(?:Z|[a-z]{3})|^[a-z_]{3,}\.\w+$"
    r"|(?:[iuf](?:16|32|64).*){3}"
)
_TERM = (
    r"(?<![a-z])(?i:sha|md|aes|base|utf|ucs|u?int|float|ipv|oauth|http|tls|ssl|argon|pbkdf|pkcs|rfc|iso"
    r"|pep|cve|python|ed|secp?|rsa|ecdsa|x86|amd|arm|win|[hre]s|cp|k8s|i18n|l10n|a11y|e2e)[-_]?\d"
    r"|\d\.\d|[_.-]v\d"
)
_SIZE = r"(?<!\d)(?:16|32|64|128|256|384|512|509|1024|2048|4096|25519)(?!\d)"
_NOT_CHOSEN = r"\$[A-Z_]{3}|%[sd]|&&|\*\*|__|[?!]\.|\d{4}-\d\d|^[^!@]*\w\.[A-Za-z_][^!@]*$"


class Closeness(IntEnum):
    """How strongly the text around a value says that it is a secret."""

    DENIED = -1  # it says that the value is a hash, an id, a public key or data
    NONE = 0
    VALUE = 1  # it is a string, an argument or a setting's value
    NEAR = 2  # a word such as "password" is on its line or a neighbouring one
    NAMED = 3  # such a word comes just before it
    PASSWORD = 4  # that word says "password", so a person may have chosen the value


@lru_cache(20_000)
def closeness_needed(value: str) -> Closeness | None:
    """Return how strongly the text around must call the value a secret. None if it is none."""
    if len(value) < 8 or re.fullmatch(_ID, value) or not re.search("[A-Za-z]", value):
        return None
    if re.fullmatch(_UUID, value) or re.fullmatch(r"[a-z_-]+[-_][0-9a-f]{6,17}", value):
        return Closeness.NAMED
    if re.fullmatch(r"(?:0x)?(?:[0-9a-f]+|[0-9A-F]+)", value):
        return _for_hex(value)
    if re.search(_OTHER_THING, value):
        return None
    needs = [each for each in (_for_random(value), _for_chosen(value)) if each is not None]
    return min(needs, default=None)


def _is_word(letters: str, letters_per_odd_pair: int = 7) -> bool:
    """Return whether the letters could be an English word, or a few of them run together."""
    small = letters.lower()
    odd = sum(pair not in _PAIRS for pair in pairwise(small))
    is_spoken = re.search("[aeiouy]", small) and not re.search("[^aeiouy]{5}", small)
    return len(small) >= 3 and bool(is_spoken) and odd <= len(small) // letters_per_odd_pair


def _for_hex(value: str) -> Closeness | None:
    if len(value) < 16 or len(set(value)) < 8:
        return None
    if len(value) == 40 or len(value) <= 24:  # as long as a commit's hash, or many ids
        return Closeness.NAMED
    return Closeness.VALUE if len(value) in (32, 48) else Closeness.NEAR


def _for_random(value: str) -> Closeness | None:
    runs = re.findall(r"[A-Za-z0-9]+", value)
    size, longest = sum(map(len, runs)), max(map(len, runs))
    if not _is_jumbled(value, runs) or (longest < 16 and re.search(_TERM, value)):
        return None
    kinds = sum(bool(re.search(each, value)) for each in ("[a-z]", "[A-Z]", r"\d", "[!#$%&*@^]"))
    if kinds < 4 and longest < 8 and len(set(map(len, runs))) > 1:
        return Closeness.NAMED if kinds > 2 else None
    if kinds > 2 and longest >= 12 and size >= 20:
        return Closeness.NONE
    is_long = size >= 10 if kinds == 4 else longest >= (10 if kinds > 2 else 12)
    return Closeness.VALUE if is_long else Closeness.NEAR


def _is_jumbled(value: str, runs: list[str]) -> bool:
    """Return whether its letters and digits are ordered by chance, and not as in a name."""
    pieces, size = _PIECE.findall(value), sum(map(len, runs))
    if size < 0.65 * len(value) or len(set(value)) < min(len(value) * 0.6, 12):
        return False
    rest = size - sum(len(each) if len(each) > 3 else 1.5 for each in pieces if _is_word(each))
    changes = len(pieces) - len(runs)
    is_choppy = rest >= 0.4 * size and changes >= max(6, size / 3)
    if rest < 0.55 * size and not is_choppy and (rest < 16 or changes < 8):
        return False
    pairs = [pair for each in re.findall("[a-z]+", value.lower()) for pair in pairwise(each)]
    odd = sum(pair not in _PAIRS for pair in pairs)  # by chance, 4 in 10 are
    return changes >= 2 and changes + 1.5 * odd >= rest * 0.5


def _for_chosen(value: str) -> Closeness | None:
    """Judge words that a person has dressed up, as in `Summer2031!` or `tr0ub4dor`."""
    if not re.fullmatch(r"[\w!#$%&*@^?+~.-]{8,40}", value) or re.search(_NOT_CHOSEN, value):
        return None
    spelled = re.sub(r"(?<=[A-Za-z])[013457@$]{1,2}(?=[a-z])", _as_letters, value)
    words = [each for each in _PIECE.findall(spelled) if _is_word(each, 5)]
    if max(map(len, words), default=0) < 4 or sum(map(len, words)) < 0.38 * len(value):
        return None
    if re.search(r"[!#@%&*^]|\$(?![a-z]{3}|\d$)", value):
        return _for_words_with_signs(value)
    if re.search(_TERM, value):
        return None
    if re.search(_SIZE, value):
        return Closeness.PASSWORD
    if any(len(each) > 4 and each not in value for each in words):  # digits stand for letters
        has_many = len(re.findall(r"[A-Za-z][013457]+(?![\dA-Z]|d\b)", value)) > 1
        return Closeness.VALUE if has_many else Closeness.NEAR
    if len(value) <= 20 and re.fullmatch(
        r"(?:[A-Z][a-z]{2,}[-_]?)+\d{2,5}|[a-z]{10,}\d{2,4}", value
    ):
        return Closeness.VALUE
    if re.search(r"[a-z]-?\d\d|[a-z]_\d{4}", value):
        return Closeness.NEAR
    is_phrase = re.fullmatch(r"[A-Za-z]{3,}(?:-[A-Za-z]{2,}){2,}|[A-Za-z-]*\d[A-Za-z\d-]*", value)
    return Closeness.PASSWORD if is_phrase and not values.only_names_a_secret(value) else None


def _for_words_with_signs(value: str) -> Closeness:
    if not re.search(r"\d", value):
        return Closeness.NAMED if re.search("[A-Z]", value) else Closeness.PASSWORD
    if re.fullmatch(r"[a-z_.-]+[@#*%&^]\d+|[a-z_\d.]+(?:[*%&^@#][a-z_\d.-]*)+", value):
        return Closeness.NEAR  # it may as well be a version, an issue, an address or arithmetic
    is_typical = re.search("[A-Z]", value) and re.search(r"\d!|![\dA-Z]|[@#$]\d\d", value)
    return Closeness.NONE if is_typical else Closeness.VALUE


def _as_letters(found: re.Match[str]) -> str:
    return found[0].translate(_DIGITS_FOR_LETTERS)
