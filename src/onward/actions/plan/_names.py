"""The names that a new plan and its tasks get."""

import re
from collections.abc import Callable
from itertools import count
from pathlib import Path

from onward.actions.plan._finding import in_project, plan_handle
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan import PlanFile
from onward.model.plan_history import Plan
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import MAX_NAME, is_valid_name
from onward.store.plans import created_plans, plan_by_id
from onward.store.registry import Registry
from onward.worktrees.creating import slug_for


def unlanded_plans(registry: Registry, folder: Path) -> list[Plan]:
    """Return the project's plans that have not landed, the oldest first."""
    near = in_project(created_plans(registry), folder)
    return [plan for each in near if not (plan := plan_by_id(registry, each.id)).has_landed]


def free_plan_name(registry: Registry, path: Path, folder: Path, given: str | None) -> str:
    """Return the name that was given, or else a free one that is made from the file's name."""
    taken = {plan.name.casefold(): plan for plan in unlanded_plans(registry, folder)}
    if given is None:
        stem = "-".join(re.findall(r"\w+", path.stem.lower()))[:MAX_NAME].rstrip("-") or "plan"
        return _first_free(stem, lambda name: name.casefold() in taken)
    if not is_valid_name(given) or slug_for(given) != given:
        raise OnwardError(
            ErrorKind.BAD_PLAN,
            f"{given[:100]!r} cannot be a plan's name, which is also part of a branch's name.",
            f"Use up to {MAX_NAME} letters, digits, '-' and '_'.",
        )
    if other := taken.get(given.casefold()):
        raise OnwardError(
            ErrorKind.PLAN_CONFLICT,
            f"There is a plan named {other.name} already, from {other.created.path}.",
            "",
            Remedy.retry("Choose another name", name=Placeholder("N")),
            Remedy.onward("See where that is", "plan status", plan_handle(registry, other)),
        )
    return given


def free_task_names(
    registry: Registry, plan_name: str, file: PlanFile, folder: Path, earlier: Plan | None = None
) -> dict[str, str]:
    """Return another name for each task whose own is taken, by a task or by another open plan.

    The tasks of an `earlier` reading keep the names that they were given then.
    """
    known = {t.name: earlier.task_name(t.name) for t in earlier.file.tasks} if earlier else {}
    reserved = {name.casefold() for name in known.values()}
    for plan in unlanded_plans(registry, folder):
        waiting = (task for task in plan.file.tasks if task.name not in plan.task_ids)
        if not plan.halt:
            reserved |= {plan.task_name(t.name).casefold() for t in waiting if not t.is_ticked}
    own = {task.name.casefold() for task in file.tasks}

    def is_taken(name: str) -> bool:
        return name.casefold() in reserved or registry.is_name_taken(name, folder)

    for task in file.tasks:
        if task.name not in known and not task.is_ticked and is_taken(task.name):
            stem = f"{plan_name[:20]}-{task.name}"[:MAX_NAME]
            known[task.name] = _first_free(stem, lambda n: n.casefold() in own or is_taken(n))
            reserved.add(known[task.name].casefold())
    return {name: given for name, given in known.items() if given != name}


def _first_free(stem: str, is_taken: Callable[[str], bool]) -> str:
    names = (stem if number == 1 else f"{stem[: MAX_NAME - 5]}-{number}" for number in count(1))
    return next(name for name in names if not is_taken(name))
