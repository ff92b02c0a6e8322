"""Recording what happens when a task's work is landed."""

from msgspec.structs import replace

from onward.model.entries import ConflictFound, LandingTried
from onward.model.errors import Problem
from onward.model.task import Task
from onward.model.worktree import Landing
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


def record_landing(registry: Registry, task: Task, landing: Landing) -> Task:
    return change(registry, task, LandingTried(landing.base, landing))


def record_failed_landing(registry: Registry, task: Task, base: str, problem: Problem) -> Task:
    return change(registry, task, LandingTried(base, problem=problem.encodable()))
