"""`init`, and the offer of it before a first worktree."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from onward.cli.flags import folder_flag, json_flag
from onward.cli.live_view import print_event
from onward.cli.output import can_ask, indented, leave, print_json, print_problem, styled
from onward.model.init import InitReport
from onward.model.options import Permissions
from onward.model.remedies import Remedy
from onward.model.text import some
from onward.system.home import Home

if TYPE_CHECKING:
    from onward.actions.setup._init_plan import InitPlan


@click.command()
@folder_flag
@click.option("--yes", "-y", is_flag=True, help="Run the proposed commands without asking.")
@click.option(
    "--replace", is_flag=True, help="Propose a new .onward.toml to replace the one you have."
)
@click.option(
    "--anyway", is_flag=True, help="Write and trust the file even if the trial run fails."
)
@click.option(
    "--known-failures", is_flag=True, help="List the tests that already fail as known_failures."
)
@json_flag
def init(
    folder: Path | None, yes: bool, replace: bool, anyway: bool, known_failures: bool, as_json: bool
) -> None:
    """Find the project's checks and set-up, try them, and write .onward.toml.

    The trial runs in a temporary worktree. An existing .onward.toml is tried, and not changed.

    \b
    Example:
      onward init --yes
    """
    from onward.actions.setup.init import plan_init, unproved_report

    home, may_ask = Home.current(), can_ask() and not (yes or as_json)
    plan = plan_init(home, folder, replacing=replace)
    if not plan.is_empty:
        _show_plan(plan)
    if not plan.is_empty and (yes or (may_ask and _agrees_to(plan))):
        report = _carry_out(home, plan, may_ask=may_ask, anyway=anyway, lists=known_failures)
    else:
        report = unproved_report(plan)
    if as_json:
        print_json(report)
    else:
        _show_report(report)
    leave(report.exit_code)


def offer_init(
    home: Home, folder: Path | None, name: str | None, permissions: Permissions | None
) -> None:
    """Offer `init` to the person at the terminal. If they take it and it fails, exit."""
    from onward.actions.setup.init import plan_to_offer

    if plan := plan_to_offer(home, folder, name, permissions):
        click.echo(
            "This project has no .onward.toml yet, so nothing is installed in a new worktree.",
            err=True,
        )
        _show_plan(plan)
        if _agrees_to(plan):
            report = _carry_out(home, plan, may_ask=True, anyway=False)
            _show_report(report, is_offer=True)
            if report.problem and not click.confirm("Start the task without them?", err=True):
                leave(report.exit_code)
        click.echo(err=True)


def _show_plan(plan: "InitPlan") -> None:
    found = f"Found {', '.join(plan.tools)}. " if plan.tools else ""
    title = f"{found}Proposed {plan.file}:"
    if not plan.is_proposal:
        title = f"{plan.file} exists, and stays as it is (--replace proposes a new one):"
    hooks = ((f"{hook.file} runs too:", hook.script) for hook in plan.hooks)
    for heading, text in ((title, plan.text), *hooks):
        click.echo(f"{styled(heading, bold=True)}\n\n{indented(styled(text.strip()))}\n", err=True)


def _agrees_to(plan: "InitPlan") -> bool:
    then = "replace your file" if plan.replaces else "write the file"
    then = then if plan.is_proposal else "trust them"
    return click.confirm(f"Run these commands in a temporary worktree, and then {then}?", err=True)


def _carry_out(
    home: Home, plan: "InitPlan", *, may_ask: bool, anyway: bool, lists: bool = False
) -> InitReport:
    from onward.actions.setup._init_proof import prove
    from onward.actions.setup.init import finish_init

    proof = prove(home, plan, print_event)
    if proof.problem and may_ask and plan.is_proposal and not anyway:
        click.echo(styled(proof.problem.message), err=True)
        anyway = click.confirm("Write the file anyway, to edit it yourself?", err=True)
    if proof.failing and may_ask and not lists:
        click.echo(styled(f"Already failing: {some(list(proof.failing), 20)}"), err=True)
        lists = click.confirm(
            "List them as known_failures, so that they do not block landing?", err=True
        )
    return finish_init(home, plan, proof, anyway=anyway, list_failures=lists)


def _show_report(report: InitReport, *, is_offer: bool = False) -> None:
    if report.problem:
        _show_notes(report)
        problem = report.problem
        print_problem(problem.retried_by(Remedy.onward("", "init")) if is_offer else problem)
        return
    done = f"{'Wrote and trusted' if report.written else 'Trusted'} {report.file}"
    if report.proved:
        click.echo(styled(f"The settings work. {done}", fg="green", bold=True))
    else:
        click.echo(styled(f"The trial run had failures. {done}", fg="yellow", bold=True))
    _show_notes(report)
    if not is_offer:
        click.echo(styled("Next: ", dim=True) + 'onward run "WHAT TO DO" --worktree')


def _show_notes(report: InitReport) -> None:
    for finding in report.findings:
        print_event("note", finding.message)
