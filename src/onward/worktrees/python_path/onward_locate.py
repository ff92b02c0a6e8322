"""Prints where this Python finds the modules that standard input names. It imports none of them.

Onward runs this file with a check's own Python, which may be 3.7. For each module, the last line
of JSON has its file, and the folder that the file was copied from if pip installed it from one.
"""

from __future__ import annotations

import glob
import json
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit


def _copied_files() -> dict[str, str]:
    """Return the files of packages that were installed from a folder, each with that folder."""
    copied = {}
    for packages in sys.path:
        for file in glob.glob(glob.escape(packages) + "/*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, KeyError), open(file, "rb") as text:
                origin = json.load(text)
                if not origin["dir_info"].get("editable"):
                    folder = unquote(urlsplit(origin["url"]).path)
                    with open(os.path.dirname(file) + "/RECORD", encoding="utf-8") as record:
                        names = [line.partition(",")[0] for line in record]
                    copied.update({os.path.join(packages, name): folder for name in names})
    return copied


def _file_of(name: str) -> str | None:
    """Return the module's file, looking inside namespace packages, which have none."""
    with suppress(Exception):
        parts = name.split(".")
        for depth in range(1, len(parts) + 1):
            spec = find_spec(".".join(parts[:depth]))
            if spec is None or spec.has_location or not spec.submodule_search_locations:
                return spec.origin if spec and spec.has_location else None
    return None


def _finders_names() -> list[str]:
    """Return the names of setuptools' editable packages, which may differ from their folders'."""
    finders = (module for name, module in sys.modules.items() if name.startswith("__editable__"))
    return [name for module in finders for name in getattr(module, "MAPPING", ())]


if __name__ == "__main__":
    # Python has put this file's folder first. The check has the given folders there instead.
    sys.path[: int(sys.path[0] == os.path.dirname(os.path.realpath(__file__)))] = sys.argv[1:]
    files = {name: _file_of(name) for name in (*json.load(sys.stdin), *_finders_names())}
    sources = _copied_files()
    found = [(name, file, sources.get(file)) for name, file in files.items() if file]
    print("\n" + json.dumps(found))
