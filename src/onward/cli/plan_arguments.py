"""The arguments and flags of the `plan` commands, and their completion in a shell."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from onward.model.errors import OnwardError
from onward.system.home import Home

if TYPE_CHECKING:
    from onward.model.plan_history import Plan


def plan_names(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    """Return the names that fit: those of plans that have not landed, or else the others."""
    fitting = [each for each in _stored_plans() if each.name.startswith(typed)]
    unlanded = [each for each in fitting if not each.has_landed]
    return sorted({each.name for each in unlanded or fitting})


def planned_task_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Return the names of the chosen plan's tasks, whether or not they have started."""
    plans = [each for each in _stored_plans() if context.params.get("name") in (each.name, each.id)]
    names = (plan.task_name(task.name) for plan in plans[-1:] for task in plan.file.tasks)
    return [name for name in names if name.startswith(typed)]


def _stored_plans() -> list["Plan"]:
    """Return every plan. Completion must create no database and print no error."""
    from onward.store.plans import created_plans, plan_by_id
    from onward.store.registry import Registry

    with suppress(OnwardError, OSError):
        if Registry.file(home := Home.current()).exists():
            with Registry(home, patient=False) as registry:
                return [plan_by_id(registry, each.id) for each in created_plans(registry)]
    return []


def reworded(**helps: str) -> Callable[[click.Command], click.Command]:
    """Replace, in one command, the help of shared flags that speaks of a single run."""

    def reword(command: click.Command) -> click.Command:
        for option in command.params:
            if isinstance(option, click.Option) and option.name in helps:
                option.help = helps[option.name]
        return command

    return reword


plan_argument = click.argument("name", metavar="[PLAN]", shell_complete=plan_names, required=False)
detach_flag = click.option(
    "--detach", is_flag=True, help="Return at once, and leave the plan going in the background."
)
