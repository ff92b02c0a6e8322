"""`status`, `watch`, `wait` and `log`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import click

from onward.cli.flags import WAITING_TIME, json_flag, optional_task_argument, task_names
from onward.cli.log_output import show_log
from onward.cli.output import leave, print_json, styled
from onward.cli.report_output import show_report, show_table
from onward.cli.task_arguments import chosen_id, worst_of
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.history import TaskState
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.runs.follow import Progress
from onward.system.home import Home


@click.command()
@optional_task_argument
@click.option(
    "--all", "with_closed", is_flag=True, help="Also list closed tasks. --json always lists them."
)
@json_flag
def status(name: str | None, with_closed: bool, as_json: bool) -> None:
    """List the tasks, or report on one.

    With TASK, the exit code says how its work stands.

    \b
    Example:
      onward status fix-login --json
    """
    from onward.actions.task.status import all_statuses, task_status

    if name is None:
        reports = all_statuses(Home.current())
        if as_json:
            print_json(reports)
        else:
            _show_all(reports, with_closed=with_closed)
        return
    report = task_status(Home.current(), name)
    show_report(report, as_json=as_json)
    leave(report.exit_code)


@click.command()
@click.argument("target", metavar="TASK|SESSION|FILE", shell_complete=task_names)
@click.option(
    "--timeout", type=WAITING_TIME, metavar="S", help="Stop watching after this many seconds."
)
@json_flag
def watch(target: str, timeout: float | None, as_json: bool) -> None:
    """Follow a task's run, or any agent session, as it happens.

    A run is shown from its start, and a session from now on. The exit code is 0 however the run
    ends: in a script, use `wait`.

    \b
    Example:
      onward watch fix-login
    """
    from onward.actions.session.audit import is_task
    from onward.actions.task.status import task_status
    from onward.cli.audit import watch_session

    home = Home.current()
    if is_task(home, target):
        show_report(watch_run(home, task_status(home, target), timeout), as_json=as_json)
    else:
        watch_session(home, target, timeout, as_json=as_json)


@click.command()
@click.argument("names", metavar="TASK...", shell_complete=task_names, nargs=-1, required=True)
@click.option(
    "--timeout",
    type=WAITING_TIME,
    metavar="S",
    help="Give up after this many seconds, with exit code 8.",
)
@json_flag
def wait(names: tuple[str, ...], timeout: float | None, as_json: bool) -> None:
    """Wait for the tasks' runs to end, and exit with the worst of their exit codes.

    \b
    Example:
      onward wait fix-login add-search --timeout 30
    """
    reports = wait_for_all(Home.current(), names, timeout)
    if len(reports) == 1:
        show_report(reports[0], as_json=as_json)
    else:
        (print_json if as_json else show_table)(reports)
    leave(worst_exit_code(reports))


@click.command()
@optional_task_argument
@json_flag
def log(name: str | None, as_json: bool) -> None:
    """Show a task's history: its runs, questions, verdicts, reviews and landings.

    Inside a task's worktree, TASK may be left out.

    \b
    Example:
      onward log fix-login
    """
    from onward.actions.task.log import task_log

    home = Home.current()
    entries = task_log(home, chosen_id(home, name))
    (print_json if as_json else show_log)(entries)


def _show_all(reports: list[Report], *, with_closed: bool) -> None:
    from onward.actions.plan.overview import open_plans

    plans = open_plans(Home.current())
    shown = [each for each in reports if with_closed or each.task_state is not TaskState.CLOSED]
    if shown or not (reports or plans):
        show_table(shown)
    if len(shown) < len(reports):
        click.echo(styled(f"{len(reports) - len(shown)} closed (--all)", dim=True))
    if plans:
        from onward.cli.plan_output import show_open_plans

        show_open_plans(plans, after_tasks=bool(reports))


def wait_for_all(
    home: Home, names: Sequence[str], timeout: float | None = None, *, with_following: bool = True
) -> list[Report]:
    from onward.actions.task.wait import wait_for

    with _rejoinable(names[0]):
        return wait_for(home, names, timeout, with_following=with_following)


def worst_exit_code(reports: list[Report]) -> Exit:
    return worst_of([each.exit_code for each in reports])


def watch_run(
    home: Home,
    started: Report,
    timeout: float | None = None,
    wait: Callable[[Progress], Report] | None = None,
    *,
    with_following: bool = True,
) -> Report:
    """Show a run's events until it ends. `wait` replaces the usual wait for its task."""
    with _rejoinable(started.handle):
        from onward.actions.task.wait import wait_for
        from onward.cli.live_view import live_view, print_event

        about = f"Task {started.task} · {started.agent} · {started.folder}"
        click.echo(styled(about, dim=True), err=True)
        for finding in started.findings if started.state.is_live else ():
            print_event("note", finding.message)
        usual = partial(wait_for, home, [started.id], timeout, with_following=with_following)
        with live_view() as progress:
            report = wait(progress) if wait else usual(progress)[0]
    click.echo(err=True)
    return report


@contextmanager
def _rejoinable(name: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise OnwardError(
            ErrorKind.INTERRUPTED,
            "Stopped watching. The run continues in the background.",
            "",
            Remedy.onward("Watch it again", "watch", name),
            Remedy.onward("Stop the run", "stop", name),
        ) from None
