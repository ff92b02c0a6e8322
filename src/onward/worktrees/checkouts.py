"""What git knows of a repository's checkouts and branches."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.system.git import (
    Repository,
    answer,
    ask,
    commit_of,
    current_branch,
    fields,
    git,
    require_repository,
)
from onward.system.links import linked_git_dir

_SHARED_BRANCH = (
    r"main|master|trunk|dev|develop|development|next|staging|stable|prod|production"
    r"|release|(?:releases?|stable|maintenance|support)[/-]v?\d[\w.-]*|v?\d+\.(?:\d+|x)(?:\.x)?"
)
# The file or folder by which git marks an operation that has stopped half way.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
}
# These marks are refs, which are files only in git's older format.
_OPERATION_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
# Names for a bare repository inside its project's folder.
_PART_NAMES = ("bare", "git", "repo")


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
    """Return the main checkout's root.

    A bare repository has none. There it is the caller's checkout if that is beside the repository,
    else the one that is on the default branch, else again the caller's.
    """
    root, own, common = repository
    if own == common:
        return root
    first, *linked = checkouts(root)
    if not _is_bare(common):
        return first.path if (first.path / ".git").exists() else root
    if root.parent in (common, common.parent):
        return root
    default = ask(root, f"--git-dir={common}", "symbolic-ref", "HEAD")
    found = (each.path for each in linked if f"refs/heads/{each.branch}" == default)
    return next(filter(Path.is_dir, found), root)


def project_name(main: Path) -> str:
    """Return the name of the main checkout's folder, or that of the bare repository behind it.

    So `shop/.bare`, `shop/.git` and `shop.git` are all `shop`, whatever their checkouts are called.
    """
    git_dir = linked_git_dir(main)
    if not (git_dir and git_dir.parent.name == "worktrees" and _is_bare(git_dir.parents[1])):
        return main.name
    bare = git_dir.parents[1]
    is_only_a_part = bare.name.startswith(".") or bare.name.removesuffix(".git") in _PART_NAMES
    return bare.parent.name if is_only_a_part else bare.name.removesuffix(".git")


@cache
def _is_bare(common_dir: Path) -> bool:
    files = (f"--file={common_dir / name}" for name in ("config.worktree", "config"))
    answers = (ask(Path("/"), "config", file, "--type=bool", "core.bare") for file in files)
    return next(filter(None, answers), None) == "true"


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


def plan_has_moved(task: Task) -> bool:
    """Return whether the plan's branch has moved since `plan land` last gave it to this task."""
    if not ((whole := task.lands_plan) and task.worktree and Path(task.worktree.main).is_dir()):
        return False
    return branch_tip(Path(task.worktree.main), whole.branch) not in (None, whole.tip)


def is_shared_branch(name: str | None) -> bool:
    """Return whether the name is that of a branch that work lands on, such as `develop`."""
    return bool(name and re.fullmatch(_SHARED_BRANCH, name))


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
    """Return the git command that has stopped half way in this checkout, if one has."""
    root, own, _ = repository
    for mark, name in (_OPERATIONS | _OPERATION_REFS).items():
        is_in_table = repository.has_reftable and mark in _OPERATION_REFS
        if _is_ref(root, mark) if is_in_table else (own / mark).exists():
            return name
    if (steps := own / "sequencer/todo").exists():  # between two commits of a series
        return "revert" if steps.read_bytes().startswith(b"revert") else "cherry-pick"
    return "bisect" if (own / "BISECT_LOG").exists() and not current_branch(root) else None


def _is_ref(root: Path, name: str) -> bool:
    """Return whether a ref has this very name. A branch or a tag of that name does not count."""
    words = ("-c", "core.warnAmbiguousRefs=false", "rev-parse", "--verify", "--symbolic-full-name")
    return ask(root, *words, name) == name


def in_progress_error(root: Path, operation: str, why: str) -> OnwardError:
    message = f"A {'`git am`' if operation == 'am' else operation} is in progress in {root}, {why}."
    ways = {"Finish it": "--continue", "Undo it": "--abort"}
    remedies = (
        Remedy.outside(does, "git", operation, word, folder=root)
        for does, word in ({"End it": "reset"} if operation == "bisect" else ways).items()
    )
    return OnwardError(ErrorKind.OPERATION_IN_PROGRESS, message, "", *remedies)


def require_shared_history(root: Path, work: str, base: str) -> None:
    """Refuse a shallow clone whose history stops before these two commits meet."""
    if require_repository(root, "a landing").is_shallow and not ask(root, "merge-base", work, base):
        raise OnwardError(
            ErrorKind.MISSING_BASE,
            "The repository is a shallow clone, and lacks the commits that join the task's work "
            "to its base.",
            "The base branch was not changed.",
            Remedy.outside("Fetch its whole history", "git", "fetch", "--unshallow", folder=root),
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
