"""The TASK argument where it may be left out, or given several times."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import click
from msgspec.structs import replace

from onward.cli.output import leave, print_json, print_problem, styled
from onward.cli.report_output import show_report
from onward.model.errors import Exit, OnwardError, Problem, explain
from onward.model.remedies import shell_line
from onward.model.report import Report
from onward.model.task import Task
from onward.model.text import some
from onward.system.home import Home

_WORST_FIRST = (Exit.RUNNING, Exit.ERROR, Exit.REJECTED, Exit.NEEDS_PERSON, Exit.OK)

# Does a command's work on one task. Returns the report, and the command's exit code for it.
Action = Callable[[Task], tuple[Report, Exit]]


def chosen_tasks(home: Home, names: Sequence[str]) -> list[Task]:
    """Return the named tasks or, with no name, the task of the worktree that the user is in."""
    from onward.actions.task.find import find_tasks, task_of_this_worktree

    if names:
        return find_tasks(home, names)
    if task := task_of_this_worktree(home):
        return [task]
    message = "Missing argument 'TASK'. It may be left out only inside a task's worktree."
    raise click.UsageError(message, click.get_current_context())


def chosen_id(home: Home, name: str | None) -> str:
    """Return the id of the named task, or else of the task of this worktree."""
    return chosen_tasks(home, [] if name is None else [name])[0].id


def worst_of(codes: Sequence[Exit]) -> Exit:
    return min(codes, key=_WORST_FIRST.index, default=Exit.OK)


def act_on_each(
    home: Home,
    tasks: Sequence[Task],
    action: Action,
    *,
    as_list: bool,
    as_json: bool,
    show: Callable[[Report], None] = lambda report: show_report(report, as_json=False),
) -> NoReturn:
    """Do the action for each task in turn, print the reports, and exit as the worst of them did.

    With `as_list`, an error ends only that task's turn, and becomes the `problem` of its report.
    """
    if not as_list:
        report, code = action(tasks[0])
        (print_json if as_json else show)(report)
        _leave_removed_folder(tasks[0])
        leave(code)
    results = [_take_turn(home, task, action, None if as_json else show) for task in tasks]
    if as_json:
        print_json([report for report, _ in results])
    elif failed := [report.handle for report, code in results if code is not Exit.OK]:
        summary = f"{len(failed)} of {len(results)} did not succeed: {some(failed, 20)}"
        click.echo(styled(summary, fg="red", bold=True), err=True)
    leave(worst_of([code for _, code in results]))


def _take_turn(
    home: Home, task: Task, action: Action, show: Callable[[Report], None] | None
) -> tuple[Report, Exit]:
    click.echo(styled(f"Task {task.name} · {task.project_folder}", dim=True), err=True)
    try:
        report, code = action(task)
    except (OnwardError, OSError, UnicodeError) as error:
        print_problem(problem := explain(error))
        report = _report_with(home, task, problem)
        code = report.exit_code
    else:
        if show:
            show(report)
    _leave_removed_folder(task)
    click.echo(err=True)
    return report, code


def _leave_removed_folder(task: Task) -> None:
    """If the command has removed the worktree that it was run in, say where to go, and go there."""
    from onward.store.names import current_folder

    if task.worktree_path and current_folder() is None:
        way_out = shell_line("cd", task.project_folder)
        click.echo(styled(f"The folder that you are in was removed. Run: {way_out}"), err=True)
        with suppress(OSError):
            os.chdir(task.project_folder)


def _report_with(home: Home, task: Task, problem: Problem) -> Report:
    from onward.actions.task.status import task_status

    code = problem.exit_code if problem.exit_code in _WORST_FIRST else Exit.ERROR
    report = task_status(home, task.id)
    return replace(report, problem=problem.encodable(), headline=problem.message, exit_code=code)
