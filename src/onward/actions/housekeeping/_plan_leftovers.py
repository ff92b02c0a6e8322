"""Which plans `gc` must leave alone, and what it can remove of the others."""

from collections.abc import Iterator

from onward.actions.plan.overview import all_plans, is_in_place, is_open
from onward.model.housekeeping import Stored
from onward.model.plan_history import Plan
from onward.store.plans import driver_lock, plan_dir
from onward.store.registry import Registry
from onward.system.disk_usage import bytes_in, entries_in
from onward.system.home import Home


def tasks_of_unlanded_plans(registry: Registry) -> set[str]:
    """Return the ids of the tasks whose logs are the evidence for a plan that has yet to land."""
    plans = (each for each in all_plans(registry) if not _is_over(registry.home, each))
    return {task_id for plan in plans for task_id in plan.task_ids.values()}


def plan_leftovers(registry: Registry, cutoff: float) -> Iterator[Stored]:
    """Yield the logs and caches of the plans that have been over since `cutoff`."""
    home = registry.home
    for plan in all_plans(registry):
        if plan.entries[-1].at <= cutoff and _is_over(home, plan):
            for path in entries_in(plan_dir(home, plan.id)):
                if path != driver_lock(home, plan.id):
                    kind = "logs" if path.suffix == ".log" else "cache"
                    yield Stored(kind, str(path), plan.branch, bytes_in(path))


def _is_over(home: Home, plan: Plan) -> bool:
    """Return whether the plan has landed or was given up. A repository may only have moved."""
    return (plan.has_landed or is_in_place(plan)) and not is_open(home, plan)
