"""A task with more work, after its base got the pushed work as a squash or a rebase.

Git cannot tell that the base has those commits. A merge would conflict with the newer work, and
would bring back whatever that has deleted. So the task's start moves to the last of them.
"""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._landed_change import Change, copy_on_base
from onward.actions.land._remove_worktree import require_worktree
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.git import commit_of, is_ancestor
from onward.tasks.transitions.lifecycle import update_worktree
from onward.worktrees.committing import uncommitted_work


def follow_squash(registry: Registry, task: Task, base: str) -> Task:
    """Return the task with its new start, if the ref `base` has a copy of its last push."""
    worktree, push = require_worktree(task, "land"), task.history.last_push
    root = Path(worktree.path)
    if not (push and worktree.in_use and root.is_dir()) or worktree.start == push.commit:
        return task
    if not commit_of(root, base) or is_ancestor(root, push.commit, base):
        return task
    if not (is_ancestor(root, push.commit, "HEAD") and has_work_beyond(task, push.commit)):
        return task
    copy = copy_on_base(registry.home, task, worktree, Change(push.onto, push.commit), base)
    return start_at(registry, task, push.commit, copy.after) if copy else task


def start_at(registry: Registry, task: Task, commit: str, squashed_as: str) -> Task:
    worktree = replace(require_worktree(task, "land"), start=commit, start_squashed_as=squashed_as)
    return update_worktree(registry, task, worktree)


def has_work_beyond(task: Task, commit: str) -> bool:
    """Return whether the task's worktree, or its plan's branch, has more than the commit."""
    worktree = require_worktree(task, "land")
    root = Path(worktree.path)
    if not (worktree.in_use and root.is_dir()):
        return False
    tips = ("HEAD", *([task.lands_plan.tip] if task.lands_plan else ()))
    if not all(is_ancestor(root, tip, commit) for tip in tips):
        return True
    return bool(uncommitted_work(task))
