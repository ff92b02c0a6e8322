"""`undo`."""

from functools import partial
from typing import Any

import click

from onward.cli import flags
from onward.cli.consent import with_consent
from onward.cli.live_view import print_event
from onward.cli.report_output import show_report
from onward.system.home import Home


@click.command()
@flags.task_argument
@flags.check_flags
@flags.trust_flag
@flags.owner_flag
@flags.json_flag
def undo(name: str, trust: bool, as_json: bool, **chosen: Any) -> None:
    """Take a landing back with a revert commit, and reopen the task.

    The revert is checked first. --check is for the revert alone: the task keeps its checks.

    \b
    Example:
      onward undo fix-login
    """
    from onward.actions.land.undo import undo_landing
    from onward.actions.task._chosen_options import Choices

    home = Home.current()
    action = partial(undo_landing, home, name, Choices(**chosen), print_event)
    report = with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
    click.echo(err=True)
    show_report(report, as_json=as_json)
