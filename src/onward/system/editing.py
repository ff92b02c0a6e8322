"""Changing another program's settings file, and leaving the rest of it as the user has it."""

import copy
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from onward.model.errors import ErrorKind, OnwardError
from onward.system.files import read_bounded

MAX_BYTES = 100_000_000  # Claude Code keeps its history of projects in one


def edited(path: Path, change: Callable[[Any], None]) -> bytes | None:
    """Return the JSON or TOML file's content after `change`, or None if nothing changes."""
    with _explained(path, "add to", "Fix the file first. Nothing was changed."):
        text = _text_of(path)
        edit = _edited_toml if path.suffix == ".toml" else _edited_json
        written = edit(text.replace("\r\n", "\n"), change)
    if written is None:
        return None
    newline = "\r\n" if "\r\n" in text else "\n"
    return written.replace("\n", newline).encode(errors="backslashreplace")


@contextmanager
def read_settings(path: Path) -> Iterator[Any]:
    """Yield the JSON or TOML file's settings. A part with the wrong shape becomes a clear error."""
    import tomllib

    with _explained(path, "read", "Fix the file."):
        text = _text_of(path)
        yield tomllib.loads(text) if path.suffix == ".toml" else json.loads(text.strip() or "{}")


def _text_of(path: Path) -> str:
    return read_bounded(path, MAX_BYTES).decode("utf-8-sig") if path.exists() else ""


@contextmanager
def _explained(path: Path, verb: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        cause = str(error) if isinstance(error, ValueError) else "a part of it has the wrong shape"
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else cause
        message = f"{path} is not a settings file that Onward can {verb}: {cause}."
        raise OnwardError(ErrorKind.BAD_SETTINGS, message, advice) from error


def _edited_json(text: str, change: Callable[[Any], None]) -> str | None:
    before = json.loads(text.strip() or "{}")
    change(settings := copy.deepcopy(before))
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    written = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return None if settings == before else written


def _edited_toml(text: str, change: Callable[[Any], None]) -> str | None:
    import tomllib

    import tomlkit

    before, wanted, settings = tomllib.loads(text), tomllib.loads(text), tomlkit.parse(text)
    change(wanted)
    change(settings)
    written = tomlkit.dumps(settings).rstrip("\n") + "\n"
    if tomllib.loads(written) != wanted:  # a new table would swallow the keys that follow it
        raise ValueError("its dotted keys, such as a.b = 1, must first be made [tables]")
    return None if wanted == before else written
