"""`stop` and `check`."""

from functools import partial
from typing import Any

import click

from onward.cli.consent import with_consent
from onward.cli.flags import (
    check_flags,
    json_flag,
    optional_task_argument,
    refresh_flag,
    tasks_argument,
    test_changes_flag,
    this_branch_flag,
    trust_flag,
)
from onward.cli.live_view import print_event
from onward.cli.output import leave
from onward.cli.report_output import show_report
from onward.cli.task_arguments import act_on_each, chosen_id, chosen_tasks
from onward.model.errors import Exit
from onward.model.remedies import shell_line
from onward.model.verdict import Judgement, announcing
from onward.system.home import Home


@click.command()
@tasks_argument
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Stop every plan, and every task that has anything running.",
)
@click.option("--dry-run", is_flag=True, help="Only list the processes that would be ended.")
@json_flag
def stop(names: tuple[str, ...], everything: bool, dry_run: bool, as_json: bool) -> None:
    """End a task's run and every process that it started. The session is kept.

    \b
    Example:
      onward stop fix-login add-search
    """
    from onward.actions.task.stop import plan_stop, stop_task, tasks_to_stop

    if bool(names) == everything:
        raise click.UsageError("Name one or more tasks, or use --all.")
    home, action = Home.current(), plan_stop if dry_run else stop_task
    tasks = tasks_to_stop(home) if everything else chosen_tasks(home, names)
    plans = _stop_plans(home, dry_run=dry_run) if everything else 0
    if plans and not dry_run:  # a plan may have started a task meanwhile
        tasks = list({task.id: task for task in (*tasks, *tasks_to_stop(home))}.values())
    if not (tasks or plans or as_json):
        click.echo("Nothing is running.")
    act_on_each(
        home,
        tasks,
        lambda task: (action(home, task.id), Exit.OK),
        as_list=len(names) != 1,
        as_json=as_json,
    )


def _stop_plans(home: Home, *, dry_run: bool) -> int:
    """Stop the running plans, which would start other tasks. Return how many there were."""
    from onward.actions.plan.overview import running_plans
    from onward.actions.plan.stop import stop_plan

    plans = running_plans(home)
    for plan in plans:
        if dry_run:
            print_event("note", f"Would stop the plan {plan.name}.")
        else:
            resume = shell_line("onward", "plan", "resume", stop_plan(home, plan.id).handle or "")
            print_event("note", f"Stopped the plan {plan.name}. To continue it: {resume}")
    return len(plans)


@click.command()
@optional_task_argument
@check_flags
@test_changes_flag
@this_branch_flag
@refresh_flag
@trust_flag
@json_flag
def check(name: str | None, trust: bool, as_json: bool, **chosen: Any) -> None:
    """Run a task's checks again, for a new verdict.

    No agent is started, except a read-only one to review newly rewritten tests.
    Inside a task's worktree, TASK may be left out.

    \b
    Example:
      onward check fix-login --check "pytest -q"
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.check import check_task

    home = Home.current()
    name = chosen_id(home, name)
    action = partial(check_task, home, name, Choices(**chosen), announcing(print_event))
    report = with_consent(home, action, trust=trust, as_json=as_json, may_create=False)
    show_report(report, as_json=as_json)
    if report.verdict and report.verdict.rejects:
        leave(Exit.REJECTED)
    if report.verdict is Judgement.UNVERIFIED and report.state.exit_code is Exit.OK:
        leave(report.exit_code)  # 3 if the work is held, or with --require-verified
