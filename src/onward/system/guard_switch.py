"""The file that says that the guard is off for a repository.

The hook reads it at every turn, so this starts no git and imports nothing that is slow to load.
"""

import os

_MARKERS = "guard-off"


def is_guard_off(state: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Return whether a person has turned the guard off for the folder's repository."""
    return os.path.isdir(os.path.join(state, _MARKERS)) and os.path.exists(marker(state, folder))


def marker(state: str | os.PathLike[str], folder: str | os.PathLike[str]) -> str:
    """Return the marker's path. All worktrees of a repository share one."""
    import hashlib

    place = os.path.realpath(folder)
    name = hashlib.sha256(os.fsencode(_common_git_dir(place) or place)).hexdigest()[:32]
    return os.path.join(state, _MARKERS, name)


def _common_git_dir(folder: str) -> str | None:
    while not os.path.exists(git_dir := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    if os.path.isfile(git_dir):  # a linked worktree, or a submodule
        git_dir = os.path.join(folder, _path_in(git_dir).removeprefix("gitdir: "))
    return os.path.realpath(os.path.join(git_dir, _path_in(os.path.join(git_dir, "commondir"))))


def _path_in(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return os.fsdecode(opened.readline(4096).rstrip(b"\r\n"))
    except OSError:
        return ""
