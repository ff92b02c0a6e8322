"""Running git without disturbing the repository or being disturbed by its settings."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from onward.model.errors import OnwardError

_FLAGS = (
    "--no-optional-locks",
    *("-c", "core.hooksPath=/dev/null"),  # writing even a copy of the index runs a hook
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.splitIndex=false"),  # it would add files to .git
    *("-c", "core.safecrlf=false"),
)
# Set for git's hooks, from which Onward may be called. They would point git elsewhere.
REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)


class GitError(OnwardError):
    def __init__(self, message: str) -> None:
        super().__init__("git", f"git failed: {message}", "Run `git status` in the folder.")


class Repository(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path


def git(
    folder: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> bytes:
    inherited = {
        name: text for name, text in os.environ.items() if name not in REPOSITORY_VARIABLES
    }
    try:
        done = subprocess.run(
            ["git", *_FLAGS, *arguments],
            cwd=folder,
            env=inherited | dict(env or {}),
            input=stdin,
            capture_output=True,
        )
    except OSError as error:
        raise GitError(str(error)) from error
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def ask(folder: Path, *arguments: str) -> str | None:
    """Git's answer, or None where it has none: no repository, no such commit."""
    try:
        return git(folder, *arguments).decode(errors="replace").rstrip("\n")
    except GitError:
        return None


def find_repository(folder: Path) -> Repository | None:
    asked = ("--show-toplevel", "--git-dir", "--git-common-dir")
    paths = (ask(folder, "rev-parse", "--path-format=absolute", *asked) or "").split("\n")
    return Repository(*map(Path, paths)) if len(paths) == len(asked) else None


def current_branch(folder: Path) -> str | None:
    return ask(folder, "branch", "--show-current") or None
