"""JSON as people and models write it."""

import json
import re
from typing import Any

from onward.model.text import encodable


def parse_object(data: bytes | str) -> dict[str, Any]:
    """Parse a JSON object, making its keys lower case with `_` between words.

    Raises ValueError, worded for a person.
    """
    try:
        value = json.loads(data, object_pairs_hook=_tidy_keys, strict=False)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"it is not JSON ({error.msg}: {where})") from error
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8") from error
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def as_text(value: object) -> str:
    if isinstance(value, str) or value is None:
        return encodable(value or "").strip()
    return encodable(json.dumps(value, ensure_ascii=False))


def as_list(value: object) -> list[object]:
    """Return the value as a list without empty items. One value stands for a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if item]


def as_texts(value: object) -> tuple[str, ...]:
    return tuple(map(as_text, as_list(value)))


def _tidy_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    tidy: dict[str, Any] = {}
    for spelled, value in pairs:
        key = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]+", "_", spelled.strip()).lower()
        if tidy.setdefault(key, value) is not value and tidy[key] != value:
            raise ValueError(f"it gives {key[:50]!r} two different values")
    return tidy
