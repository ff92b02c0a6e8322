"""The `issue` commands."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from onward.cli import flags
from onward.cli.consent import with_approval, with_consent, with_landing_consent
from onward.cli.flags import task_names
from onward.cli.live_view import live_view, print_event
from onward.cli.output import leave, print_json, print_table, styled
from onward.cli.report_output import show_report
from onward.cli.run import attend, prompt_in
from onward.cli.status import watch_run
from onward.model.issue import Column, IssueReport, number_in
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import State
from onward.model.text import some
from onward.model.worktree import LandingWay
from onward.system.home import Home

_COLOURS = {
    Column.TODO: "white",
    Column.IN_PROGRESS: "cyan",
    Column.REVIEW: "yellow",
    Column.DONE: "green",
}


def _number(_: click.Context, __: click.Parameter, given: str) -> int:
    if number := number_in(given):
        return number
    raise click.BadParameter("give an issue's number, such as 42.")


_number_argument = click.argument("number", metavar="N", callback=_number)
_approve_flag = click.option(
    "--approve",
    metavar="ID",
    help="Approve the text of an issue by someone who cannot push. The refusal that shows the "
    "text gives its ID.",
)


@click.group()
def issue() -> None:
    """Work from the repository's issues.

    \b
    Example:
      onward issue start 42
    """
    from onward.actions.transfer.withdrawals import finish_recalls

    finish_recalls(Home.current(), None, print_event)


@issue.command("list")
@click.option(
    "--mine",
    is_flag=True,
    help="List only issues that you filed, are assigned to, work on or were offered.",
)
@click.option("--all", "everything", is_flag=True, help="Also list issues that are done.")
@click.option(
    "--refresh", is_flag=True, help="Fetch every issue again, instead of only the changes."
)
@flags.folder_flag
@flags.json_flag
def listing(
    mine: bool, everything: bool, refresh: bool, folder: Path | None, as_json: bool
) -> None:
    """List the issues, with their place on the board.

    \b
    Example:
      onward issue list --mine
    """
    from onward.actions.issue.list import list_issues

    found = list_issues(Home.current(), folder, mine=mine, afresh=refresh)
    shown = [each for each in found if everything or each.column is not Column.DONE]
    shown.sort(key=lambda each: list(Column).index(each.column))
    if as_json:
        print_json(found)
    elif shown:
        colours = [_COLOURS[each.column] for each in shown]
        print_table(
            ("ISSUE", "COLUMN", "ASSIGNEES", "PR", "TASK", ""), list(map(_row, shown)), colours
        )
    else:
        click.echo('No issue is open. File one with: onward issue new "TITLE"')
    if not as_json:
        _warn_of_unconfirmed(shown)


@issue.command()
@click.argument("title")
@click.option(
    "--body", default="", metavar="TEXT|-", help="The issue's text. `-` reads standard input."
)
@click.option(
    "--plan",
    type=flags.PLACE,
    metavar="FILE",
    help="A Markdown file in the repository with the issue's plan.",
)
@click.option(
    "--brainstorm",
    "think",
    is_flag=True,
    help="Have an agent think the idea through, and write the issue's text.",
)
@click.option(
    "--task",
    metavar="NAME",
    shell_complete=task_names,
    help="Link this task to the issue. [default: the calling agent's session]",
)
@flags.agent_flag("The agent for --brainstorm.")
@flags.model_flag
@flags.folder_flag
@flags.trust_flag
@flags.json_flag
def new(
    title: str,
    body: str,
    plan: Path | None,
    think: bool,
    task: str | None,
    trust: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """File an issue.

    \b
    Example:
      onward issue new "Log in with a passkey" --brainstorm
    """

    from onward.actions.issue.new import NewIssue, brainstorm, new_issue
    from onward.actions.task._chosen_options import Choices

    home, choices = Home.current(), Choices(**chosen)
    wanted = partial(NewIssue, title=title, body=prompt_in((body,)) or "", plan=plan)
    if think:
        start = partial(brainstorm, home, wanted(task=task), choices)
        report = watch_run(home, with_consent(home, start, trust=trust, as_json=as_json))
        task = report.handle
        if report.state is not State.DONE:
            file_it = Remedy.onward("File it", "issue new", task, prompt=title)
            report.next += f" && {file_it.command_line()}"
            _end_with(report, as_json=as_json)
    filing = partial(new_issue, home, choices.folder, wanted(task=task))
    filed = with_consent(home, filing, trust=trust, as_json=as_json, may_create=False)
    _show(
        filed, f"Filed {filed.url}\nBegin with: onward issue start {filed.number}", as_json=as_json
    )


@issue.command()
@_number_argument
@click.argument("words", nargs=-1, metavar="[PROMPT|-]")
@_approve_flag
@flags.run_flags
def start(
    number: int,
    words: tuple[str, ...],
    approve: str | None,
    trust: bool,
    detach: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Make the issue's worktree, and give the issue and its plan to an agent.

    \b
    Example:
      onward issue start 42 --check "pytest -q"
    """
    from onward.actions.issue.start import note_failure, start_issue
    from onward.actions.task._chosen_options import Choices

    home = Home.current()
    action = partial(start_issue, home, number, prompt_in(words), Choices(**chosen), print_event)
    action = partial(with_approval, home, action, approve, as_json=as_json)
    started = with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
    attend(
        home,
        started,
        detach=detach,
        as_json=as_json,
        then=partial(note_failure, home, chosen["folder"]),
    )


@issue.command()
@_number_argument
@flags.agent_flag("The reviewer. [default: the agent that did not do the work, if it is installed]")
@flags.model_flag
@flags.anyway_flag
@_approve_flag
@flags.landing_flags
def review(
    number: int, anyway: bool, approve: str | None, trust: bool, as_json: bool, **chosen: Any
) -> None:
    """Check and push the work, open its pull request, and post the other agent's review.

    \b
    Example:
      onward issue review 42
    """
    from onward.actions.issue.review import review_issue
    from onward.actions.task._chosen_options import Choices

    home = Home.current()
    with live_view(spinner=False) as progress:

        def attempt(way: LandingWay, _: bool) -> Report:  # earlier findings do not stop a review
            choices = Choices(**chosen)
            action = partial(review_issue, home, number, way, choices, print_event, progress)
            return with_approval(home, action, approve, as_json=as_json)

        way = LandingWay(anyway=anyway)
        report = with_landing_consent(home, attempt, way, trust=trust, as_json=as_json)
    _end_with(report, as_json=as_json)


@issue.command()
@_number_argument
@click.argument("words", nargs=-1, metavar="[PROMPT|-]")
@_approve_flag
@flags.run_flags
def test(
    number: int,
    words: tuple[str, ...],
    approve: str | None,
    trust: bool,
    detach: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Have an agent try the pull request as a user would, in the task's `test` role.

    \b
    Example:
      onward issue test 42 --permissions shell
    """
    from onward.actions.issue.test import test_issue
    from onward.actions.task._chosen_options import Choices

    home = Home.current()
    action = partial(test_issue, home, number, prompt_in(words), Choices(**chosen), print_event)
    action = partial(with_approval, home, action, approve, as_json=as_json)
    started = with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
    attend(home, started, detach=detach, as_json=as_json)


@issue.command()
@_number_argument
@click.option(
    "--squash",
    is_flag=True,
    help="Merge as a single commit. [default: the repository's merge style]",
)
@flags.anyway_flag
@_approve_flag
@flags.landing_flags
def done(
    number: int,
    squash: bool,
    anyway: bool,
    approve: str | None,
    trust: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Check the work with its base merged in, merge the pull request, and clean up.

    Only verified work is merged. If the task has no check, give it one with --check.

    \b
    Example:
      onward issue done 42
    """
    from onward.actions.issue.done import finish_issue
    from onward.actions.task._chosen_options import Choices

    home, choices = Home.current(), Choices(**chosen)
    with live_view(spinner=False) as progress:

        def attempt(way: LandingWay, ask: bool) -> Report:
            finish = partial(finish_issue, ask_about_findings=ask)
            action = partial(finish, home, number, way, choices, print_event, progress)
            return with_approval(home, action, approve, as_json=as_json)

        way = LandingWay(squash=squash, anyway=anyway)
        report = with_landing_consent(home, attempt, way, trust=trust, as_json=as_json)
    _end_with(report, as_json=as_json)


@issue.command()
@_number_argument
@flags.folder_flag
@flags.json_flag
def reset(number: int, folder: Path | None, as_json: bool) -> None:
    """Put an issue back in `todo`. Its work is kept.

    \b
    Example:
      onward issue reset 42
    """
    from onward.actions.issue.reset import reset_issue

    found = reset_issue(Home.current(), folder, number)
    _show(found, f"It is in todo. To continue it: onward issue start {number}", as_json=as_json)


def _end_with(report: Report, *, as_json: bool) -> None:
    click.echo(err=True)
    show_report(report, as_json=as_json)
    leave(report.exit_code)


def _show(report: IssueReport, text: str, *, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        click.echo(styled(text))


def _warn_of_unconfirmed(found: list[IssueReport]) -> None:
    from onward.forges.protocol import HOW_TO_CONFIRM

    if logins := sorted({login for each in found for login in each.unconfirmed}):
        message = (
            f"The forge will not say whether {some(logins)} may push, so their state is ignored."
        )
        click.echo(styled(f"{message} {HOW_TO_CONFIRM}"), err=True)


def _row(found: IssueReport) -> tuple[str, ...]:
    outcome = " merged" if found.pr_merged else " ✓" if found.review_passed else ""
    waits = found.takeover or found.not_delivered
    stage = "awaiting takeover" if found.takeover else "not delivered"
    note = f"[{stage}: {waits.sender or '?'} → {waits.to or '?'}] " if waits else ""
    note += f"[ignored: state by {some(found.unconfirmed, 2)}] " if found.unconfirmed else ""
    pr = f"#{found.pr}{outcome}" if found.pr else "-"
    return (
        f"#{found.number}",
        found.column,
        some(found.assignees, 2) or "-",
        pr,
        found.task or "-",
        note + found.title,
    )
