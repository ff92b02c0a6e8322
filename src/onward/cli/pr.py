"""`pr follow`."""

from functools import partial
from typing import Any

import click

from onward.cli import flags
from onward.cli.consent import with_consent
from onward.cli.live_view import print_event
from onward.cli.output import leave
from onward.cli.report_output import show_report
from onward.cli.task_arguments import chosen_id
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.feedback import DEFAULT_CI_WAIT, DEFAULT_COST, DEFAULT_ROUNDS
from onward.model.order import Order
from onward.model.remedies import Remedy
from onward.system.home import Home


@click.group()
def pr() -> None:
    """Follow a task's pull request: its CI, its review comments and its merge.

    \b
    Example:
      onward pr follow fix-login
    """


@pr.command()
@flags.optional_task_argument
@click.option("--merge", is_flag=True, help="Merge it once CI has passed and the forge allows it.")
@click.option("--squash", is_flag=True, help="With --merge, merge the work as a single commit.")
@click.option(
    "--max-rounds",
    type=click.IntRange(0, 1000),
    metavar="N",
    help=f"Start the agent at most this many times. [default: {DEFAULT_ROUNDS}]",
)
@click.option(
    "--max-cost",
    type=flags.DOLLARS,
    metavar="USD",
    help="Spend at most this many US dollars on all rounds. Codex reports no cost. "
    f"[default: {DEFAULT_COST:g}]",
)
@click.option(
    "--ci-wait",
    type=flags.WAITING_TIME,
    metavar="S",
    help="Give CI this many seconds to start after a push. With 0, expect no CI that has not "
    f"started. [default: {DEFAULT_CI_WAIT:g}]",
)
@click.option(
    "--timeout",
    type=flags.WAITING_TIME,
    metavar="S",
    help="Return after this many seconds, with exit code 8. The following continues.",
)
@click.option("--detach", is_flag=True, help="Return at once, and follow it in the background.")
@flags.trust_flag
@flags.owner_flag
@flags.json_flag
def follow(
    name: str | None, timeout: float | None, detach: bool, trust: bool, as_json: bool, **chosen: Any
) -> None:
    """Send a pull request's CI failures and review comments to the task's agent.

    Each fix is checked, pushed and answered. It ends when CI has passed and no comment is open or,
    with --merge, when the pull request is merged. Inside a task's worktree, TASK may be left out.

    \b
    Example:
      onward pr follow fix-login --merge
    """
    from onward.actions.pull.follow import await_following, start_following

    if chosen["squash"] and not chosen["merge"]:
        raise click.UsageError("--squash needs --merge.")
    home = Home.current()
    order = Order(verb="pr_follow", task=chosen_id(home, name), **chosen)
    start = partial(start_following, home, order, print_event)
    job, report = with_consent(home, start, trust=trust, as_json=as_json, may_create=False)
    if detach or job is None:
        show_report(report, as_json=as_json)
        leave(Exit.OK)
    try:
        report = await_following(home, job, timeout, print_event)
    except KeyboardInterrupt:
        raise _left_following(report.handle) from None
    click.echo(err=True)
    show_report(report, as_json=as_json)
    leave(report.exit_code)


def _left_following(name: str) -> OnwardError:
    return OnwardError(
        ErrorKind.INTERRUPTED,
        "Stopped watching. Onward still follows the pull request in the background.",
        "",
        Remedy.onward("Watch it again", "pr follow", name),
        Remedy.onward("Stop following", "stop", name),
    )
