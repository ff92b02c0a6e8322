"""`plan run --dry-run`: read a plan's file, and say what would run. Nothing is started."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.plan._branch import choose_branch
from onward.actions.plan._names import free_plan_name, free_task_names, unlanded_plans
from onward.actions.plan._task_settings import stored_choices
from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import usable_folder
from onward.model.errors import OnwardError
from onward.model.options import Options
from onward.model.plan import (
    PlanChoices,
    PlanFile,
    PlanReport,
    PlanState,
    PlanTaskReport,
    PlanTaskState,
)
from onward.model.plan_history import Plan, branch_of
from onward.plans.reading import read_plan, with_stored_names
from onward.plans.restraints import cost_notice_for
from onward.settings.files import read_user_settings
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.home import Home


class Preview(NamedTuple):
    report: PlanReport
    file: PlanFile


def dry_run(home: Home, file: Path, whole: PlanChoices, choices: Choices) -> PlanReport:
    return preview(home, file, whole, choices).report


def preview(home: Home, file: Path, whole: PlanChoices, choices: Choices) -> Preview:
    """Return what was read, under the names that a real run would give now.

    This needs no repository, checks or trust, so that any file can be looked at first.
    """
    folder, path = usable_folder(choices.folder or Path.cwd()), typed_path(file)
    read = read_plan(path)
    with Registry(home) as registry:
        earlier = _earlier(unlanded_plans(registry, folder), path, whole.name)
        read = _reread(earlier, read) if earlier else read
        name = earlier.name if earlier else free_plan_name(registry, path, folder, whole.name)
        renamed = free_task_names(registry, name, read, folder, earlier)
        options = _options(registry, choices, earlier)
    if earlier:  # its cost limit and its review stay, as in a real run
        kept = earlier.choices
        whole = replace(
            whole, max_cost=whole.max_cost or kept.max_cost, review=whole.review or kept.review
        )
    report = PlanReport(
        plan=name,
        state=PlanState.NOT_STARTED,
        branch=earlier.branch if earlier else _branch(folder, name, choices.base),
        cost_usd=None,
        tasks=_task_reports(read, renamed),
        max_cost=whole.max_cost,
        notice=cost_notice_for(read, whole, options),
    )
    return Preview(report, read)


def _earlier(plans: list[Plan], path: Path, name: str | None) -> Plan | None:
    """Return the plan that running this file would continue."""
    same = (plan for plan in reversed(plans) if plan.created.path == str(path))
    return next((each for each in same if each.name.lower() == (name or each.name).lower()), None)


def _options(registry: Registry, choices: Choices, earlier: Plan | None) -> Options:
    """Return the user's settings, with the flags that choose which agents may run."""
    settings = read_user_settings(registry.home.settings)
    before = stored_choices(earlier) if earlier else Choices()
    return replace(
        settings,
        agent=choices.agent or before.agent or settings.agent,
        on_limit=choices.on_limit or before.on_limit or settings.on_limit,
    )


def _branch(folder: Path, name: str, base: str | None) -> str:
    try:
        return choose_branch(folder, name, base).branch
    except OnwardError:  # there is no repository yet, or no commit to start from
        return branch_of(name)


def _reread(earlier: Plan, read: PlanFile) -> PlanFile:
    note = f"This file is already the plan {earlier.name}. Running it again continues that plan."
    return replace(with_stored_names(earlier.file.tasks, read), notes=(*read.notes, note))


def _task_reports(read: PlanFile, renamed: dict[str, str]) -> tuple[PlanTaskReport, ...]:
    return tuple(
        PlanTaskReport(
            task=renamed.get(task.name, task.name),
            title=task.title,
            after=tuple(renamed.get(name, name) for name in task.after),
            state=PlanTaskState.TICKED if task.is_ticked else PlanTaskState.WAITING,
        )
        for task in read.tasks
    )
