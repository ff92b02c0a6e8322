"""`plan run`, `status`, `wait`, `stop`, `resume`, `skip` and `land`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from onward.cli import flags
from onward.cli.consent import with_consent
from onward.cli.land import landing_way, pull_request_flags
from onward.cli.live_view import live_view, print_event
from onward.cli.output import leave
from onward.cli.plan_arguments import (
    detach_flag,
    plan_argument,
    plan_names,
    planned_task_names,
    reworded,
)
from onward.cli.plan_output import attend_plan, follow_plan, show_plan
from onward.model.plan import MAX_TASKS, PlanChoices
from onward.system.home import Home


@click.group()
def plan() -> None:
    """Run a file of tasks unattended, and land each one that is verified.

    \b
    Example:
      onward plan run PLAN.md --check "pytest -q"
    """


@reworded(
    max_cost="Spend at most this many US dollars on the whole plan. Codex reports no cost.",
    detach="Return at once, and leave the plan going in the background.",
    base="The branch that the plan starts from, and that `plan land` lands it on.",
    checks="A command that must pass for every task. Repeatable. [default: the `checks` setting]",
    hidden_checks="A check for every task that the agents are not shown. Repeatable.",
    agent="The agent for tasks that name none. [default: the `agent` setting, else claude]",
    timeout="End each run after this many seconds.",
    on_limit="What to do at an agent's usage limit: end the run, wait for the reset, or switch to "
    "the other agent. [default: wait]",
    trust="Trust the commands in the plan's file and the repository's settings, without asking.",
    worktree="Changes nothing: each task of a plan has a worktree.",
    this_branch="Changes nothing: each task of a plan has its own branch.",
    refresh_settings="Changes nothing: a plan reads the settings when it is run or resumed.",
)
@plan.command()
@click.argument("file", type=flags.PLACE)
@click.option("--name", metavar="N", help="The plan's name. [default: made from the file's name]")
@click.option(
    "--parallel",
    type=click.IntRange(1, MAX_TASKS),
    metavar="N",
    help="Run at most this many tasks at a time. [default: 2]",
)
@click.option(
    "--review", is_flag=True, help="Have the other agent review each task before it lands."
)
@click.option(
    "--remote/--local",
    default=None,
    help="Run the tasks on the workers of the fleet, or here. Either way, they land here. "
    "[default: as when the plan was last run, else here]",
)
@click.option("--dry-run", is_flag=True, help="Only show the tasks and their order. Start nothing.")
@flags.run_flags
def run(file: Path, dry_run: bool, trust: bool, detach: bool, as_json: bool, **chosen: Any) -> None:
    """Run the tasks in a file, and land them on the branch plan/NAME.

    The flags of `onward run` are defaults for the tasks. The plan outlives this command.

    \b
    Example:
      onward plan run PLAN.md --check "pytest -q" --parallel 4
    """
    from onward.actions.task._chosen_options import Choices

    given = {name: chosen.pop(name) for name in PlanChoices.__struct_fields__}
    whole = PlanChoices(**{name: value for name, value in given.items() if value is not None})
    home, choices = Home.current(), Choices(**chosen)
    if dry_run:
        from onward.actions.plan.dry_run import preview
        from onward.cli.plan_graph import show_dry_run

        show_dry_run(*preview(home, file, whole, choices), as_json=as_json)
        return
    from onward.actions.plan.run import run_plan

    start = partial(run_plan, home, file, whole, choices, keep_parallel=not given["parallel"])
    started = with_consent(home, start, trust=trust, as_json=as_json, may_create=False)
    attend_plan(home, started, detach=detach, as_json=as_json)


@plan.command()
@plan_argument
@click.option("--all", "every_task", is_flag=True, help="List every task, even past one screen.")
@flags.json_flag
def status(name: str | None, every_task: bool, as_json: bool) -> None:
    """Show what has landed, what needs you, and what waits for what.

    \b
    Example:
      onward plan status
    """
    from onward.actions.plan.status import plan_status

    report = plan_status(Home.current(), name)
    leave(show_plan(report, as_json=as_json, every_task=every_task))


@plan.command()
@plan_argument
@click.option(
    "--timeout",
    type=flags.WAITING_TIME,
    metavar="S",
    help="Give up after this many seconds, with exit code 8.",
)
@flags.json_flag
def wait(name: str | None, timeout: float | None, as_json: bool) -> None:
    """Wait until a plan has ended, or only you can move it on.

    \b
    Example:
      onward plan wait --timeout 3600
    """
    from onward.actions.plan.status import plan_status

    home = Home.current()
    leave(show_plan(follow_plan(home, plan_status(home, name), timeout), as_json=as_json))


@plan.command()
@plan_argument
@flags.json_flag
def stop(name: str | None, as_json: bool) -> None:
    """Stop a plan and its running tasks. All work is kept, and `plan resume` continues it.

    \b
    Example:
      onward plan stop
    """
    from onward.actions.plan.stop import stop_plan

    show_plan(stop_plan(Home.current(), name), as_json=as_json)


@plan.command()
@plan_argument
@click.option(
    "--max-cost",
    type=flags.DOLLARS,
    metavar="USD",
    help="A new cost limit for the whole plan, including what it has already spent.",
)
@flags.trust_flag
@detach_flag
@flags.json_flag
def resume(
    name: str | None, max_cost: float | None, trust: bool, detach: bool, as_json: bool
) -> None:
    """Continue a plan that was stopped, paused or interrupted.

    The plan's file is read again, for the tasks that have not started.

    \b
    Example:
      onward plan resume
    """
    from onward.actions.plan.resume import resume_plan

    home = Home.current()
    start = partial(resume_plan, home, name, max_cost=max_cost)
    started = with_consent(home, start, trust=trust, as_json=as_json, may_create=False)
    attend_plan(home, started, detach=detach, as_json=as_json)


@plan.command()
@click.argument("name", metavar="PLAN", shell_complete=plan_names)
@click.argument("task", metavar="TASK", shell_complete=planned_task_names)
@flags.json_flag
def skip(name: str, task: str, as_json: bool) -> None:
    """Leave a task out, so that the tasks after it can start.

    \b
    Example:
      onward plan skip search parser
    """
    from onward.actions.plan.skip import skip_task

    show_plan(skip_task(Home.current(), name, task), as_json=as_json)


@plan.command()
@plan_argument
@click.option("--squash", is_flag=True, help="Land the work as a single commit.")
@click.option(
    "--push", is_flag=True, help="Push the plan's branch for a pull request, instead of merging it."
)
@pull_request_flags
@click.option(
    "-m", "--message", metavar="TEXT", help="The commit message. [default: made from the plan]"
)
@click.option("--anyway", is_flag=True, help="Land the finished tasks, even if others are left.")
@click.option(
    "--drop-check",
    "drop_checks",
    multiple=True,
    metavar="CMD",
    help="Leave out a task's `Check:` line that later work has made obsolete. Repeatable.",
)
@flags.trust_flag
@flags.json_flag
def land(
    name: str | None,
    squash: bool,
    push: bool,
    pr: bool,
    draft: bool,
    message: str | None,
    anyway: bool,
    drop_checks: tuple[str, ...],
    trust: bool,
    as_json: bool,
) -> None:
    """Merge a plan's branch into its base, if the checks pass.

    \b
    Example:
      onward plan land search --squash
    """
    from onward.actions.plan.land import land_plan

    way = landing_way(message, squash=squash, push=push, pr=pr, draft=draft, anyway=anyway)
    home = Home.current()
    with live_view(spinner=False) as progress:
        action = partial(land_plan, home, name, way, print_event, progress, drop_checks)
        report = with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
    click.echo(err=True)
    show_plan(report, as_json=as_json)
