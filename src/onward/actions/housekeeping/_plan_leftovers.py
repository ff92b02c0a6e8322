"""Which plans `gc` must leave alone, and what it can remove of the others."""

from collections.abc import Iterator
from pathlib import Path

from onward.actions.plan.overview import all_plans, is_in_place, is_open
from onward.model.housekeeping import Stored
from onward.model.plan_history import Plan
from onward.store.plans import plan_dir
from onward.store.registry import Registry
from onward.system.disk_usage import bytes_in, entries_in
from onward.system.git import is_ancestor
from onward.system.home import Home
from onward.worktrees.checkouts import branch_tip, checkouts


def tasks_of_unlanded_plans(registry: Registry) -> set[str]:
    """Return the ids of the tasks whose logs are the evidence for a plan that has yet to land."""
    plans = (each for each in all_plans(registry) if not _is_over(registry.home, each))
    return {task_id for plan in plans for task_id in plan.task_ids.values()}


def plan_leftovers(registry: Registry, cutoff: float) -> Iterator[Stored]:
    """Yield the logs, caches and merged branches of plans that were over by `cutoff`."""
    home, plans = registry.home, all_plans(registry)
    for plan in (each for each in plans if each.entries[-1].at <= cutoff and _is_over(home, each)):
        yield from _files(home, plan)
        if _is_merged(plan) and not _is_in_use(registry, plan, plans):
            yield Stored("ref", f"refs/heads/{plan.branch}", plan.branch, None, plan.created.main)


def _files(home: Home, plan: Plan) -> Iterator[Stored]:
    for path in entries_in(plan_dir(home, plan.id)):
        if path.suffix == ".log":
            yield Stored("logs", str(path), plan.branch, bytes_in(path))
        elif path.suffix != ".lock":
            yield Stored("cache", str(path), plan.branch, bytes_in(path))


def _is_merged(plan: Plan) -> bool:
    """Return whether the base has every commit of the plan's branch. After a squash, it has not."""
    if not (plan.has_landed and plan.landing and is_in_place(plan)):
        return False
    main = Path(plan.created.main)
    tip, base = branch_tip(main, plan.branch), branch_tip(main, plan.landing.base)
    return bool(
        tip and base and all(is_ancestor(main, tip, each) for each in (plan.landing.commit, base))
    )


def _is_in_use(registry: Registry, plan: Plan, plans: list[Plan]) -> bool:
    """Return whether a checkout, an open task or another plan has the branch, or builds on it."""
    main = plan.created.main
    others = [each for each in plans if each.created.main == main and not each.has_landed]
    worktrees = [task.worktree for task in registry.tasks() if task.is_open and task.worktree]
    return plan.branch in {
        *(each.branch for each in checkouts(Path(main))),
        *(name for each in others for name in (each.branch, each.created.base)),
        *(each.base for each in worktrees if each.main == main),
    }


def _is_over(home: Home, plan: Plan) -> bool:
    """Return whether the plan has landed or was given up. A repository may only have moved."""
    return (plan.has_landed or is_in_place(plan)) and not is_open(home, plan)
