"""`run`, `continue` and `withdraw`."""

import re
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, NoReturn

import click

from onward.cli.consent import with_consent
from onward.cli.flags import json_flag, owner_flag, run_flags, task_argument, task_names
from onward.cli.output import can_ask, leave, print_json, styled
from onward.cli.report_output import show_report, show_table
from onward.cli.status import wait_for_all, watch_run, worst_exit_code
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.report import Report
from onward.runs.launch import dismiss_standby
from onward.system.home import Home
from onward.system.startup import importing


class _TakesPrompt(click.Command):
    """A command whose prompt may start with a dash. An argument with spaces is never a flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [each for each in self.params if isinstance(each, click.Option)]
        valued = {flag for option in options if not option.is_flag for flag in option.opts}
        flags: list[str] = []
        texts: list[str] = []
        remaining = iter(args)
        for word in remaining:
            if word == "--":
                texts += remaining
            elif word in valued:
                flags += (word, *islice(remaining, 1))
            elif word.partition("=")[0] in valued or re.fullmatch(r"-[!-~]+", word):
                flags.append(word)
            else:
                texts.append(word)
        lacks_value = bool(args) and args[-1] in valued and flags[-1:] == args[-1:]
        return super().parse_args(ctx, flags if lacks_value else [*flags, "--", *texts])


_remote_flag = click.option(
    "--remote/--local",
    default=None,
    help="Run on a worker of the fleet, in a worktree, or on this machine. "
    "[default: where the task last ran, else here]",
)


@click.command("run", cls=_TakesPrompt)
@click.argument("words", nargs=-1, metavar="PROMPT|-")
@click.option(
    "--task",
    "name",
    metavar="NAME",
    shell_complete=task_names,
    help="The task's name. [default: made from the prompt]",
)
@_remote_flag
@run_flags
def run(
    words: tuple[str, ...],
    name: str | None,
    trust: bool,
    detach: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Give a task to an agent, and supervise it until the checks pass.

    \b
    Example:
      onward run "make the failing test pass" --check "pytest -q"
    """
    with importing():
        from onward.actions.task._chosen_options import Choices, vet_prompt
        from onward.actions.task.run import run_task

    home, prompt = Home.current(), prompt_in(words)
    if prompt is None:
        raise click.UsageError("Missing argument 'PROMPT'.")
    choices = Choices(**chosen)
    if (choices.worktree or choices.remote) and can_ask() and not as_json:
        from onward.cli.init import offer_init

        vet_prompt(prompt)
        offer_init(home, choices.folder, name, choices.permissions)
    start = partial(run_task, home, prompt, name, choices)
    attend(
        home,
        with_consent(home, start, trust=trust, as_json=as_json),
        detach=detach,
        as_json=as_json,
    )


@click.command("continue", cls=_TakesPrompt)
@click.argument("name", metavar="TASK", shell_complete=task_names, required=False)
@click.argument("words", nargs=-1, metavar="[PROMPT|-]")
@click.option(
    "--limited",
    is_flag=True,
    help="Continue every task that a usage limit stopped, instead of one TASK.",
)
@click.option(
    "--fresh",
    is_flag=True,
    help="Start a new session from the task's handoff, instead of resuming the old one.",
)
@click.option(
    "--allow-account-switch",
    is_flag=True,
    help="Let Claude Code resume a session of another account under yours, this once.",
)
@_remote_flag
@run_flags
def resume(
    name: str | None,
    words: tuple[str, ...],
    limited: bool,
    trust: bool,
    detach: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Answer, steer or resume a task, in the same session.

    If the task is running, PROMPT is queued for its next step, and `withdraw` takes it back.
    The task remembers most flags for its later runs.

    \b
    Example:
      onward continue fix-login "use the second approach"
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.continue_ import continue_limited, continue_task

    home, choices = Home.current(), Choices(**chosen)
    if limited == (name is not None):
        raise click.UsageError("Give either a TASK or --limited.")
    if name is None:
        _attend_all(home, continue_limited(home, choices), detach=detach, as_json=as_json)
    start = partial(continue_task, home, name, prompt_in(words), choices)
    started = with_consent(home, start, trust=trust, as_json=as_json, may_create=False)
    attend(home, started, detach=detach, as_json=as_json)


@click.command()
@task_argument
@click.argument("which", metavar="[ID]", required=False)
@owner_flag
@json_flag
def withdraw(name: str, which: str | None, owner: str | None, as_json: bool) -> None:
    """Take back the queued messages that the agent has not been given yet.

    To take back only one message, give its ID, which `status TASK` shows.

    \b
    Example:
      onward withdraw fix-login
    """
    from onward.actions.task.withdraw import withdraw_messages

    report = withdraw_messages(Home.current(), name, which, owner)
    if as_json:
        print_json(report)
    for finding in () if as_json else report.findings:
        if finding.kind == "withdrawn":
            click.echo(styled(finding.message))


def prompt_in(words: tuple[str, ...]) -> str | None:
    from onward.actions.task._chosen_options import MAX_PROMPT_BYTES, prompt_too_long

    if not words:
        return None
    if words == ("-",):
        data = sys.stdin.buffer.read(MAX_PROMPT_BYTES + 1)
        if len(data) > MAX_PROMPT_BYTES:
            raise prompt_too_long()
        return data.decode("utf-8-sig")
    if len(words) > 1:
        raise click.UsageError("Put the prompt in quotes, as one argument.")
    return words[0]


def attend(
    home: Home,
    started: Report,
    *,
    detach: bool,
    as_json: bool,
    then: Callable[[Report], None] = lambda _: None,
) -> NoReturn:
    """Follow a run that was just started, unless `detach`, and exit with its code."""
    dismiss_standby()  # a remote run or a queued message has not used it
    if detach:
        show_report(started, as_json=as_json)
        leave(Exit.OK)
    report = watch_run(home, started, with_following=False)
    then(report)
    if report.problem and report.problem.kind == ErrorKind.CHECK_CANNOT_START:
        raise OnwardError.from_problem(report.problem)
    show_report(report, as_json=as_json)
    leave(report.exit_code)


def _attend_all(home: Home, started: list[Report], *, detach: bool, as_json: bool) -> NoReturn:
    dismiss_standby()
    refused = [report for report in started if not report.state.is_live]
    for report in refused:
        click.echo(styled(f"{report.task}: {report.findings[0].message}"), err=True)
    names = [report.handle for report in started if report.state.is_live]
    reports = started
    if names and not detach:
        reports = [*wait_for_all(home, names, with_following=False), *refused]
    if as_json:
        print_json(reports)
    elif reports:
        show_table(reports)
    else:
        click.echo("No task is stopped by a usage limit.")
    leave(worst_exit_code(refused if detach else reports))
