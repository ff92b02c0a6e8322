"""`task ...` and `open`."""

import signal
import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click

from onward.cli.consent import with_consent
from onward.cli.flags import (
    check_flags,
    folder_flag,
    json_flag,
    owner_flag,
    role_flag,
    seconds_flag,
    task_argument,
    task_names,
    this_branch_flag,
    trust_flag,
)
from onward.cli.live_view import print_event
from onward.cli.output import styled
from onward.cli.report_output import show_report
from onward.cli.task_arguments import act_on_each, chosen_tasks
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.report import Report
from onward.model.task import DEFAULT_TTL, Task
from onward.model.text import local_time
from onward.system.home import Home


@click.group()
def task() -> None:
    """Adopt, claim, release, commit, close or reopen a task.

    \b
    Example:
      onward task adopt --task alpha
    """


@task.command()
@click.argument("session", metavar="[SESSION]", required=False)
@click.option(
    "--task",
    "name",
    metavar="NAME",
    shell_complete=task_names,
    required=True,
    help="The task that gets the session. It may be new, or exist already.",
)
@role_flag
@click.option(
    "--replace",
    "replacing",
    is_flag=True,
    help="Replace the session that the task already has in this role.",
)
@folder_flag
@click.option(
    "--desc", "description", metavar="TEXT", help="A one-line description, which `status` shows."
)
@check_flags
@trust_flag
@owner_flag
@json_flag
def adopt(
    session: str | None, name: str, replacing: bool, trust: bool, as_json: bool, **chosen: Any
) -> None:
    """Turn an existing agent session into a task.

    SESSION defaults to the session that calls this command, or else the folder's newest.

    \b
    Example:
      onward task adopt 5cd808f5 --task alpha
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.adopt import adopt_session

    home = Home.current()
    report = with_consent(
        home,
        lambda: adopt_session(home, session, name, Choices(**chosen), replacing=replacing),
        trust=trust,
        as_json=as_json,
        may_create=False,
    )
    said = f"Adopted the {report.agent} session {report.session} into the task {report.task}"
    said += f" (role: {report.role})."
    _tell(report, f"{said}\nNext: onward continue {report.handle}", as_json=as_json)


@task.command()
@task_argument
@owner_flag
@seconds_flag("--ttl", f"How many seconds the claim lasts. [default: {DEFAULT_TTL}]")
@json_flag
def claim(name: str, owner: str | None, ttl: float | None, as_json: bool) -> None:
    """Reserve a task for a time, so that other owners cannot work on it.

    \b
    Example:
      onward task claim alpha --owner night-shift --ttl 3600
    """
    from onward.actions.task.claim import claim_task

    report = claim_task(Home.current(), name, owner, ttl or DEFAULT_TTL)
    _tell(report, _claimant(report), as_json=as_json)


@task.command()
@task_argument
@owner_flag
@click.option("--force", is_flag=True, help="Release the claim even if it is another owner's.")
@json_flag
def release(name: str, owner: str | None, force: bool, as_json: bool) -> None:
    """Give up your claim on a task.

    \b
    Example:
      onward task release alpha --owner night-shift
    """
    from onward.actions.task.release import release_task

    report = release_task(Home.current(), name, owner, force=force)
    _tell(report, _claimant(report), as_json=as_json)


@task.command()
@click.argument("names", metavar="TASK...", shell_complete=task_names, nargs=-1, required=True)
@click.option(
    "--remove", is_flag=True, help="Remove its worktree too. The work is kept in a git ref."
)
@trust_flag
@json_flag
def close(names: tuple[str, ...], remove: bool, trust: bool, as_json: bool) -> None:
    """Close a task. Its sessions are kept, and any claim on it ends.

    \b
    Example:
      onward task close alpha --remove
    """
    from onward.actions.task.close import close_and_remove, close_task

    home = Home.current()
    action = partial(close_and_remove, tell=print_event) if remove else close_task

    def close_one(task: Task) -> tuple[Report, Exit]:
        closing = partial(action, home, task.id)
        return with_consent(home, closing, trust=trust, as_json=as_json), Exit.OK

    def show(report: Report) -> None:
        shown = ("left_running", "left_away")
        notes = "".join(f"\n{e.message}" for e in report.findings if e.kind in shown)
        removed = ", and its worktree is removed" if remove else ""
        click.echo(styled(f"{report.task} is closed{removed}.{notes}"))

    tasks = chosen_tasks(home, names)
    act_on_each(home, tasks, close_one, as_list=len(names) > 1, as_json=as_json, show=show)


@task.command()
@task_argument
@click.option(
    "-m", "--message", metavar="TEXT", help="The commit message. [default: the task's description]"
)
@owner_flag
@json_flag
def commit(name: str, message: str | None, owner: str | None, as_json: bool) -> None:
    """Commit a task's work to its own branch, so that another task can start from it.

    \b
    Example:
      onward task commit alpha
    """
    from onward.actions.land.commit import commit_task

    report = commit_task(Home.current(), name, message, owner, print_event)
    _tell(report, f"The work of {report.task} is committed to {report.branch}.", as_json=as_json)


@task.command()
@task_argument
@json_flag
def reopen(name: str, as_json: bool) -> None:
    """Reopen a closed task.

    \b
    Example:
      onward task reopen alpha
    """
    from onward.actions.task.reopen import reopen_task

    report = reopen_task(Home.current(), name)
    _tell(report, f"{report.task} is {report.task_state}. Next: {report.next}", as_json=as_json)


@click.command("open")
@task_argument
@role_flag
@folder_flag
@this_branch_flag
@owner_flag
@json_flag
def open_interface(name: str, as_json: bool, **chosen: Any) -> None:
    """Open a task's session in the agent's own interface. No run can start meanwhile.

    \b
    Example:
      onward open alpha
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.open import open_task

    def on_this_terminal(command: list[str], folder: Path, env: Mapping[str, str]) -> None:
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the agent's to handle
        done = subprocess.run(command, cwd=folder, env=env, stdout=2 if as_json else None)
        if done.returncode > 0:
            message = f"{Path(command[0]).name} exited {done.returncode}."
            raise OnwardError(ErrorKind.AGENT_FAILED, message, "Its own message is above.")

    report = open_task(Home.current(), name, Choices(**chosen), on_this_terminal, print_event)
    _tell(report, f"Next: onward continue {report.handle}", as_json=as_json)


def _claimant(report: Report) -> str:
    if report.lease is None:
        return f"Nobody has claimed {report.task}."
    until = local_time(report.lease.expires.timestamp())
    return f"{report.lease.owner} has claimed {report.task} until {until}."


def _tell(report: Report, text: str, *, as_json: bool) -> None:
    if as_json:
        show_report(report, as_json=True)
    else:
        click.echo(styled(text))
