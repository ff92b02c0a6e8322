"""Continuing the pull request that a task had on its sender's machine."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._remove_worktree import require_worktree
from onward.actions.pull._task_pull import branch_of, is_all_merged, remote_tip
from onward.forges.tracker import Tracker
from onward.model.history import TaskState
from onward.model.issue import Pull
from onward.model.plan_history import BRANCH_PREFIX
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.model.worktree import PullLink
from onward.store.registry import Registry
from onward.system.git import ask, is_ancestor
from onward.tasks.transitions.landings import adopt_pull
from onward.worktrees.creating import PREFIX

# How the branches start that Onward makes for tasks and plans. A plan's gets a dash if there is a
# branch named `plan`.
_OWN_BRANCHES = (PREFIX, BRANCH_PREFIX, BRANCH_PREFIX.replace("/", "-"))


def continue_senders_pull(
    registry: Registry, tracker: Tracker, task: Task
) -> tuple[Task, Finding | None]:
    """Make the sender's pull request the task's own. Return the task, and a warning if it cannot.

    Only the number is taken from the parcel. Its branch and its commits come from the forge.
    """
    theirs, forge = task.history.senders_pull, tracker.forge
    if theirs is None or task.state is not TaskState.ACTIVE or not task.own_worktree:
        return task, None
    url = forge.url_of(theirs.number, is_pull=True)
    if theirs.url != url:
        return task, _left_alone(theirs.number, f"it is not in the repository at {tracker.remote}")
    pull = forge.pull(theirs.number)
    if not (pull.is_open or is_all_merged(task, tracker.remote, pull)):
        return task, None
    if pull.is_open and (reason := _why_not_push(tracker, task, pull)):
        return task, _left_alone(pull.number, reason)
    # With the task's base, so that the next push notices if the pull request has another.
    link = PullLink(pull.number, url, require_worktree(task, "land").base)
    branch = pull.branch if pull.is_open else task.pull_branch
    return adopt_pull(registry, replace(task, pull_branch=branch), link), None


def _why_not_push(tracker: Tracker, task: Task, pull: Pull) -> str | None:
    """Return why the task's work must not be pushed to the pull request's branch, if so."""
    worktree = require_worktree(task, "land")
    if pull.branch is None:
        return "its branch is in a fork"
    if pull.branch == branch_of(task):
        return None
    if task.issue and task.issue.branch:
        return f"its branch {pull.branch} is not the issue's"
    bases = (worktree.base, tracker.forge.project().default_branch)
    if pull.branch in bases or not pull.branch.startswith(_OWN_BRANCHES):
        return f"its branch {pull.branch} is not a task's or a plan's"
    root = Path(worktree.path)
    tip, base = (remote_tip(root, tracker.remote, each) for each in (pull.branch, pull.base))
    shared = tip and ask(root, "merge-base", tip, "HEAD")
    if not (shared and base) or is_ancestor(root, shared, base):
        return f"its branch {pull.branch} has none of this task's commits"
    return None


def _left_alone(number: int, reason: str) -> Finding:
    message = (
        f"The sender's pull request {number} cannot be continued here, as {reason}. "
        "If you open another, ask the sender to close theirs."
    )
    return Finding("senders_pull", message)
