"""Files that only mean something in one checkout, and so never land.

A name alone never decides: `tests/fixtures/node_modules/` is work. A folder counts as installed
packages or as a cache only if the set-up or the checks made it, or if it has its tool's own mark.
"""

import os
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path, PurePosixPath

from onward.model.task import OWN_FOLDER
from onward.model.worktree import Worktree
from onward.system.files import typed_path

# By a folder's name: patterns for files that only its tool puts into it.
_MARKS = {
    "node_modules": (".package-lock.json", ".modules.yaml", ".yarn-*", ".bin", ".vite*", ".cache"),
    ".venv": ("pyvenv.cfg",),
    ".tox": ("CACHEDIR.TAG", "*/pyvenv.cfg"),
    ".nox": ("CACHEDIR.TAG", "*/pyvenv.cfg"),
    ".hypothesis": ("examples", "constants", "unicode_data"),
    ".pytest_cache": ("CACHEDIR.TAG",),
    ".mypy_cache": ("CACHEDIR.TAG",),
    ".ruff_cache": ("CACHEDIR.TAG",),
    OWN_FOLDER: ("*/result.json", "*/HANDOFF.md"),
}
# By a file's name: the bytes that it starts with.
_MAGIC = {".coverage": b"SQLite format 3", ".DS_Store": b"\0\0\0\1Bud1"}


class LocalFiles:
    def __init__(self, root: Path, generated: Collection[str]) -> None:
        """`generated` are the folders that the set-up or the checks are known to have made."""
        self._root, self._generated = root, generated
        self._belongs_to_a_tool = cache(self._look_at_folder)

    def is_made_by_a_tool(self, path: str, *, was_added: bool) -> bool:
        """Return whether the file is a cache, an installed package, or one of Onward's own.

        Packages that somebody has added to git are work, since some projects commit theirs.
        """
        *folders, name = path.split("/")
        for depth, folder in enumerate(folders, 1):
            is_exempt = folder in _MARKS and not (was_added and folder == "node_modules")
            if is_exempt and self._belongs_to_a_tool("/".join(folders[:depth])):
                return True
        if folders[-1:] == ["__pycache__"]:
            return ".pyc" in PurePosixPath(name).suffixes
        return name in _MAGIC and _starts_with(self._root / path, _MAGIC[name])

    def _look_at_folder(self, folder: str) -> bool:
        marks = _MARKS[folder.rpartition("/")[2]]
        return folder in self._generated or any(any((self._root / folder).glob(m)) for m in marks)


def tool_folders(ignored: Iterable[str]) -> set[str]:
    """Return the folders in a list of ignored paths that are named like a tool's."""
    folders = (entry.removesuffix("/") for entry in ignored if entry.endswith("/"))
    return {folder for folder in folders if folder.rpartition("/")[2] in _MARKS}


def link_target(root: Path, path: str) -> Path | None:
    """Return where a link leads if it is absolute or leaves the checkout. Else return None."""
    if not (root / path).is_symlink():
        return None
    written = (root / path).readlink()
    target = Path(os.path.normpath((root / path).parent / written))
    return target if written.is_absolute() or not target.is_relative_to(root) else None


def is_local_link(worktree: Worktree, path: str) -> bool:
    """Return whether it is a link to somewhere that only this machine has.

    One to a system's folder, such as /dev/null, means the same everywhere.
    """
    root = Path(worktree.path)
    target = link_target(root, path)
    if target is None:
        return False
    places = (worktree.main, root.parent, typed_path("~"), "/tmp")
    is_relative = not (root / path).readlink().is_absolute()
    return is_relative or any(typed_path(target).is_relative_to(place) for place in places)


def stands_in_for_its_namesake(worktree: Worktree, path: str) -> bool:
    """Return whether a link lends the worktree installed packages, or the main checkout's own copy.

    The main checkout has those too, so checks that follow such a link see nothing that it lacks.
    """
    target = link_target(Path(worktree.path), path)
    is_namesake = target is not None and target.resolve() == Path(worktree.main, path).resolve()
    return is_namesake or PurePosixPath(path).name in _MARKS


def _starts_with(file: Path, magic: bytes) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as opened:
        return opened.read(len(magic)) == magic
