"""Plans as a person reads and follows them."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from onward.cli.output import for_the_caller, leave, print_json, styled
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.plan import PlanReport, PlanState, PlanTaskReport, PlanTaskState
from onward.model.remedies import Remedy, shell_line
from onward.model.text import one_line
from onward.plans import summary
from onward.system.home import Home

_PLAN_COLOURS = {Exit.OK: "green", Exit.RUNNING: "cyan", Exit.NEEDS_PERSON: "yellow"}
_TASK_COLOURS = {
    PlanTaskState.NEEDS_YOU: "yellow",
    PlanTaskState.RUNNING: "cyan",
    PlanTaskState.LANDED: "green",
}
_LABEL_COLOURS = {summary.LABELS[state]: colour for state, colour in _TASK_COLOURS.items()}


def show_plan(report: PlanReport, *, as_json: bool, every_task: bool = False) -> Exit:
    """Print where the plan stands, and return the exit code that says so."""
    if as_json:
        print_json(report)
        return report.state.exit_code
    width, height = summary.WIDTH, summary.HEIGHT
    if sys.stdout.isatty():
        size = shutil.get_terminal_size()
        width, height = max(size.columns, 40), max(size.lines - 1, height)
    first, *lines = summary.screen(for_the_caller(report), width, None if every_task else height)
    top = styled(first.text, fg=_PLAN_COLOURS[report.state.exit_code], bold=True)
    click.echo("\n".join([top, *map(_coloured, lines)]))
    return report.state.exit_code


def show_open_plans(reports: list[PlanReport], *, after_tasks: bool) -> None:
    """Print a line for each plan, with the command that shows the rest."""
    if reports and after_tasks:
        click.echo()
    for report in reports:
        colour = _PLAN_COLOURS[report.state.exit_code]
        click.echo(styled(summary.headline(report), fg=colour))
        click.echo(f"  {shell_line('onward', 'plan', 'status', report.handle or report.plan)}")


def attend_plan(home: Home, started: PlanReport, *, detach: bool, as_json: bool) -> NoReturn:
    """Follow a plan that was just started or resumed, unless `detach`, and exit."""
    if detach:
        show_plan(started, as_json=as_json)
        leave(Exit.OK)
    leave(show_plan(follow_plan(home, started), as_json=as_json))


def follow_plan(home: Home, started: PlanReport, timeout: float | None = None) -> PlanReport:
    """Show each change of a task's state on standard error, until the plan stops running."""
    with _rejoinable(started.handle or started.plan):
        from onward.actions.plan.wait import wait_for_plan

        if started.state is not PlanState.RUNNING:
            return started
        click.echo(styled(f"Plan {started.plan} · {started.branch}", dim=True), err=True)
        if started.notice:
            click.echo(styled(f"  ! {started.notice}", fg="yellow"), err=True)
        report = wait_for_plan(home, started.id, timeout, _change_printer(started))
    click.echo(err=True)
    return report


def _coloured(line: summary.Line) -> str:
    text = styled(line.text, bold=True) if line.is_command else line.text
    if line.label is None:
        return text
    colour, margin = _LABEL_COLOURS.get(line.label), str(line._replace(text=""))
    return (styled(margin, fg=colour) if colour else styled(margin, dim=True)) + text


def _change_printer(started: PlanReport) -> Callable[[PlanReport], None]:
    """Return a callback that prints what has changed since the last report."""
    active = (PlanTaskState.RUNNING, PlanTaskState.NEEDS_YOU)
    told = {each.task: each.state for each in started.tasks if each.state not in active}
    reason = None

    def show(report: PlanReport) -> None:
        nonlocal reason
        if report.reason and report.reason != reason:
            click.echo(styled(f"  ! {one_line(report.reason, 300)}", fg="yellow"), err=True)
        reason = report.reason
        changed = [each for each in report.tasks if told.get(each.task) is not each.state]
        for task in sorted(changed, key=lambda each: each.state is PlanTaskState.RUNNING):
            told[task.task] = task.state
            click.echo(_change(task), err=True)

    return show


def _change(task: PlanTaskReport) -> str:
    label = styled(f"  {summary.LABELS[task.state]:<10}", fg=_TASK_COLOURS.get(task.state))
    title = "" if task.title == task.task else task.title
    about = title if task.state is PlanTaskState.RUNNING else summary.about_task(task)
    line = label + styled(f"{task.task}  {one_line(about, 300)}".rstrip())
    return f"{line}\n{' ' * 14}{styled(task.next, bold=True)}" if task.next else line


@contextmanager
def _rejoinable(plan: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise OnwardError(
            ErrorKind.INTERRUPTED,
            "Stopped watching. The plan continues in the background.",
            "",
            Remedy.onward("Watch it again", "plan wait", plan),
            Remedy.onward("Stop the plan", "plan stop", plan),
        ) from None
