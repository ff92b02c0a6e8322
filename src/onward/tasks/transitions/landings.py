"""Recording what happens when a task's work is landed."""

from msgspec.structs import replace

from onward.model.entries import ConflictFound, LandingTried, LandingUndone, Reopened
from onward.model.errors import Problem
from onward.model.history import TaskState
from onward.model.task import Task
from onward.model.worktree import Landing, Worktree
from onward.store.registry import Registry
from onward.tasks.transitions._change import change


def note_merge(registry: Registry, task: Task, base_tree: str) -> Task:
    """Record that the base was merged in. From now on, the work is what differs from it."""
    return change(registry, task, tracked=replace(task.tracked, base_tree=base_tree))


def record_conflict(registry: Registry, task: Task, conflict: ConflictFound) -> Task:
    """Record a conflict, and clear the base tree.

    The merge is half done, so the run that resolves it is compared with its own start.
    """
    return change(registry, task, conflict, tracked=replace(task.tracked, base_tree=None))


def record_landing(
    registry: Registry, task: Task, landing: Landing, *, moved_base: bool = False
) -> Task:
    return change(registry, task, LandingTried(landing.base, landing, moved_base=moved_base))


def record_undo(registry: Registry, task: Task, undone: LandingUndone, worktree: Worktree) -> Task:
    """Record that a landing was taken back, and reopen the task. `worktree` has its work kept."""
    reopened = [Reopened()] if task.state is TaskState.CLOSED else []
    return change(registry, task, undone, *reopened, worktree=worktree)


def record_failed_landing(registry: Registry, task: Task, base: str, problem: Problem) -> Task:
    return change(registry, task, LandingTried(base, problem=problem.encodable()))
