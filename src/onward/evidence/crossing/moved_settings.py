"""The changes to a settings file that only follow a move, and so belong with the code."""

import posixpath
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from onward.evidence.crossing.mixed_files import SettingsFile
from onward.evidence.crossing.moves import Moves

_PATH = r"[\w.@-]+(?:/[\w.@-]+)*"
_TOKEN = re.compile(rf"{_PATH}|\s+|.")
_MOST_TOKENS = 20_000
# The settings that list the folders from which Python modules are imported.
_IMPORT_ROOTS = ("pythonpath", "mypy_path", "extraPaths", "src")


def following(moves: Moves, path: str, old: str, new: str) -> str:
    """Return the old text of a file, with those of its changes that say where files now are."""
    folder = posixpath.dirname(path)
    text = "".join(_with_new_paths(moves, folder, _TOKEN.findall(old), _TOKEN.findall(new)))
    before, after = SettingsFile(path, text), SettingsFile(path, new)
    for keys, value in after.named(_IMPORT_ROOTS):
        known = {*_folders(folder, before.get(keys)), _resolved(folder, ".")}
        added = _folders(folder, value) - known
        usual = (*known, _resolved(folder, "src"))
        if added and all(moves.is_new_root(each, usual) for each in added):
            before.put(keys, value)
    return new if before.table and before.table == after.table else before.text()


def _with_new_paths(moves: Moves, folder: str, old: list[str], new: list[str]) -> Iterator[str]:
    if len(old) + len(new) > _MOST_TOKENS:
        yield from old
        return
    for change, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        others = new[new_start:new_end] if change == "replace" else []
        for token in old[start:end]:
            place = _resolved(folder, token)
            moved = (each for each in others if moves.leads(place, _resolved(folder, each)))
            yield next(moved, token) if re.fullmatch(_PATH, token) else token


def _folders(folder: str, value: Any) -> set[str]:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value or "")
    words = re.findall(r"[^\s,:]+", text.replace("$MYPY_CONFIG_FILE_DIR", "."))
    return {_resolved(folder, word) for word in words}


def _resolved(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
