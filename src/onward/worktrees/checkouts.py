"""What git knows of a repository's checkouts and branches."""

import os
from pathlib import Path
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.system.git import Repository, answer, ask, commit_of, fields, git

# The file or folder by which git marks an operation that has stopped half way.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Checkout(NamedTuple):
    path: Path
    branch: str  # empty if HEAD is detached
    is_locked: bool


def checkouts(folder: Path) -> list[Checkout]:
    """Return the repository's checkouts, the main one first. Some may be gone from the disk."""
    listed = os.fsdecode(git(folder, "worktree", "list", "--porcelain")).strip().split("\n\n")
    rows = [dict(line.partition(" ")[::2] for line in text.split("\n")) for text in listed]
    return [
        Checkout(
            Path(row["worktree"]), row.get("branch", "")[len("refs/heads/") :], "locked" in row
        )
        for row in rows
    ]


def main_checkout(repository: Repository) -> Path:
    """Return the main checkout's root. A bare repository has none, so it gives the caller's."""
    if repository.git_dir == repository.common_dir:
        return repository.root
    first = checkouts(repository.root)[0].path
    return first if (first / ".git").exists() else repository.root


def branch_tip(folder: Path, branch: str) -> str | None:
    return commit_of(folder, f"refs/heads/{branch}")


def branches(folder: Path) -> list[str]:
    return answer(folder, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()


def is_branch_name(folder: Path, name: str) -> bool:
    """Return whether the name is valid for a branch.

    Git's own test also passes `@{-1}`, and prints the branch that it means, so the two are
    compared.
    """
    return "\0" not in name and ask(folder, "check-ref-format", "--branch", name) == name


def remote_for(folder: Path, branch: str | None) -> str | None:
    remotes = answer(folder, "remote").split()
    wanted = (
        ask(folder, "config", "remote.pushDefault"),
        ask(folder, "config", f"branch.{branch}.remote"),
        "origin",
        *remotes[: len(remotes) == 1],
    )
    return next((name for name in wanted if name in remotes), None)


def uncommitted(root: Path) -> list[str]:
    flags = ("--porcelain", "-z", "--untracked-files=all", "--no-renames")
    return [os.fsdecode(row[3:]) for row in fields(git(root, "status", *flags))]


def operation_in_progress(repository: Repository) -> str | None:
    marks = (name for mark, name in _OPERATIONS.items() if (repository.git_dir / mark).exists())
    return next(marks, None)


def in_progress_error(root: Path, operation: str, why: str) -> OnwardError:
    message = f"A {operation} is in progress in {root}, {why}."
    return OnwardError(
        ErrorKind.OPERATION_IN_PROGRESS,
        message,
        "",
        Remedy.outside("Finish it", "git", operation, "--continue", folder=root),
        Remedy.outside("Undo it", "git", operation, "--abort", folder=root),
    )


def rebase_remedy(root: Path, onto: str, since: str) -> Remedy:
    """Return the remedy that moves the commits after `since` onto a rewritten branch."""
    rebase = ("git", "rebase", "--autostash", "--onto", onto, since[:12])
    return Remedy.outside("Move the task's own commits onto it", *rebase, folder=root)


def hooks_folder(root: Path) -> str | None:
    """Return the folder of git's hooks, relative to the root, if it is inside the working tree.

    For Husky's `_` folder this is its parent, which has the scripts that those hooks call.
    """
    named = git(root, "rev-parse", "--git-path", "hooks", hooks=True).removesuffix(b"\n")
    folder = Path(os.path.normpath(root / os.fsdecode(named)))
    if not folder.is_relative_to(root) or folder.is_relative_to(root / ".git"):
        return None
    return str((folder.parent if folder.name == "_" else folder).relative_to(root))


def is_within(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")
