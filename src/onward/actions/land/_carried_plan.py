"""A task that lands a plan has the plan's branch as it once was, and that branch may move on."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.plan._finding import plan_handle
from onward.model.entries import LandingUndone
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import only
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import some
from onward.store.plans import landing_task_ids, plan_by_id
from onward.store.registry import Registry
from onward.tasks.transitions.lifecycle import configure
from onward.worktrees.checkouts import plan_has_moved
from onward.worktrees.reverting import lacks_revert


def require_nothing_undone(registry: Registry, task: Task, commit: str | None = None) -> None:
    """Refuse to land a plan's work that still has a task which was undone on the plan's branch.

    `commit` is what would land. By default that is the plan's branch as `plan land` last took it.
    """
    whole = task.lands_plan
    if not (whole and task.worktree) or landing_task_ids(registry, whole.id)[-1] != task.id:
        return  # a later part of the plan brings the revert
    plan, main = plan_by_id(registry, whole.id), Path(task.worktree.main)
    undone = [
        other.name
        for other in map(registry.task_by_id, plan.task_ids.values())
        for entry in only(other.history.own, LandingUndone)
        if entry.landing.base == whole.branch
        and lacks_revert(main, commit or whole.tip, entry.landing.commit, entry.commit)
    ]
    if undone:
        raise OnwardError(
            ErrorKind.NOT_DONE,
            f"The task {task.name} still has work that was undone on {whole.branch}: "
            f"{some(undone)}.",
            "Nothing was merged.",
            Remedy.onward(
                "Bring it up to date",
                "plan land",
                plan_handle(registry, plan),
                pr=task.history.pull is not None,
            ),
        )


def require_not_undone_singly(registry: Registry, task: Task, base: str) -> None:
    """Refuse to undo a plan's landing whose tasks were undone one by one.

    Its task would get their work back, and the next `plan land` would land that again.
    """
    if not (whole := task.lands_plan):
        return
    ids = plan_by_id(registry, whole.id).task_ids
    carried = (registry.task_by_id(ids[name]) for name in whole.tasks)
    if undone := [each.name for each in carried if each.history.undone]:
        raise OnwardError(
            ErrorKind.NOT_LANDED,
            f"{base} has none of the work of {task.name} any more, as you undid {some(undone)}.",
            "There is nothing to undo.",
            Remedy.onward("See the plan", "plan status", whole.id),
        )


def as_a_part_if_outdated(registry: Registry, task: Task) -> Task:
    """Return the task, which lands only a part of its plan if the plan's branch has moved on."""
    if not (task.lands_plan and task.lands_plan.is_complete and plan_has_moved(task)):
        return task
    part = replace(task.lands_plan, is_complete=False)
    stored = registry.task_by_id(task.id)  # the landing has changed its other fields
    return configure(registry, replace(stored, lands_plan=part))
