"""The files that git ignores, and which of them are worth saving."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onward.model.worktree import Worktree
from onward.system.files import digest
from onward.system.git_rules import UNWANTED
from onward.system.untracked import list_ignored
from onward.worktrees.submodules import repositories_inside


class Ignored(NamedTuple):
    to_save: list[str]
    to_drop: list[str]


def ignored_in(root: Path) -> list[str]:
    """List the ignored paths, with caches and installed packages. A folder's ends in a slash."""
    return list_ignored(root, UNWANTED)


def sort_ignored(worktree: Worktree) -> Ignored:
    """Sort the files that git would not keep into those to save and those to drop.

    Only caches and installed packages are dropped.
    """
    root = Path(worktree.path)
    changed = [
        name
        for name, was in worktree.copied.items()
        if (root / name).is_file() and digest(root / name) != was
    ]

    listed = [
        os.path.normpath(inner.relative_to(root) / name) + "/" * name.endswith("/")
        for inner in (root, *repositories_inside(root))
        for name in ignored_in(inner)
    ]
    sorted_out = Ignored(changed, [])
    for entry in outermost(listed):
        if is_rebuilt(entry):
            sorted_out.to_drop.append(entry)
        else:
            files = _files_within(root, entry)
            sorted_out.to_save.extend(name for name in files if name not in worktree.copied)
    return sorted_out


def outermost(entries: list[str]) -> Iterator[str]:
    """Yield the entries that are not inside another entry.

    Git lists a folder that has only ignored files, and then lists those files too.
    """
    folder = None
    for entry in sorted(entries):
        if not (folder and entry.startswith(folder)):
            folder = entry if entry.endswith("/") else None
            yield entry


def is_rebuilt(path: str) -> bool:
    return any(name.rstrip("/") in path.split("/") for name in UNWANTED if name != ".onward")


def _files_within(root: Path, entry: str) -> Iterator[str]:
    for path in (root / entry).rglob("*") if entry.endswith("/") else [root / entry]:
        name = str(path.relative_to(root))
        if (path.is_symlink() or path.is_file()) and not is_rebuilt(name):
            yield name
