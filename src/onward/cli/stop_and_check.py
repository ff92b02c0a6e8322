"""`stop` and `check`."""

from functools import partial
from typing import Any

import click

from onward.cli.consent import with_consent
from onward.cli.flags import (
    check_flags,
    json_flag,
    refresh_flag,
    task_argument,
    this_branch_flag,
    trust_flag,
)
from onward.cli.live_view import print_event
from onward.cli.output import leave
from onward.cli.report_output import show_report
from onward.model.errors import Exit
from onward.model.verdict import Judgement, announcing
from onward.system.home import Home


@click.command()
@task_argument
@click.option("--dry-run", is_flag=True, help="Only list the processes that would be ended.")
@json_flag
def stop(name: str, dry_run: bool, as_json: bool) -> None:
    """End a task's run and every process that it started. The session is kept.

    \b
    Example:
      onward stop fix-login
    """
    from onward.actions.task.stop import plan_stop, stop_task

    show_report((plan_stop if dry_run else stop_task)(Home.current(), name), as_json=as_json)


@click.command()
@task_argument
@check_flags
@this_branch_flag
@refresh_flag
@trust_flag
@json_flag
def check(name: str, trust: bool, as_json: bool, **chosen: Any) -> None:
    """Run a task's checks again, for a new verdict. No agent is started.

    \b
    Example:
      onward check fix-login --check "pytest -q"
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.check import check_task

    home = Home.current()
    action = partial(check_task, home, name, Choices(**chosen), announcing(print_event))
    report = with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
    show_report(report, as_json=as_json)
    if report.verdict and report.verdict.rejects:
        leave(Exit.REJECTED)
    if report.verdict is Judgement.UNVERIFIED and report.state.exit_code is Exit.OK:
        leave(report.exit_code)  # 3 with --require-verified
