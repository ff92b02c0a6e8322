"""Adding tests to `known_failures` in a `.onward.toml`, leaving the rest of it as it is."""

import codecs
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import tomlkit

from onward.settings.files import read_project_settings
from onward.system.files import write_atomically

# A table's header, with the comments on it and the empty lines before those.
_HEADER = re.compile(r"^(?:[ \t]*\n)*(?:[ \t]*#.*\n)*[ \t]*\[", re.M)


def add_known_failures(file: Path, tests: Iterable[str]) -> None:
    """List the tests in the file, which is made if it is missing."""
    listed = read_project_settings(file).known_failures or ()
    data = file.read_bytes() if file.exists() else b""
    settings, tables = _split_before_tables(data.decode("utf-8-sig").replace("\r\n", "\n"))
    document = tomlkit.parse(settings)
    spellings = (key for key in document if key.lower().replace("-", "_") == "known_failures")
    key = next(spellings, "known_failures")
    if not isinstance(document.get(key), list):
        document[key] = list(listed)
    entries = document[key]
    assert isinstance(entries, tomlkit.items.Array)
    entries.multiline(True).extend(test for test in tests if test not in listed)
    text = (tomlkit.dumps(document) + tables).replace("\n", "\r\n" if b"\r\n" in data else "\n")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    mode = file.stat().st_mode & 0o777 if data else 0o666
    write_atomically(file.resolve(), mark + text.encode(), mode)


def _split_before_tables(text: str) -> tuple[str, str]:
    """Return the top-level settings and the rest, so that no new key parts a table's comment."""
    for header in _HEADER.finditer(text):
        top, rest = text[: header.start()], text[header.start() :]
        with suppress(tomllib.TOMLDecodeError):  # the bracket is inside a text of several lines
            tomllib.loads(top)
            return (top, rest) if top else (text, "")
    return text, ""
