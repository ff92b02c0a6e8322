"""Recording what happens when a task's work is landed."""

from msgspec.structs import replace

from onward.model.entries import ConflictFound, LandingTried, LandingUndone, PullOpened, Reopened
from onward.model.errors import Problem
from onward.model.history import TaskState
from onward.model.plan_history import PlanPartLanded
from onward.model.task import Task
from onward.model.worktree import Landing, PullLink, Worktree
from onward.store.plans import plan_by_id
from onward.store.registry import Registry
from onward.tasks.transitions._change import change
from onward.tasks.transitions.plans import (
    record_part_landing,
    record_plan_landing,
    record_plan_undo,
)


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
    """Record a landing, and also its plan's if the task carries a plan's work."""
    with registry.transaction():
        if task.lands_plan and task.lands_plan.is_complete:
            record_plan_landing(registry, plan_by_id(registry, task.lands_plan.id), landing)
        elif whole := task.lands_plan:
            record_part_landing(registry, whole.id, PlanPartLanded(landing, task.id, whole.tasks))
        return change(registry, task, LandingTried(landing.base, landing, moved_base=moved_base))


def record_pull(registry: Registry, task: Task, pull: PullLink) -> Task:
    """Record the task's pull request, unless its history has it already."""
    return task if task.history.pull == pull else change(registry, task, PullOpened(pull))


def adopt_pull(registry: Registry, draft: Task, pull: PullLink) -> Task:
    """Record a sender's pull request as the task's own, with the draft's `pull_branch`."""
    return change(registry, draft, PullOpened(pull), pull_branch=draft.pull_branch)


def record_undo(registry: Registry, task: Task, undone: LandingUndone, worktree: Worktree) -> Task:
    """Record that a landing was taken back, and reopen the task. `worktree` has its work kept."""
    reopened = [Reopened()] if task.state is TaskState.CLOSED else []
    with registry.transaction():
        if link := task.lands_plan:
            record_plan_undo(registry, plan_by_id(registry, link.id), undone.commit, task.id)
        return change(registry, task, undone, *reopened, worktree=worktree)


def record_failed_landing(registry: Registry, task: Task, base: str, problem: Problem) -> Task:
    return change(registry, task, LandingTried(base, problem=problem.encodable()))
