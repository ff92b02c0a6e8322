"""Going through the strings of a transcript's records, to read or to change them."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from onward.agents.protocol import Record

_OPAQUE_KEYS = ("signature", "encrypted_content")
_STRUCTURE_KEYS = ("type", "subtype", "role")
_ID_KEY = re.compile(r"(?i)(uu)?ids?$")
_ID = re.compile(r"[0-9a-f-]{36}|(toolu|msg|call|req|resp|item)_\w+")
_SECRET_KEY = re.compile(r"(?i)pass|secret|token|key|auth|cookie")
_MAX_DEPTH = 200


def holds_records(name: str) -> bool:
    return name.endswith((".jsonl", ".jsonl.record"))


def decode(line: bytes) -> Record | None:
    """By the standard library, which keeps the halves of surrogate pairs that agents write."""
    try:
        record = json.loads(line.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    may_be_deep = line.count(b"[") + line.count(b"{") > _MAX_DEPTH
    return record if isinstance(record, dict) and not (may_be_deep and _too_deep(record)) else None


def encode(record: Record) -> bytes:
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def strings_in(value: Any, key: str = "") -> Iterator[str]:
    """A value that its key marks as secret is given with it, as a scanner would want it."""
    if isinstance(value, str):
        if _is_text(key, value):
            yield with_key(key, value)
    elif isinstance(value, dict):
        for name, inner in value.items():
            if len(name) > 15:
                yield name
            yield from strings_in(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from strings_in(inner, key)


def with_key(key: str, value: str) -> str:
    return f'{key}="{value}"' if len(value) < 500 and _SECRET_KEY.search(key) else value


def changed(
    value: Any,
    change: Callable[[str], str],
    whole: Callable[[dict[str, Any], dict[str, Any]], Any],
    key: str = "",
) -> Any:
    """`whole` is given each object that would change, as it was and as it would be, and chooses."""
    if isinstance(value, str):
        return _changed_text(key, value, change) if _is_text(key, value) else value
    if isinstance(value, list):
        return [changed(inner, change, whole, key) for inner in value]
    if not isinstance(value, dict):
        return value
    new = {change(name): changed(inner, change, whole, name) for name, inner in value.items()}
    return value if new == value else whole(value, new)


def _changed_text(key: str, value: str, change: Callable[[str], str]) -> str:
    keyed = with_key(key, value)
    if keyed == value:
        return change(value)
    return change(keyed).partition('="')[2].removesuffix('"')


def _is_text(key: str, value: str) -> bool:
    """Not what holds the transcript together, and no picture or signature."""
    if len(value) > 1000:
        is_picture = key in ("data", "base64", "image_url") and " " not in value[:1000]
        return not (is_picture or (key in _OPAQUE_KEYS and " " not in value))
    if key in _STRUCTURE_KEYS:
        return not re.fullmatch(r"[a-z_-]*", value)
    return not (_ID_KEY.search(key) and _ID.fullmatch(value))


def _too_deep(record: Record) -> bool:
    level: list[Any] = [record]
    for _ in range(_MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for each in inner for value in each if isinstance(value, dict | list)]
        if not level:
            return False
    return True
