"""`accept`."""

import click

from onward.cli import flags
from onward.cli.land import coloured_diff
from onward.cli.output import can_ask, indented, leave, styled
from onward.cli.report_output import show_report
from onward.cli.task_arguments import chosen_id
from onward.model.errors import Exit
from onward.model.holds import Hold, HoldKind
from onward.system.home import Home

_OFFER = "List those tests as known_failures in .onward.toml, so that they hold no other task?"


@click.command()
@flags.optional_task_argument
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice([kind.value for kind in HoldKind]),
    help="Accept only holds of this kind. Repeatable.",
)
@click.option("--yes", is_flag=True, help="Accept the holds without asking about each one.")
@click.option("--dry-run", is_flag=True, help="Show the holds, and accept none.")
@click.option(
    "--known-failures",
    is_flag=True,
    help="Also list the tests that failed before the work as known_failures in .onward.toml.",
)
@flags.owner_flag
@flags.json_flag
def accept(
    name: str | None,
    kinds: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    known_failures: bool,
    owner: str | None,
    as_json: bool,
) -> None:
    """Show what keeps a task from landing (its holds), and accept it.

    An acceptance covers only the content that was shown.

    Inside a task's worktree, TASK may be left out.

    \b
    Example:
      onward accept fix-login
    """
    from onward.actions.land.accept import (
        accept_holds,
        holds_to_accept,
        list_old_failures,
        reported_holds,
    )
    from onward.actions.task.status import task_status

    home, asks = Home.current(), can_ask() and not (yes or as_json or dry_run)
    name = chosen_id(home, name)
    reported = {(each.kind, each.files) for each in reported_holds(home, name)}
    holds = [each for each in holds_to_accept(home, name, owner) if not kinds or each.kind in kinds]
    keys = [hold.key for hold in holds if _show(hold, ask=asks)]
    if not (asks or yes or dry_run) and any((e.kind, e.files) not in reported for e in holds):
        click.echo("Nothing was accepted, as a hold is new. Read it, then accept again.", err=True)
        keys = []
    if dry_run and not holds:
        click.echo(f"The task has no holds{' of that kind' if kinds else ''}.\n", err=True)
    if dry_run or (holds and not keys):
        show_report(task_status(home, name), as_json=as_json)
        leave(Exit.OK if dry_run else Exit.NEEDS_PERSON)
    has_old = any(each.kind is HoldKind.OLD_FAILURES and each.key in keys for each in holds)
    lists = known_failures or (has_old and asks and click.confirm(_OFFER, err=True))
    if lists and not keys:
        report = list_old_failures(home, name, owner)
    else:
        report = accept_holds(home, name, keys, owner, list_failures=lists)
    show_report(report, as_json=as_json)


def _show(hold: Hold, *, ask: bool) -> bool:
    """Show a hold with its diff, and return whether it is to be accepted."""
    click.echo(f"{styled(hold.kind, fg='yellow', bold=True)}: {styled(hold.message)}", err=True)
    click.echo(indented(coloured_diff(hold.diff)) + "\n", err=True)
    return not ask or click.confirm("Accept this?", err=True)
