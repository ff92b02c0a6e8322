"""The `test_paths` setting, with which a project corrects the guess of which files are tests."""

import posixpath
import re
from collections.abc import Iterable

_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class TestPaths:
    """Patterns that are read as in a `.gitignore` in `folder`. `!` means "not a test"."""

    def __init__(self, patterns: Iterable[str], folder: str) -> None:
        self._patterns = [
            (re.compile(_expression(each.removeprefix("!"), folder), re.S), each[:1] != "!")
            for each in patterns
        ]

    def judge(self, path: str) -> bool | None:
        """Return what the last pattern that matches the path says, or None if none matches."""
        return next((says for each, says in reversed(self._patterns) if each.match(path)), None)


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
