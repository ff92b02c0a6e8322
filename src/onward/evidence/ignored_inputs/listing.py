"""Listing what git ignores in a folder: loose files, and the folders of installed packages."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onward.model.task import OWN_FOLDER
from onward.system.git_rules import UNWANTED
from onward.system.trees import Trees
from onward.system.untracked import list_ignored
from onward.worktrees.ignored import outermost

CODE = re.compile(r"\.(py|pth|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|swift|vue|sh)$")
# Only code at their top counts. So it does in any folder that has a CACHEDIR.TAG.
_CACHES = re.compile(r"__pycache__|\.(\w+_cache|hypothesis|gradle|turbo|nyc_output)|.*\.egg-info")
_NEVER_INPUT = re.compile(r"\.coverage(\..*)?|\.DS_Store|\.eslintcache|.*\.tsbuildinfo|\.pnp\..*")
_UNCHECKED_BYTECODE = b"\1\0\0\0"  # the flags in the header of a .pyc file, from PEP 552
# Packages of other managers, which are not examined: the folder's name, and a file that marks it.
_OTHER_PACKAGES = {
    "vendor": ("autoload.php", "modules.txt", "bundle"),
    "Pods": ("Manifest.lock",),
    ".yarn": ("install-state.gz",),
    ".dart_tool": ("package_config.json",),
    ".terraform": ("providers",),
}


class Listing:
    """What is ignored at one moment. It does not look inside the folders of packages."""

    def __init__(self, trees: Trees, state: Path) -> None:
        self.files: dict[str, os.stat_result] = {}  # by their paths from the root
        self.node_folders: list[Path] = []
        self.python_prefixes: list[Path] = []
        self._root, self._state = f"{trees.root}/".replace("//", "/"), str(state)
        unwanted = (pattern.rstrip("/") for pattern in UNWANTED)
        self.entries = list_ignored(trees.root, unwanted, trees.env())
        for name in outermost(self.entries):
            self._add(self._root + name.rstrip("/"))

    def _add(self, path: str, *, only_code: bool = False) -> None:
        name, place = path.rpartition("/")[2], Path(path)
        with suppress(OSError):  # it has just been removed, or is not ours to read
            if not place.is_dir() or (place.is_symlink() and not _has_packages(place)):
                if _is_code(place) if only_code else not _NEVER_INPUT.fullmatch(name):
                    self.files[path.removeprefix(self._root)] = os.lstat(path)
            elif name == "node_modules":
                self.node_folders.append(place)
            elif is_python_prefix(place):
                self.python_prefixes.append(place)
            elif not self._is_passed_over(place):
                self._add_inside(place, only_code=only_code or name == OWN_FOLDER)

    def _add_inside(self, folder: Path, *, only_code: bool) -> None:
        is_tagged = (folder / "CACHEDIR.TAG").exists() and folder.name not in (".tox", ".nox")
        is_cache = is_tagged or bool(_CACHES.fullmatch(folder.name))
        with os.scandir(folder) as entries:
            for entry in entries:
                if not (is_cache and entry.is_dir()):
                    self._add(entry.path, only_code=only_code or is_cache)

    def _is_passed_over(self, folder: Path) -> bool:
        """Return whether it is git's or Onward's own, another worktree, or other packages."""
        marks = (folder / mark for mark in _OTHER_PACKAGES.get(folder.name, ()))
        is_own = folder.name == ".git" or str(folder) == self._state
        return is_own or (folder / ".git").is_file() or any(mark.exists() for mark in marks)


def _is_code(file: Path) -> bool:
    """Return whether it is a source file, or bytecode that Python runs whatever its source says."""
    if file.suffix != ".pyc" or not file.is_file():
        return bool(CODE.search(file.name))
    with file.open("rb") as opened:
        return opened.read(8)[4:] == _UNCHECKED_BYTECODE


def is_python_prefix(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def _has_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or is_python_prefix(folder)


def files_in(folder: str, skipped: frozenset[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each file and link below the folder. It reads none, and makes one call for each."""
    folders = [folder]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield entry.path, entry.stat(follow_symlinks=False)
                elif entry.name not in skipped:
                    folders.append(entry.path)
