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
    """Undo a landing with a revert commit, and reopen the task.

    The checks run on the revert first. --check applies only to the revert, not to the task.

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
