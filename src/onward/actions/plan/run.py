"""`plan run`: read a plan's file, store the plan, and start its driver."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.plan._branch import choose_branch, create_branch
from onward.actions.plan._finding import plan_handle
from onward.actions.plan._launch import ensure_driver
from onward.actions.plan._names import free_plan_name, free_task_names, unlanded_plans
from onward.actions.plan._task_settings import as_flags, from_flags, read_options, vet_tasks
from onward.actions.plan.resume import reread_and_resume
from onward.actions.plan.status import report_on_plan
from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import usable_folder
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan import PlanChoices, PlanReport, PlanState
from onward.model.plan_history import Plan, PlanCreated, PlanRead
from onward.model.remedies import Remedy
from onward.plans.observing import observe_plan
from onward.plans.reading import read_plan
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import require_repository
from onward.system.home import Home
from onward.tasks.transitions.plans import create_plan


def run_plan(
    home: Home, file: Path, whole: PlanChoices, choices: Choices, *, keep_parallel: bool = False
) -> PlanReport:
    """Start a plan and return at once. If this file's plan is open, that one is resumed.

    With `keep_parallel`, a resumed plan runs as many tasks at a time as it did before.
    """
    folder, path = usable_folder(choices.folder or Path.cwd()), typed_path(file)
    with Registry(home) as registry, registry.admission():
        if plan := _open_plan_of(registry, path, folder, whole.name):
            _require_same_base(registry, plan, choices.base)
            flags = plan.reading.flags | as_flags(registry, choices)
            whole = replace(whole, parallel=plan.choices.parallel) if keep_parallel else whole
            reread_and_resume(registry, plan, _merged_choices(plan.choices, whole), flags)
        else:
            plan = _create(registry, path, folder, whole, choices)
            ensure_driver(home, plan.id)
        return report_on_plan(registry, plan.id)


def _create(
    registry: Registry, path: Path, folder: Path, whole: PlanChoices, choices: Choices
) -> Plan:
    """Store a new plan and make its branch. Nothing is stored until all is vetted."""
    file, root = read_plan(path), require_repository(folder, "a plan").root
    name = free_plan_name(registry, path, folder, whole.name)
    flags = as_flags(registry, choices)
    options = read_options(registry, folder, from_flags(flags), path, file)
    reading = PlanRead(file, free_task_names(registry, name, file, folder), flags, options)
    vet_tasks(registry, folder, reading, (task for task in file.tasks if not task.is_ticked))
    new = choose_branch(folder, name, choices.base or options.base)
    created = PlanCreated(
        name=name,
        path=str(path),
        folder=str(folder),
        main=str(new.main),
        base=new.base,
        start=new.start,
        branch=new.branch,
        choices=whole,
        path_in_repository=str(path.relative_to(root)) if path.is_relative_to(root) else None,
    )
    plan = create_plan(registry, created, reading)
    create_branch(new.main, new.branch, new.start)
    return plan


def _open_plan_of(registry: Registry, path: Path, folder: Path, name: str | None) -> Plan | None:
    """Return the file's plan that has not landed, unless a new name asks for a fresh start.

    A fresh start is refused while the earlier plan may still run, as both would do the work.
    """
    plans = [plan for plan in unlanded_plans(registry, folder) if plan.created.path == str(path)]
    named = [plan for plan in plans if name is None or plan.name.casefold() == name.casefold()]
    for other in plans if name else ():
        is_over = other.halt or observe_plan(registry, other.id).state is PlanState.DONE
        if other not in named and not is_over:
            handle = plan_handle(registry, other)
            raise OnwardError(
                ErrorKind.PLAN_CONFLICT,
                f"{path} is already being run as the plan {other.name}.",
                "",
                Remedy.onward("See where that is", "plan status", handle),
                Remedy.onward("Stop it, before you start afresh", "plan stop", handle),
            )
    return named[-1] if named else None


def _require_same_base(registry: Registry, plan: Plan, base: str | None) -> None:
    if base not in (None, plan.created.base):
        raise OnwardError(
            ErrorKind.PLAN_CONFLICT,
            f"The plan {plan.name} started from {plan.created.base}, and its base cannot change.",
            "To start afresh, stop it, and run the file under another name.",
            Remedy.onward("Stop it", "plan stop", plan_handle(registry, plan)),
        )


def _merged_choices(earlier: PlanChoices, given: PlanChoices) -> PlanChoices:
    """Return the new choices. A cost limit or a review that is not mentioned again stays."""
    return replace(
        given,
        name=earlier.name,
        max_cost=given.max_cost or earlier.max_cost,
        review=given.review or earlier.review,
    )
