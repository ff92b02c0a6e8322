"""Going through the strings of a transcript's records, to read or to change them."""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec

from onward.agents.protocol import Record

_OPAQUE_KEYS = ("signature", "encrypted_content")
_PICTURE_KEYS = ("data", "base64", "image_url")
_STRUCTURE_KEYS = ("type", "subtype", "role")
_STRUCTURE = re.compile(r"[a-z_-]*")
_ID = re.compile(r"[0-9a-f-]{36}|(toolu|msg|call|req|resp|item)_\w+")
_HAS_TEXT = frozenset((str, list, dict))
_MAX_DEPTH = 200
_SHORT = 50

_Fields = Iterable[tuple[str, Any]]  # of one object, or the items of one list with its key


def has_records(name: str) -> bool:
    return name.endswith((".jsonl", ".jsonl.record"))


def decode(line: bytes, *, at_any_depth: bool = False) -> Record | None:
    """Return the line's record, or None if it is no JSON object or is nested too deeply.

    Callers of `strings_in`, which checks the depth as it goes, pass `at_any_depth` to save a walk.
    """
    try:
        record = _decode(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict):
        return None
    return record if at_any_depth or _has_few_brackets(line) or not _too_deep(record) else None


def _has_few_brackets(line: bytes) -> bool:
    """Return whether the line cannot be nested too deeply. For a long one, a walk is quicker."""
    return len(line) < 4000 and line.count(b"{") + line.count(b"[") < _MAX_DEPTH


def _decode(line: bytes) -> object:
    try:
        return msgspec.json.decode(line)
    except ValueError:  # agents write halves of surrogate pairs, which only `json` keeps
        return json.loads(line.decode("utf-8-sig", errors="replace"))


def encode(record: Record) -> bytes:
    try:
        return msgspec.json.encode(record) + b"\n"
    except UnicodeEncodeError:
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace") + b"\n"


def strings_in(record: Record) -> list[str] | None:
    """Return the record's texts to scan for secrets, or None if it is nested too deeply.

    A value whose key marks it as secret is given as `key="value"`.
    """
    found: list[str] = []
    level: list[_Fields] = [record.items()]
    for _ in range(_MAX_DEPTH):
        level = _gather_strings(level, found)
        if not level:
            return found
    return None


def _gather_strings(level: list[_Fields], found: list[str]) -> list[_Fields]:
    """Add one level's strings to `found`, and return the next level."""
    below: list[_Fields] = []
    for fields in level:
        for key, value in fields:
            kind = type(value)
            if kind is str:
                if _is_plain(key):
                    found.append(value)
                elif text := (_scanned if len(value) > _SHORT else _scanned_short)(key, value):
                    found.append(text)
            elif kind is dict and value:
                below.append(value.items())
            elif kind is list and value:
                below.append(zip(repeat(key), value))
            if len(key) > 15:
                found.append(key)
    return below


def _scanned(key: str, value: str) -> str | None:
    return with_key(key, value) if _is_text(key, value) else None


_scanned_short = lru_cache(1000)(_scanned)  # most records repeat their neighbours' types and ids


def with_key(key: str, value: str) -> str:
    return f'{key}="{value}"' if len(value) < 500 and _names_a_secret(key) else value


def changed(
    value: Any,
    change: Callable[[str], str],
    whole: Callable[[dict[str, Any], dict[str, Any]], Any],
    key: str = "",
) -> Any:
    """Return the value with `change` applied to each of its texts.

    For each object that would change, `whole` is given the old and the new one, and returns the one
    to use.
    """
    if type(value) is str:
        if _is_plain(key):
            return change(value)
        keyed = (_scanned if len(value) > _SHORT else _scanned_short)(key, value)
        return value if keyed is None else _changed_text(keyed, value, change)
    if type(value) is list:
        return [changed(inner, change, whole, key) for inner in value]
    if type(value) is not dict:
        return value
    new = {
        change(name): changed(inner, change, whole, name) if type(inner) in _HAS_TEXT else inner
        for name, inner in value.items()
    }
    return value if new == value else whole(value, new)


def _changed_text(keyed: str, value: str, change: Callable[[str], str]) -> str:
    if keyed == value:
        return change(value)
    return change(keyed).partition('="')[2].removesuffix('"')


def _is_text(key: str, value: str) -> bool:
    """Return whether the value is text, as against a type, an id, a picture or a signature."""
    if len(value) > 1000:
        is_picture = key in _PICTURE_KEYS and " " not in value[:1000]
        return not (is_picture or (key in _OPAQUE_KEYS and " " not in value))
    if key in _STRUCTURE_KEYS:
        return not _STRUCTURE.fullmatch(value)
    return not (_names_an_id(key) and _ID.fullmatch(value))


@lru_cache(1000)
def _is_plain(key: str) -> bool:
    """Return whether any string under this key is text that can be scanned without the key."""
    special = key in (*_OPAQUE_KEYS, *_PICTURE_KEYS, *_STRUCTURE_KEYS)
    return not (special or _names_an_id(key) or _names_a_secret(key))


@lru_cache(1000)
def _names_an_id(key: str) -> bool:
    return key.lower().endswith(("id", "ids"))


@lru_cache(1000)
def _names_a_secret(key: str) -> bool:
    return bool(re.search(r"(?i)pass|secret|token|key|auth|cookie", key))


def _too_deep(record: Record) -> bool:
    level: list[Any] = [record]
    for _ in range(_MAX_DEPTH):
        level = [
            value
            for each in level
            for value in (each.values() if type(each) is dict else each)
            if type(value) in (dict, list)
        ]
        if not level:
            return False
    return True
