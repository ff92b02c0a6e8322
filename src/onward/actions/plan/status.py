"""`plan status`: where one plan is, or all of them."""

from pathlib import Path

from onward.actions.plan._branch import base_with_all_work
from onward.actions.plan._finding import find_plan, plan_handle
from onward.actions.plan._reasons import command_for, reason_for, why_not_landed
from onward.model.plan import (
    LandedPart,
    LandingTaskReport,
    PlanReport,
    PlanState,
    PlanTaskReport,
    PlanTaskState,
)
from onward.model.plan_history import PlanPaused
from onward.model.remedies import shell_line
from onward.model.task import Task
from onward.model.verdict import Judgement
from onward.plans.observing import observe_plan
from onward.plans.restraints import cost_notice
from onward.plans.standing import PlanStanding, TaskStanding
from onward.runs.headlines import headline
from onward.runs.next_command import next_command
from onward.runs.relays import pick_up
from onward.store.plans import created_plans
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.observing import read_folder
from onward.worktrees.checkouts import plan_has_moved


def plan_status(home: Home, name: str | None = None, folder: Path | None = None) -> PlanReport:
    """Return the plan's report. Work that has changed since it was verified reads `stale`."""
    with Registry(home) as registry:
        standing = observe_plan(registry, find_plan(registry, name, folder).id)
        if away := _unfollowed(standing):
            pick_up(registry, away)
            standing = observe_plan(registry, standing.plan.id)
        if unsure := {each.started.task.id for each in _may_be_stale(standing) if each.started}:
            standing = observe_plan(
                registry,
                standing.plan.id,
                lambda task: read_folder(home, task) if task.id in unsure else None,
            )
        return plan_report(standing, plan_handle(registry, standing.plan))


def list_plans(home: Home) -> list[PlanReport]:
    """Return a report on every plan, the newest first."""
    with Registry(home) as registry:
        return [report_on_plan(registry, each.id) for each in reversed(created_plans(registry))]


def report_on_plan(registry: Registry, plan_id: str) -> PlanReport:
    standing = observe_plan(registry, plan_id)
    return plan_report(standing, plan_handle(registry, standing.plan))


def plan_report(standing: PlanStanding, handle: str) -> PlanReport:
    """Return the report for a standing. `handle` is what its commands call the plan."""
    plan = standing.plan
    return PlanReport(
        plan=plan.name,
        state=standing.state,
        branch=plan.branch,
        cost_usd=standing.cost_usd,
        tasks=tuple(_task_report(standing, each, handle) for each in standing.tasks),
        max_cost=plan.choices.max_cost,
        notice=cost_notice(plan),
        id=plan.id,
        handle=handle,
        base=plan.created.base,
        landing=plan.landing,
        part=_landed_part(standing),
        landing_task=_landing_task(standing, handle),
        is_merged=standing.state is PlanState.DONE and bool(base_with_all_work(standing)),
        reason=_why_held_up(standing) or why_not_landed(standing),
    )


def _landed_part(standing: PlanStanding) -> LandedPart | None:
    plan = standing.plan
    if plan.landing or not plan.parts:
        return None
    latest = plan.parts[-1]
    carried = (standing.by_name[name] for name in latest.tasks)
    still_there = tuple(each.handle for each in carried if each.state is PlanTaskState.LANDED)
    return LandedPart(latest.landing, still_there) if still_there else None


def _landing_task(standing: PlanStanding, plan: str) -> LandingTaskReport | None:
    if standing.plan.has_landed or not standing.landing_tasks:
        return None
    task, now = standing.landing_tasks[-1].task, standing.landing_tasks[-1].now
    if not (task.sent or (task.is_open and task.history.last_push)):
        return None
    command = next_command(task, now, [])
    lacks_tasks = task.lands_plan and not task.lands_plan.is_complete
    is_outdated = lacks_tasks or now.failed_landing or plan_has_moved(task)
    if is_outdated and not (task.sent or now.state.is_live):
        command = shell_line(
            "onward", "plan", "land", plan, "--pr" if task.history.pull else "--push"
        )
    return LandingTaskReport(
        task=task.handle,
        pull_request=task.history.pull,
        hand_over=headline(task, now) if task.sent else None,
        next=command,
    )


def _why_held_up(standing: PlanStanding) -> str | None:
    if isinstance(standing.plan.halt, PlanPaused):
        return standing.plan.halt.reason
    limits = standing.limits.values() if standing.state is PlanState.RUNNING else ()
    return ". ".join(each.reason for each in limits) or None


def _unfollowed(standing: PlanStanding) -> list[Task]:
    """Return the tasks whose remote runs nothing here is following, as after a reboot."""
    started = (each.started for each in standing.tasks if each.started)
    return [s.task for s in started if s.now.is_live and s.now.run and not s.now.run.is_alive]


def _may_be_stale(standing: PlanStanding) -> list[TaskStanding]:
    """Return the tasks whose verified work rests in a worktree, where a person may edit it."""
    at_rest = (PlanTaskState.WAITING, PlanTaskState.NEEDS_YOU)
    return [t for t in standing.tasks if t.state in at_rest and t.judgement is Judgement.VERIFIED]


def _task_report(standing: PlanStanding, each: TaskStanding, plan: str) -> PlanTaskReport:
    return PlanTaskReport(
        task=each.handle,
        title=each.planned.title,
        after=tuple(standing.by_name[name].handle for name in each.planned.after),
        state=each.state,
        verdict=each.judgement,
        reason=reason_for(standing, each),
        id=standing.plan.task_ids.get(each.name),
        cost_usd=each.cost_usd,
        next=command_for(plan, standing.plan.branch, each),
        evidence=each.evidence,
    )
