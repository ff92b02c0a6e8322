"""`diff`, `review` and `land`."""

import sys
from functools import partial
from typing import Any

import click

from onward.cli import flags
from onward.cli.consent import with_consent
from onward.cli.live_view import live_view, print_event
from onward.cli.output import leave, print_json, styled
from onward.cli.report_output import diffstat, show_report
from onward.cli.run import attend
from onward.cli.status import watch_run
from onward.model.errors import Exit
from onward.model.report import Diff
from onward.model.text import harmless, some
from onward.system.home import Home

_COLOURS: dict[str, dict[str, Any]] = {
    "diff ": {"bold": True},
    "+++ ": {"bold": True},
    "--- ": {"bold": True},
    "@@": {"fg": "cyan"},
    "+": {"fg": "green"},
    "-": {"fg": "red"},
}


@click.command()
@flags.task_argument
@click.option("--stat", is_flag=True, help="Only the files, with their line counts.")
@click.option("--patch", "exact", is_flag=True, help="The exact bytes, for `git apply`.")
@flags.json_flag
def diff(name: str, stat: bool, exact: bool, as_json: bool) -> None:
    """Show all of a task's work against its base, uncommitted and untracked included.

    \b
    Example:
      onward diff fix-login --stat
    """
    from onward.actions.task.diff import diff_task, exact_patch

    if exact and not (as_json or sys.stdout.isatty()):
        click.echo(exact_patch(Home.current(), name), nl=False)
    elif as_json:
        print_json(diff_task(Home.current(), name))
    else:
        _show_diff(diff_task(Home.current(), name), stat=stat)


@click.command()
@flags.task_argument
@click.option("--fix", is_flag=True, help="Send the findings to the implementing session.")
@flags.agent_flag("[default: the other one, if it is installed]")
@flags.model_flag
@flags.owner_flag
@flags.detach_flag
@flags.json_flag
def review(name: str, fix: bool, detach: bool, as_json: bool, **chosen: Any) -> None:
    """Have the other agent read a task's diff. It can change nothing.

    With --fix, a review of the files as they are now is used, or else made first.

    \b
    Example:
      onward review fix-login --fix
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.review import has_current_review, review_task, send_findings
    from onward.actions.task.status import task_status

    home, choices = Home.current(), Choices(**chosen)
    if not (fix and has_current_review(home, name)):
        report = review_task(home, name, choices)
        report = report if detach and not fix else watch_run(home, report)
        if not (fix and report.review):
            show_report(report, as_json=as_json)
            leave(Exit.OK if report.review or report.state.is_live else report.exit_code)
    if started := send_findings(home, name, choices):
        attend(home, started, detach=detach, as_json=as_json)
    print_event("note", "The review has no findings, so nothing was sent.")
    show_report(task_status(home, name), as_json=as_json)


@click.command()
@flags.task_argument
@click.option("--squash", is_flag=True, help="Make one commit on the base.")
@click.option("--push", is_flag=True, help="Push the branch for a pull request instead.")
@click.option("-m", "--message", metavar="TEXT", help="[default: the task and its summary]")
@flags.base_flag
@flags.check_flags
@flags.trust_flag
@flags.owner_flag
@flags.json_flag
def land(
    name: str,
    squash: bool,
    push: bool,
    message: str | None,
    trust: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Merge a worktree task's base, check the result, and then move the base.

    \b
    Example:
      onward land fix-login --squash
    """
    from onward.actions.land.land import Way, land_task
    from onward.actions.task._chosen_options import Choices

    if squash and push:
        raise click.UsageError("Give --squash or --push. A host can squash the pull request.")
    home, way = Home.current(), Way(squash, push, (message or "").strip() or None)
    with live_view(spinner=False) as progress:
        action = partial(land_task, home, name, way, Choices(**chosen), print_event, progress)
        report = with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
    click.echo(err=True)
    show_report(report, as_json=as_json)
    leave(report.exit_code)


def _show_diff(diff: Diff, *, stat: bool) -> None:
    if not diff.changes:
        click.echo(f"{diff.task} has changed nothing.", err=True)
    elif stat:
        click.echo("\n".join(diffstat(diff.changes, len(diff.changes))))
    else:
        click.echo("\n".join(map(_coloured, diff.patch.removesuffix("\n").split("\n"))))
        if harmless(diff.patch) != diff.patch or "\ufffd" in diff.patch:
            print_event("note", "Control characters are spelled out. --patch gives exact bytes.")
    if diff.left_out:
        print_event("note", f"Left out, as the checks' output or too large: {some(diff.left_out)}")


def _coloured(line: str) -> str:
    style = next((style for start, style in _COLOURS.items() if line.startswith(start)), {})
    return styled(line.removesuffix("\r").replace("\x1b", "\\x1b"), **style)
