"""What a plan's tasks run with: the user's flags and settings, and the file's own commands.

The settings are stored when the plan is run or resumed. So nothing that lands on the plan's branch
can change the checks of a later task.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
from msgspec.structs import asdict, replace

from onward.actions.task._caller import calling_run
from onward.actions.task._chosen_options import Choices, apply_choices, vet_prompt
from onward.actions.task._new_task import blank_task, new_task
from onward.actions.task._rewritten_tests import require_person_to_loosen
from onward.actions.task._trusted_commands import Commands, UntrustedError, require_trusted
from onward.model.charter import Charter
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import OnLimit, Options, Permissions
from onward.model.plan import PlanFile, PlanTask
from onward.model.plan_history import Plan, PlanRead
from onward.model.remedies import Placeholder, Remedy
from onward.model.role import Role
from onward.model.task import Task
from onward.model.text import some
from onward.plans.titles import task_title
from onward.runs.agent_launch import usable_executable
from onward.runs.plan_prompts import task_prompt
from onward.settings.charter import read_charter
from onward.settings.files import read_user_on_limit
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.home import Home

_PATHS = ("handoff_dir", "profile")
_NOT_KEPT = ("folder", "base", "worktree", "call")


def as_flags(registry: Registry, choices: Choices) -> dict[str, Any]:
    """Return the choices that were given, as JSON that means the same later and in any folder."""
    require_person_to_loosen(registry, blank_task(registry, "plan", Path()), choices)
    if isinstance(choices.charter, Path):
        choices = replace(choices, charter=read_charter(typed_path(choices.charter)))
    if caller := calling_run(registry):  # its limits still bind the plan after it has ended
        above = registry.run_setup(caller.id)
        choices = replace(choices, depth=above.depth + 1, limits=choices.limits or above.limits)
    usual = asdict(Choices())
    given = {k: v for k, v in asdict(choices).items() if v != usual[k] and k not in _NOT_KEPT}
    for name in given.keys() & _PATHS:
        given[name] = str(typed_path(given[name].parent) / given[name].name)
    flags: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(given))
    return flags


def from_flags(flags: dict[str, Any]) -> Choices:
    kinds = get_type_hints(Choices) | {"charter": Charter}
    given: dict[str, Any] = {
        name: Path(value) if name in _PATHS else msgspec.convert(value, kinds[name])
        for name, value in flags.items()
    }
    return Choices(**given)


def stored_choices(plan: Plan) -> Choices:
    return from_flags(plan.reading.flags)


def choices_for(plan: Plan, planned: PlanTask, name: str) -> Choices:
    """Return what the task starts with, on top of the plan's stored options."""
    given = stored_choices(plan)
    return Choices(
        worktree=True,
        remote=given.remote,
        base=plan.branch,
        checks=checks_of(plan.reading.options, planned),
        agent=planned.agent,
        model=planned.model,
        description=given.description and f"{given.description}: {task_title(planned)}",
        handoff_dir=given.handoff_dir and given.handoff_dir / name,
        charter=given.charter,
        baseline=given.baseline,
        owner=given.owner,
        role=given.role,
        limits=given.limits,
        depth=given.depth,
    )


def later_choices(plan: Plan) -> Choices:
    """Return the choices for a task's later runs. The task keeps all the others itself."""
    given = stored_choices(plan)
    return Choices(
        owner=given.owner, limits=given.limits, depth=given.depth, baseline=given.baseline
    )


def checks_of(options: Options, planned: PlanTask) -> tuple[str, ...]:
    """Return the plan's checks and then the task's own, which never replace them."""
    return tuple(dict.fromkeys((*options.checks, *planned.checks)))


def read_options(
    registry: Registry, folder: Path, choices: Choices, path: Path, file: PlanFile | None
) -> Options:
    """Return the options that every task starts from. Refuse commands that are not trusted.

    The new commands of the plan's file and of the project's are shown together.
    """
    shown: list[Commands] = []
    try:
        require_trusted(registry, [file_commands(path, file)])
    except UntrustedError as error:
        shown = error.shown
    try:
        draft = new_task(registry, "plan", folder, replace(choices, worktree=True))
    except UntrustedError as error:
        raise UntrustedError([*error.shown, *shown]) from None
    if shown:
        raise UntrustedError(shown)
    on_limit = choices.on_limit or read_user_on_limit(registry.home.settings) or OnLimit.WAIT
    choices = replace(choices, on_limit=on_limit)  # nobody is there to continue after a limit
    return apply_choices(draft, choices, choices.role or Role.IMPLEMENT).options


def with_flags(
    registry: Registry, options: Options, choices: Choices, path: Path, file: PlanFile | None
) -> Options:
    """Return stored options with these flags, and read no settings. The file needs trust."""
    require_trusted(registry, [file_commands(path, file)])
    draft = replace(blank_task(registry, "plan", Path()), options=options)
    return apply_choices(draft, choices, choices.role or Role.IMPLEMENT).options


def file_commands(path: Path, file: PlanFile | None) -> Commands:
    commands = sorted({check for task in file.tasks for check in task.checks}) if file else []
    return Commands(path, "`Check:` commands", tuple(commands))


def vet_tasks(
    registry: Registry,
    folder: Path,
    reading: PlanRead,
    to_run: Iterable[PlanTask],
) -> None:
    """Refuse now whatever would keep one of these tasks from starting or landing at night."""
    options, file = reading.options, reading.file
    tasks = list(to_run)
    if tasks and options.permissions is Permissions.READ:
        raise OnwardError(
            ErrorKind.BAD_PLAN,
            "With `read` permissions no task can change anything, so none could land.",
            "",
            Remedy.retry("Let the agents edit", permissions=Permissions.EDIT.value),
        )
    _require_checks(options, tasks)
    draft = replace(blank_task(registry, "plan", folder), options=options)
    if not from_flags(reading.flags).remote:
        for agent in {task.agent or options.agent for task in tasks}:
            usable_executable(registry.home, draft, agent)
    elif tasks:
        _require_fleet(registry.home, draft)
    if tasks:
        vet_prompt(task_prompt(file, max(tasks, key=lambda task: len(task.text.encode()))))


def _require_fleet(home: Home, draft: Task) -> None:
    from onward.fleet.sending import require_fleet

    require_fleet(home, draft)
    from onward.fleet.client import check_server  # only now, as it needs the extra

    check_server(home)


def _require_checks(options: Options, tasks: list[PlanTask]) -> None:
    unchecked = [task.name for task in tasks if not (task.checks or options.has_checks)]
    if unchecked:
        which = "" if len(unchecked) == len(tasks) else f" for {some(unchecked)}"
        raise OnwardError(
            ErrorKind.BAD_PLAN,
            f"The plan has no checks{which}, and only verified work lands.",
            "Every task needs a check: the project's, or a `Check:` line of its own.",
            Remedy.retry("Give a check for all tasks", checks=Placeholder("COMMAND")),
            Remedy.onward("Let Onward find the project's checks", "init"),
        )
