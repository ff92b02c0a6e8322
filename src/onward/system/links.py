"""The `.git` file by which a linked worktree or a submodule finds its repository."""

import os
from contextlib import suppress
from pathlib import Path


def linked_git_dir(root: Path) -> Path | None:
    """Return the folder that the checkout's `.git` file names, whether or not it exists."""
    with suppress(OSError):
        if (root / ".git").is_file():
            line = os.fsdecode((root / ".git").read_bytes()).rstrip("\r\n")
            if line.startswith("gitdir: "):
                return Path(os.path.normpath(root / line.removeprefix("gitdir: ")))
    return None


def has_dead_link(root: Path) -> bool:
    git_dir = linked_git_dir(root)
    return git_dir is not None and not git_dir.exists()
