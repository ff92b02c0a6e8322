"""Keeping the home folder's name out of a handoff that will be committed."""

import re
from pathlib import Path


def without_home(text: str, home: Path | None) -> str:
    """Return the text with the home folder written as `~`, also where a link leads to it.

    Claude Code names a project's folder after its path, as in `-home-ada-app`. That becomes
    `*-app`, which a shell still expands.
    """
    if home is None or home == home.parent:
        return text
    homes = (home.resolve(), home)
    names = "|".join(re.escape(str(each)) for each in homes)
    text = re.sub(rf"(?:file://|(?<![\w.~]))(?:{names})(?![\w-]|\.\w)", "~", text, flags=re.ASCII)
    return re.sub(rf"(?<=/)(?:{'|'.join(map(_dashed, homes))})(?![A-Za-z0-9])", "*", text)


def with_home(path: str) -> str:
    """Return the path that `without_home` has shortened, for the current user's home folder."""
    if not path.startswith("~/"):
        return path
    home = Path.home()
    return str(home) + re.sub(r"(?<=/)\*(?=[-/])", _dashed(home.resolve()), path[1:], count=1)


def _dashed(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))
