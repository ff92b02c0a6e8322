"""Explaining a name that was given as a task's, but belongs to a plan."""

from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan_history import Plan
from onward.model.remedies import Remedy
from onward.store.plans import created_plans, plan_by_id
from onward.store.registry import Registry


def known_only_to_a_plan(registry: Registry, name: str) -> OnwardError | None:
    """Return the error for the name of a plan, or of a plan's task that has not started."""
    created, wanted = created_plans(registry), name.casefold()
    for plan in (plan_by_id(registry, each.id) for each in reversed(created)):
        if message := _what_it_is(plan, wanted):
            is_unique = sum(each.name.casefold() == plan.name.casefold() for each in created) == 1
            show = Remedy.onward(
                "Show the plan", "plan status", plan.name if is_unique else plan.id
            )
            return OnwardError(ErrorKind.UNKNOWN_TASK, message, "", show)
    return None


def _what_it_is(plan: Plan, wanted: str) -> str | None:
    if wanted in (plan.name.casefold(), plan.branch.casefold(), plan.id):
        return f"{plan.name} is a plan, not a task. The `onward plan` commands act on it."
    unstarted = (each.name for each in plan.file.tasks if each.name not in plan.task_ids)
    for name in () if plan.has_landed else map(plan.task_name, unstarted):
        if name.casefold() == wanted:
            return f"The plan {plan.name} has not started its task {name}."
    return None
