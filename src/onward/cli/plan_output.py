"""Plans as a person reads and follows them."""

from typing import NoReturn

import click

from onward.cli.output import leave, print_json, styled
from onward.model.errors import Exit
from onward.model.plan import PlanReport, PlanState
from onward.system.home import Home


def show_plan(report: PlanReport, *, as_json: bool) -> Exit:
    """Print where the plan stands, and return the exit code that says so."""
    if as_json:
        print_json(report)
    else:
        for task in report.tasks:
            click.echo(styled(f"{task.task} {task.state} {task.reason or ''}"))
    if report.state is PlanState.RUNNING:
        return Exit.RUNNING
    is_over = report.state in (PlanState.DONE, PlanState.LANDED, PlanState.NOT_STARTED)
    return Exit.OK if is_over else Exit.NEEDS_PERSON


def attend_plan(home: Home, started: PlanReport, *, detach: bool, as_json: bool) -> NoReturn:
    from onward.actions.plan.wait import wait_for_plan

    if detach:
        show_plan(started, as_json=as_json)
        leave(Exit.OK)
    leave(show_plan(wait_for_plan(home, started.plan), as_json=as_json))
