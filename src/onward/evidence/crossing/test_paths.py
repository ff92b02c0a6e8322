"""The `test_paths` setting, with which a project corrects the guess of which files are tests."""

import posixpath
import re
from collections.abc import Iterable

_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def correction(patterns: Iterable[str], settings_dir: str, path: str) -> bool | None:
    """Return whether the patterns call a path a test, or None if none of them matches it.

    They are read as in `.gitignore`: the last match decides, and `!` means "not a test".
    """
    for pattern in reversed(list(patterns)):
        if re.match(_expression(pattern.removeprefix("!"), settings_dir), path, re.S):
            return not pattern.startswith("!")
    return None


def _expression(pattern: str, folder: str) -> str:
    pattern = pattern.strip().rstrip("/")
    anchored = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"
    whole = posixpath.normpath(posixpath.join(folder, anchored))
    parts = re.split(r"(\*\*/|\*\*|\*|\?|\[!?\w[\w-]*\])", whole)
    return "".join(map(_part, parts)) + r"(/|\Z)"


def _part(text: str) -> str:
    if re.fullmatch(r"\[!?\w[\w-]*\]", text):
        ranges = re.findall(r"(\w)(?:-(\w))?", text)
        listed = "".join(f"{low}-{high}" if low < high else low for low, high in ranges)
        return f"(?:[{'^' * ('!' in text)}{listed}]|{re.escape(text)})"
    return _WILDCARDS.get(text) or re.escape(text)
