"""`diff`, `review` and `land`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from onward.cli import flags
from onward.cli.consent import with_landing_consent
from onward.cli.live_view import live_view, print_event
from onward.cli.output import leave, print_json, styled
from onward.cli.report_output import diffstat, show_report
from onward.cli.run import attend
from onward.cli.status import watch_run
from onward.cli.task_arguments import act_on_each, chosen_id, chosen_tasks
from onward.model.errors import Exit
from onward.model.report import Diff, Report
from onward.model.task import Task
from onward.model.text import harmless, some
from onward.model.worktree import LandingWay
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
@flags.optional_task_argument
@click.option("--stat", is_flag=True, help="List only the changed files, with their line counts.")
@click.option("--patch", "exact", is_flag=True, help="Print an exact patch, for `git apply`.")
@flags.json_flag
def diff(name: str | None, stat: bool, exact: bool, as_json: bool) -> None:
    """Show a task's changes, including uncommitted and untracked files.

    Inside a task's worktree, TASK may be left out.

    \b
    Example:
      onward diff fix-login --stat
    """
    from onward.actions.task.diff import diff_task, exact_patch

    home = Home.current()
    name = chosen_id(home, name)
    if exact and not (as_json or sys.stdout.isatty()):
        click.echo(exact_patch(home, name), nl=False)
    elif as_json:
        print_json(diff_task(home, name))
    else:
        _show_diff(diff_task(home, name), stat=stat)


@click.command()
@flags.optional_task_argument
@click.option(
    "--fix", is_flag=True, help="Send the review's findings to the agent that did the work, to fix."
)
@flags.agent_flag("The reviewer. [default: the agent that did not do the work, if it is installed]")
@flags.model_flag
@flags.this_branch_flag
@flags.owner_flag
@flags.detach_flag
@flags.json_flag
def review(name: str | None, fix: bool, detach: bool, as_json: bool, **chosen: Any) -> None:
    """Have a second agent review a task's changes, read-only.

    --fix uses the last review if the files have not changed since. Otherwise it reviews first.
    Inside a task's worktree, TASK may be left out.

    \b
    Example:
      onward review fix-login --fix
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.review import await_review, fix_findings, review_task

    home, choices = Home.current(), Choices(**chosen)
    name = chosen_id(home, name)
    if fix:
        with live_view() as progress:
            report = fix_findings(home, name, choices, progress)
        if report.state.is_live:
            attend(home, report, detach=detach, as_json=as_json)
    else:
        report = review_task(home, name, choices)
        if not detach:
            report = watch_run(home, report, wait=partial(await_review, home, report.run))
    show_report(report, as_json=as_json)
    leave(Exit.OK if detach and not fix else report.exit_code)


def pull_request_flags(command: Callable[..., None]) -> Callable[..., None]:
    draft = click.option("--draft", is_flag=True, help="With --pr, open it as a draft.")
    pr = click.option(
        "--pr", is_flag=True, help="Push the branch, and open or update its pull request."
    )
    return pr(draft(command))


def landing_way(
    message: str | None, *, squash: bool, push: bool, pr: bool, draft: bool, anyway: bool
) -> LandingWay:
    """Return the way to land that the flags ask for, or refuse flags that do not go together."""
    if squash and (push or pr):
        flag = "--pr" if pr else "--push"
        raise click.UsageError(f"Give --squash or {flag}. A host can squash the pull request.")
    if draft and not pr:
        raise click.UsageError("--draft needs --pr.")
    return LandingWay(squash, push or pr, (message or "").strip() or None, anyway, None, pr, draft)


@click.command()
@flags.tasks_argument
@click.option("--squash", is_flag=True, help="Land the work as a single commit.")
@click.option(
    "--push", is_flag=True, help="Push the task's branch for a pull request, instead of merging it."
)
@pull_request_flags
@click.option(
    "-m",
    "--message",
    metavar="TEXT",
    help="The commit message. [default: made from the task and its summary]",
)
@flags.anyway_flag
@flags.base_flag
@flags.check_flags
@flags.test_changes_flag
@flags.refresh_flag
@flags.trust_flag
@flags.owner_flag
@flags.json_flag
def land(
    names: tuple[str, ...],
    squash: bool,
    push: bool,
    pr: bool,
    draft: bool,
    message: str | None,
    anyway: bool,
    trust: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Merge a task's work into its base branch, if the checks pass on the result.

    Several tasks land one after the other. Inside a task's worktree, TASK may be left out.

    \b
    Example:
      onward land fix-login --squash
    """
    from onward.actions.pull.open import land_as_asked
    from onward.actions.task._chosen_options import Choices

    way = landing_way(message, squash=squash, push=push, pr=pr, draft=draft, anyway=anyway)
    home = Home.current()

    def land_one(task: Task) -> tuple[Report, Exit]:
        with live_view(spinner=False) as progress:

            def attempt(way: LandingWay, ask: bool) -> Report:
                choices = Choices(**chosen)
                return land_as_asked(
                    home, task.id, way, choices, print_event, progress, ask_about_findings=ask
                )

            report = with_landing_consent(home, attempt, way, trust=trust, as_json=as_json)
        if push and not pr and report.exit_code is Exit.OK and not report.pull_request:
            hint = f"Onward can open the pull request too: onward land {task.handle} --pr"
            print_event("note", hint)
        click.echo(err=True)
        return report, report.exit_code

    act_on_each(home, chosen_tasks(home, names), land_one, as_list=len(names) > 1, as_json=as_json)


def _show_diff(diff: Diff, *, stat: bool) -> None:
    if not diff.changes:
        click.echo(f"{diff.task} has changed nothing.", err=True)
    elif stat:
        click.echo("\n".join(diffstat(diff.changes, len(diff.changes))))
    else:
        click.echo(coloured_diff(diff.patch))
        if harmless(diff.patch) != diff.patch or "\ufffd" in diff.patch:
            print_event("note", "Control characters are spelled out. --patch gives exact bytes.")
    if diff.left_out:
        print_event("note", f"Not shown (made by the checks, or too large): {some(diff.left_out)}")


def coloured_diff(patch: str) -> str:
    return "\n".join(map(_coloured, patch.removesuffix("\n").split("\n")))


def _coloured(line: str) -> str:
    style = next((style for start, style in _COLOURS.items() if line.startswith(start)), {})
    return styled(line.removesuffix("\r").replace("\x1b", "\\x1b"), **style)
