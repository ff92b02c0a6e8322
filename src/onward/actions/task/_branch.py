"""Keeping a task with no worktree on its branch, in a checkout that the user also works in."""

from pathlib import Path

from msgspec.structs import replace

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.system.git import ask, current_branch, find_repository
from onward.worktrees.checkouts import branch_tip


def require_same_branch(task: Task) -> None:
    """Refuse a task whose folder has changed branch since its agent last worked there.

    The branch is noted as each run ends, so one that the agent switched to is the task's.
    """
    folder = Path(task.folder)
    if task.worktree or not task.sessions or (branch := current_branch(folder)) == task.branch:
        return
    if task.branch is None and not _has_left_a_detached_head(folder):
        return  # the folder has become a repository
    if branch is None and find_repository(folder) is None:
        return
    remedies = [Remedy.retry("Make this the task's branch", this_branch=True)]
    if task.branch is None or branch_tip(folder, task.branch):
        back = (task.branch,) if task.branch else ("--detach", "@{-1}")
        remedies.insert(0, Remedy.outside("Go back", "git", "switch", *back, folder=folder))
    raise OnwardError(
        ErrorKind.WRONG_BRANCH,
        f"The task {task.name} was on {task.branch or 'no branch'}, "
        f"and {folder} is now on {branch or 'no branch'}.",
        "",
        *remedies,
    )


def on_current_branch(task: Task) -> Task:
    """Return a draft in which the branch that the task's folder is on now is the task's."""
    return replace(task, branch=current_branch(Path(task.folder)))


def _has_left_a_detached_head(folder: Path) -> bool:
    return ask(folder, "rev-parse", "--symbolic-full-name", "@{-1}") == ""
