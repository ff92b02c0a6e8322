"""Submodules and other repositories inside a worktree."""

import os
from collections.abc import Iterator
from pathlib import Path

from onward.system.git import ask, commit_of, git, paths, repository_at
from onward.system.index import SUBMODULE, Index
from onward.system.trees import UNWANTED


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


def catch_up_submodules(root: Path) -> None:
    """Update the submodules that a merge has left at their old commits.

    Committing them as they are would undo what the merge brought.
    """
    for name in submodules(root):
        wanted, *earlier = (
            ask(root, "rev-parse", f"{at}:{name}") for at in ("", "HEAD", "ORIG_HEAD")
        )
        if wanted and commit_of(root / name, "HEAD") in set(earlier) - {wanted}:
            update = ("submodule", "update", "--checkout", "--recursive")
            git(root, "--literal-pathspecs", *update, "--", name)
