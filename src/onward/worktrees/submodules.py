"""Submodules and other repositories inside a worktree."""

import os
from collections.abc import Iterator
from pathlib import Path

from onward.system.git import ask, git, paths, repository_at
from onward.system.git_rules import UNWANTED
from onward.system.index import SUBMODULE, Index


def submodules(root: Path) -> list[str]:
    """Return the paths of the submodules that are checked out."""
    entries = Index(root).entries()
    names = (os.fsdecode(path) for path, entry in entries.items() if entry.mode == SUBMODULE)
    return [name for name in names if repository_at(root / name)]


def repositories_inside(root: Path) -> Iterator[Path]:
    excluded = (f"--exclude={pattern}" for pattern in UNWANTED)
    others = paths(root, "ls-files", "-z", "--others", *excluded)  # the ignored ones too
    nested = (name for name in others if name.endswith("/") and repository_at(root / name))
    for name in (*submodules(root), *nested):
        yield root / name
        yield from repositories_inside(root / name)


def has_changes(root: Path) -> bool:
    """Return whether the checkout has uncommitted work. Caches that checks leave are not work."""
    flags = ("--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
    if git(root, "status", *flags) or Index(root).untracked(UNWANTED):
        return True
    return any(has_changes(root / name) for name in submodules(root))


def has_work_of_its_own(root: Path) -> bool:
    """Return whether the repository has changes, or commits that no remote is known to have."""
    local = ("--branches", "--glob=refs/stash*", "HEAD")
    return bool(ask(root, "rev-list", "-1", *local, "--not", "--remotes")) or has_changes(root)
