"""`plan resume`: reread a plan's file, and continue from where the plan is."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onward.actions.plan._branch import require_branch
from onward.actions.plan._finding import find_plan
from onward.actions.plan._launch import ensure_driver
from onward.actions.plan._names import free_task_names
from onward.actions.plan._task_settings import (
    from_flags,
    read_options,
    stored_choices,
    vet_tasks,
    with_flags,
)
from onward.actions.plan.status import report_on_plan
from onward.actions.task._caller_limits import CallerLimits
from onward.actions.task._folders import usable_folder
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Options, Permissions
from onward.model.plan import PlanChoices, PlanFile, PlanReport
from onward.model.plan_history import Plan, PlanRead
from onward.model.remedies import Placeholder, Remedy
from onward.plans.reading import read_plan, with_stored_names
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import current_branch
from onward.system.home import Home
from onward.tasks.transitions.plans import record_reading, record_resume


def resume_plan(
    home: Home, name: str | None = None, folder: Path | None = None, max_cost: float | None = None
) -> PlanReport:
    """Continue a plan that was stopped, paused or killed, and return at once.

    `max_cost` is a new cost limit for the whole plan.
    """
    with Registry(home) as registry, registry.admission():
        plan = find_plan(registry, name, folder)
        if not plan.has_landed:
            whole = replace(plan.choices, max_cost=max_cost or plan.choices.max_cost)
            reread_and_resume(registry, plan, whole, plan.reading.flags)
        return report_on_plan(registry, plan.id)


def reread_and_resume(
    registry: Registry, plan: Plan, whole: PlanChoices, flags: dict[str, Any]
) -> None:
    """Resume the plan with these choices. The caller has the admission lock.

    If the file or the settings are refused, nothing changes.
    """
    folder = usable_folder(Path(plan.created.folder))
    if plan.task_ids:
        _require_branch(registry, plan)
    # A checkout of the plan's own branch has the agents' edits, and not the user's files.
    has_users_files = current_branch(folder) != plan.branch
    is_inside = plan.created.path_in_repository is not None
    reread = _reread(plan) if has_users_files or not is_inside else None
    options = _options(registry, plan, flags, reread, has_users_files=has_users_files)
    file = _with_started_tasks(plan, reread) if reread else plan.file
    over = {*plan.task_ids, *plan.skipped}
    renamed = free_task_names(registry, plan.name, file, folder, plan)
    reading = PlanRead(file, renamed, flags, options)
    to_run = (task for task in file.tasks if not (task.is_ticked or task.name in over))
    vet_tasks(registry, folder, reading, to_run)
    with registry.transaction():
        plan = record_reading(registry, plan, reading)
        record_resume(registry, plan, None if whole == plan.choices else whole)
    ensure_driver(registry.home, plan.id)


def _require_branch(registry: Registry, plan: Plan) -> None:
    try:
        require_branch(registry, plan)
    except OnwardError as error:
        afresh = Remedy.onward(
            "Or start afresh", "plan run", plan.created.path, name=Placeholder("NEW_NAME")
        )
        message, remedies = error.problem.message, error.problem.remedies
        raise OnwardError(ErrorKind.BAD_BASE, message, "", *remedies, afresh) from None


def _reread(plan: Plan) -> PlanFile | None:
    """Return the file as it is now, or None if it is gone, as after a change of branch."""
    path, limits = Path(plan.created.path), stored_choices(plan).limits
    if limits and typed_path(path) != path:  # it has become a link since an agent named it
        CallerLimits(Permissions.READ, limits).require_inside(path)
    return with_stored_names(plan.file.tasks, read_plan(path)) if path.is_file() else None


def _options(
    registry: Registry,
    plan: Plan,
    flags: dict[str, Any],
    reread: PlanFile | None,
    *,
    has_users_files: bool,
) -> Options:
    """Return the settings as they are now. Checks stay if the settings no longer have any."""
    stored, choices, created = plan.reading.options, from_flags(flags), plan.created
    if not has_users_files:
        return with_flags(registry, stored, choices, Path(created.path), reread)
    options = read_options(registry, Path(created.folder), choices, Path(created.path), reread)
    return replace(options, checks=options.checks or stored.checks)


def _with_started_tasks(plan: Plan, reread: PlanFile) -> PlanFile:
    """Return the reread plan, in which each task that has started is as it was when it started.

    Only its place in the order is new. One that the file no longer has stays in the plan, as its
    work may have landed, or may yet.
    """
    started = {task.name: task for task in plan.file.tasks if task.name in plan.task_ids}
    tasks = [
        replace(started[task.name], after=task.after, line=task.line)
        if task.name in started
        else task
        for task in reread.tasks
    ]
    present = {task.name for task in tasks}
    for place, task in enumerate(plan.file.tasks):
        if task.name in started and task.name not in present:
            after = tuple(name for name in task.after if name in started)
            tasks.insert(place, replace(task, after=after))
    return replace(reread, tasks=tuple(tasks))
