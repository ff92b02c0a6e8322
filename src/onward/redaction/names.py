"""Judging `name = value`: how much the name says, and so how much the value must."""

import re
from enum import Enum, auto

from onward.redaction import values


class Kind(Enum):
    PASSWORD = auto()  # any value counts
    SECRET = auto()  # any but words
    MAYBE = auto()  # only one that looks generated


_PASSWORD = (
    r"passw(?:or)?d|pass_?phrase|passcode|(?:^|_)psk"
    r"|(?:^|_|db|require|store|key|ssh|root|bind|admin)(?:pass|pwd|pw)"
)
_SECRET = (
    r"secret|token|credentials?|(?:^|_)creds|(?:api|access|secret|private|auth|client|app"
    r"|signing|encryption|master|license|account|shared|subscription|admin|hmac|preshared"
    r"|jwt|aes|cipher|encrypt)_?key"
)
_VARIANT = r"(?:_(?:\d+|v|base|value|data|b|hex|raw|plain|wo|prod|production|dev|staging|live))*$"
_NO_SECRET = (
    r"(?:^|_)(?:public|pub|publishable|site|cache|sort|primary|foreign|partition|idempotency|page"
    r"|continuation|cursor|sync|object|row|routing|dedupe?|host|gpg|ssh|s_3|map"
    r"|thread)_?(?:key|token)$"
    r"|_(?:ids?|names?|file|path|dir|url|uri|header|type|field|env|var|variable|prefix|suffix|ref"
    r"|arn|count|len|length|size|limit|pattern|regex|re|label|at|ttl|endpoint|fingerprint|sha"
    r"|digest|version|method|mode|format|error|message|policy|hint|\w*_id|sha_\d+"
    r"|hashers?|algorithms?|encoder|scheme|strategy|class|issuer|audience)$"
)


def kind_of(name: str) -> Kind | None:
    """Return what a name such as `dbPassword` or `SORT_KEY` says about its value."""
    words = "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
    if re.search(_NO_SECRET, words):
        return None
    if re.search(f"(?:{_PASSWORD}){_VARIANT}", words):
        is_a_round = re.search(r"(?:first|second|last|next|one|single|multi|must)_pass$", words)
        return None if is_a_round else Kind.PASSWORD
    if re.search(f"(?:{_SECRET}){_VARIANT}", words):
        return Kind.SECRET
    if re.search(f"(?:^|_)(?:passw(?:or)?d|secret)_|{_SECRET}", words) and name.isupper():
        return Kind.MAYBE if "tokens" in words or "tokeniz" in words else Kind.SECRET
    maybe = (
        rf"(?:^|_)(?:keys?|auth|salt|pepper|pat|dsn|encrypt){_VARIANT}"
        rf"|(?:{_PASSWORD}|{_SECRET})s?(?:_|$)"
    )
    return Kind.MAYBE if re.search(maybe, words) else None


def is_secret_value(name: str, value: str, *, is_literal: bool) -> bool:
    """Return whether `value` is a secret under that name.

    `is_literal` is false where it has no quotes and may be a word of code or of a sentence.
    """
    kind = kind_of(name)
    if kind is None or len(value) < 4 or re.match(r" |[a-z][a-z0-9+]*://|\w+\.\w+/", value):
        return False
    name = _without_owner(name, value)
    if kind is Kind.MAYBE:
        return _is_generated_key(name, value)
    if values.only_names_a_secret(value) or (not value.isascii() and _is_translation(name, value)):
        return False
    if len(parts := value.lower().split()) > 1 and (
        kind is Kind.SECRET and not name.isupper() and len(parts) < 4
    ):
        return values.is_random(value)
    if len(parts) > 2 and ((value[0].isupper() and value[-1] in ".?!:") or _is_sentence(parts)):
        return False
    if not is_literal and not re.search(r"[\d!@#%^&+$~]", value):
        return values.is_random(value) or bool(
            re.fullmatch(r"[A-Za-z]{20,}", value) and value.islower()
        )
    if not values.is_words(value):
        return kind is Kind.PASSWORD or len(value) >= 6 or name.isupper()
    if not is_literal or values.is_common_word(value):
        return False
    is_parsed = name.lower().endswith(("token", "credentials")) and not name.isupper()
    if kind is Kind.PASSWORD or "secret" in name.lower() or name.isupper():
        return True
    return value.isalpha() and len(value) >= (16 if is_parsed else 8)


def _without_owner(name: str, value: str) -> str:
    """Return `API_KEY` for `env.API_KEY`, unless the value is a remark such as `not-needed`."""
    member = name.rpartition(".")[2]
    is_remark = values.is_common_word(re.split(r"[-_ ]", value)[-1])
    return member if member.isupper() and kind_of(member) and not is_remark else name


def _is_translation(name: str, value: str) -> bool:
    return not name.isupper() and not re.search(r"\d", value)


def _is_sentence(words: list[str]) -> bool:
    return sum(map(values.is_common_word, words)) * 2 >= len(words)


def _is_generated_key(name: str, value: str) -> bool:
    if re.fullmatch(r"[A-Z_]+_SALT", name):
        return len(value) >= 16 and not values.is_words(value)
    if not re.fullmatch(r"(?:base64:)?[\w+/=.:-]+", value) or not values.is_random(value, 16):
        return False
    if name.lower() in ("key", "keys"):  # mostly that of a map, where ids and hashes are common
        return bool(re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z0-9+/=]{24,}", value))
    return not re.search(r"\.[a-z]{2,4}$", value)
