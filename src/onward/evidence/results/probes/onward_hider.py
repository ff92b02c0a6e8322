"""Hides the files that ONWARD_HIDDEN_FILES lists from this Python, and changes none of them.

Onward uses it to run a check without a package of a shared environment.
It runs in the project's own Python, which may be 3.7, and cannot import Onward.
"""

from __future__ import annotations

import os
import posix
import sys

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any


class Hider:
    """Its methods stand in for `stat` and `listdir`, with which Python finds every module."""

    def __init__(self, paths: list[str]) -> None:
        self._paths, self._names = set(paths), {os.path.basename(path) for path in paths}
        self._stat, self._listdir = os.stat, os.listdir

    def _hides(self, path: Any) -> bool:
        if isinstance(path, int):
            return False
        folder, name = os.path.split(os.fsdecode(path))
        return name in self._names and os.path.join(os.path.realpath(folder), name) in self._paths

    def stat(self, path: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None and self._hides(path):
            raise FileNotFoundError(2, os.strerror(2), path)
        return self._stat(path, **options)

    def listdir(self, path: Any = None) -> Any:
        names = self._listdir(path)
        if isinstance(path, int):
            return names
        folder = os.fsdecode(path or ".")
        return [name for name in names if not self._hides(os.path.join(folder, os.fsdecode(name)))]

    def install(self) -> None:
        for name in ("stat", "listdir"):
            original, ours = getattr(os, name), getattr(self, name)
            for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                if original in able:
                    able.add(ours)
            setattr(os, name, ours)
            setattr(posix, name, ours)
        sys.path_importer_cache.clear()


def start() -> None:
    with open(os.environ["ONWARD_HIDDEN_FILES"], "rb") as listed:
        Hider(os.fsdecode(listed.read()).split("\0")).install()
