"""Adding tests to `known_failures` in a `.onward.toml`, leaving the rest of it as it is."""

import codecs
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from onward.settings.files import read_project_settings
from onward.system.files import write_atomically


def add_known_failures(file: Path, tests: Iterable[str]) -> None:
    """List the tests in the file, which is made if it is missing."""
    listed = read_project_settings(file).known_failures or ()
    data = file.read_bytes() if file.exists() else b""
    document = tomlkit.parse(data.decode("utf-8-sig").replace("\r\n", "\n"))
    spellings = (key for key in document if key.lower().replace("-", "_") == "known_failures")
    key = next(spellings, "known_failures")
    if not isinstance(document.get(key), list):
        document[key] = list(listed)
    entries = document[key]
    assert isinstance(entries, tomlkit.items.Array)
    entries.multiline(True).extend(test for test in tests if test not in listed)
    text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in data else "\n")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    mode = file.stat().st_mode & 0o777 if data else 0o666
    write_atomically(file.resolve(), mark + text.encode(), mode)
