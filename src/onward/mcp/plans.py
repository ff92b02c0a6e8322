"""The tools that start a plan and follow it."""

from collections import Counter
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from onward.actions.plan.delegate import allowed_plan, delegate_plan, resume_within_limits
from onward.actions.plan.dry_run import dry_run
from onward.actions.plan.stop import stop_plan
from onward.actions.plan.wait import wait_for_plan
from onward.actions.task._chosen_options import Choices
from onward.mcp.arguments import LONGEST_WAIT, Checks, Folder
from onward.mcp.tools import READS, RUNS_ANYTHING, Call, Tool, acts
from onward.model.charter import Action
from onward.model.errors import Exit
from onward.model.options import AgentName, Permissions, Text
from onward.model.plan import MAX_TASKS, PlanChoices, PlanReport, PlanTaskState
from onward.plans import summary

_MOST_TASKS = 50
_MOST_URGENT_FIRST = (PlanTaskState.NEEDS_YOU, PlanTaskState.RUNNING, PlanTaskState.WAITING)
_ACTIONS = {Exit.OK: Action.CONSUME, Exit.RUNNING: Action.POLL, Exit.NEEDS_PERSON: Action.ESCALATE}


class RunPlan(Struct, kw_only=True, forbid_unknown_fields=True):
    file: Text
    folder: Folder
    parallel: Annotated[int, Meta(ge=1, le=MAX_TASKS)] = PlanChoices().parallel
    max_cost: Annotated[float, Meta(gt=0, le=1e6, description="US dollars in all.")] | None = None
    review: bool = False
    dry_run: bool = False
    agent: AgentName | None = None
    permissions: Permissions | None = None
    checks: Checks = ()


class NamedPlan(Struct, forbid_unknown_fields=True):
    plan: Text


class WaitForPlan(Struct, forbid_unknown_fields=True):
    plan: Text = ""
    timeout_ms: Annotated[int, Meta(ge=0)] = LONGEST_WAIT * 1000


class PlanPage(PlanReport, frozen=True, kw_only=True):
    action: Action
    headline: str
    counts: dict[str, int]  # of the tasks in each state, as `tasks` may list only some
    next: str | None  # the command that the user most likely wants
    joined: bool  # the plan was there already, and the call changed nothing


def run(call: Call, asked: RunPlan) -> PlanPage:
    """Run a file of tasks unattended, on a branch of its own. Then `plan_wait`. Repeating the call
    starts no second plan."""
    file = call.path(asked.file)
    whole = PlanChoices(parallel=asked.parallel, max_cost=asked.max_cost, review=asked.review)
    choices = Choices(
        folder=call.path(asked.folder),
        agent=asked.agent,
        permissions=asked.permissions,
        checks=asked.checks or None,
        owner=call.owner(),
    )
    if asked.dry_run:
        return _page(dry_run(call.home, file, whole, choices))
    report, is_new = delegate_plan(call.home, file, whole, choices, call.caller_limits)
    return _page(report, joined=not is_new)


def wait(call: Call, asked: WaitForPlan) -> PlanPage:
    """Follow a plan, as `wait` does a run."""
    seconds = min(asked.timeout_ms / 1000, LONGEST_WAIT)
    plan_id = allowed_plan(call.home, asked.plan or None, call.caller_limits)

    def progress(report: PlanReport) -> None:
        call.require_wanted()
        call.report(summary.headline(report))

    return _page(wait_for_plan(call.home, plan_id, seconds, progress))


def stop(call: Call, asked: NamedPlan) -> PlanPage:
    """Stop a plan. Its work stays."""
    return _page(stop_plan(call.home, allowed_plan(call.home, asked.plan, call.caller_limits)))


def resume(call: Call, asked: NamedPlan) -> PlanPage:
    """Resume a plan, if the user asks."""
    plan_id = allowed_plan(call.home, asked.plan, call.caller_limits)
    return _page(resume_within_limits(call.home, plan_id, call.owner(), call.caller_limits))


def _page(report: PlanReport, *, joined: bool = False) -> PlanPage:
    """Return the report with what to do next. Of a long plan, it lists the most urgent tasks."""
    ranks = {state: rank for rank, state in enumerate(_MOST_URGENT_FIRST)}
    urgent = sorted(report.tasks, key=lambda each: ranks.get(each.state, len(ranks)))
    shown = {each.task for each in urgent[:_MOST_TASKS]}
    return PlanPage(
        **asdict(replace(report, tasks=tuple(t for t in report.tasks if t.task in shown))),
        action=_ACTIONS[report.state.exit_code],
        headline=summary.headline(report),
        counts=dict(Counter(each.state.value for each in report.tasks)),
        next=summary.next_command(report),
        joined=joined,
    )


TOOLS = (
    Tool("plan_run", run, RUNS_ANYTHING),
    Tool("plan_wait", wait, READS),
    Tool("plan_stop", stop, acts(destructive=True, idempotent=True, open_world=False)),
    Tool("plan_resume", resume, RUNS_ANYTHING),
)
