"""The `demo` command."""

import os
import sys
from contextlib import closing, redirect_stdout
from typing import NoReturn

import click

from onward.cli import flags
from onward.cli.board import show_board, until_interrupted
from onward.cli.handoff import show_handoff
from onward.cli.live_view import live_view, print_event
from onward.cli.log_output import show_log
from onward.cli.output import leave, print_json, styled
from onward.cli.plan_output import follow_plan, show_plan
from onward.cli.report_output import MARKS, show_report
from onward.cli.transfer_output import show_sent, show_taken
from onward.model.errors import ErrorKind, OnwardError
from onward.model.handoff import HandoffCheck
from onward.model.plan import PlanReport
from onward.model.report import Report
from onward.model.transfer import SendReport, TakeReport
from onward.model.verdict import Judgement
from onward.system.files import typed_path
from onward.system.home import Home

_NOTICE = "The agent in this demo is scripted. The supervisor, the check and the files are real."
_YOUR_PLAN = "onward plan run PLAN.md --dry-run"
_YOUR_TURN = 'onward run "make the failing test pass" --check "pytest -q"'


@click.command()
@click.option(
    "--board",
    "on_board",
    is_flag=True,
    help="Open the board in a browser, with a day's example tasks.",
)
@click.option("--plan", "of_plan", is_flag=True, help="Play a small plan, from start to landing.")
@click.option("--project", metavar="DIR", help="Create the tutorial's practice project in DIR.")
@click.option("--real-agent", is_flag=True, help="With --project: use your agent, not a script.")
@flags.board_flags
@flags.json_flag
def demo(
    *,
    on_board: bool,
    of_plan: bool,
    project: str | None,
    real_agent: bool,
    port: int | None,
    no_open: bool,
    as_json: bool,
) -> None:
    """Watch a skipped test get caught, and the real fix handed on. Needs no account.

    \b
    Example:
      onward demo --board
    """
    if not on_board and (port is not None or no_open):
        raise click.UsageError("--port and --no-open are for --board.")
    if real_agent and project is None:
        raise click.UsageError("--real-agent is for --project.")
    if of_plan and (on_board or project is not None):
        raise click.UsageError("--plan cannot go with --board or --project.")
    if project is not None:
        if on_board or not project:
            raise click.UsageError("--project takes a folder, and cannot go with --board.")
        _make_project(project, real_agent=real_agent, as_json=as_json)
        return
    click.echo(styled(_NOTICE, fg="yellow"), err=True)
    if on_board:
        _show_workday(port, no_open=no_open, as_json=as_json)
        return
    if of_plan:
        _show_plan_demo(as_json=as_json)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        report = _play_demo()
        click.echo(f"\nNow your own: {styled(_YOUR_TURN, bold=True)}")
        click.echo("Or: onward demo --plan, or onward demo --board")
    report.next = _YOUR_TURN
    if as_json:
        print_json(report)
    leave(report.exit_code)


def _make_project(folder: str, *, real_agent: bool, as_json: bool) -> None:
    from onward.demo.practice import make_practice

    practice = make_practice(typed_path(folder), real_agent=real_agent)
    if as_json:
        print_json(practice)
    else:
        click.echo(f"Created the practice project in {practice.folder}\nNext: {practice.next}")


def _show_workday(port: int | None, *, no_open: bool, as_json: bool) -> None:
    from onward.demo.workday import workday

    own = dict(os.environ)  # for the browser, which must not get Alice's home
    with until_interrupted("The demo is removed."), workday(print_event) as alice:
        show_board(alice.home, alice.clone, port, None if no_open else own, as_json=as_json)


def _play_demo() -> Report:
    from onward.demo.story import Scene, play_story

    with closing(play_story(print_event, _watch)) as scenes:
        for told in scenes:
            match told:
                case Scene(title, command):
                    _show_scene(title, command)
                case Report():
                    show_report(report := told, as_json=False)
                case HandoffCheck():
                    show_handoff(told)
                case SendReport():
                    show_sent(told)
                case TakeReport():
                    show_taken(told)
                case Judgement():
                    click.echo(styled(f"{MARKS[told][0]} {told}", fg=MARKS[told][1], bold=True))
    return report


def _show_plan_demo(*, as_json: bool) -> NoReturn:
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        report = _play_plan()
        click.echo(f"\nNow your own: {styled(_YOUR_PLAN, bold=True)}")
    if as_json:
        print_json(report)
    leave(report.state.exit_code)


def _play_plan() -> PlanReport:
    from onward.demo.night_story import play_night
    from onward.demo.story import Scene

    with closing(play_night(print_event, _follow)) as scenes:
        for told in scenes:
            match told:
                case Scene(title, command):
                    _show_scene(title, command)
                case PlanReport():
                    show_plan(report := told, as_json=False)
                case list():
                    show_log(told)
                case str():
                    click.echo(told.rstrip())
    return report


def _show_scene(title: str, command: str) -> None:
    click.echo(styled(f"\n── {title} ".ljust(72, "─"), fg="cyan", bold=True))
    click.echo(styled(f"{command}\n", dim=True))


def _follow(home: Home, started: PlanReport) -> PlanReport:
    try:
        return follow_plan(home, started)
    except OnwardError as error:
        if error.problem.kind == ErrorKind.INTERRUPTED:  # it says that the plan continues
            raise KeyboardInterrupt from None
        raise


def _watch(home: Home) -> Report:
    from onward.actions.task.wait import wait_for
    from onward.demo.story import TASK

    with live_view() as progress:
        [report] = wait_for(home, [TASK], progress=progress)
    click.echo(err=True)
    return report
