"""`plan land`: land the plan's branch on its base, as one task that carries all of its work."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._remove_worktree import require_worktree
from onward.actions.plan._finding import find_plan, plan_handle
from onward.actions.plan._landing_task import has_all_landed_by_hand, landing_task, undone_parts
from onward.actions.plan._merged_pull import finish_if_merged
from onward.actions.plan.status import report_on_plan
from onward.actions.pull._task_pull import fetch_head, tracker_of
from onward.actions.pull.open import land_as_asked
from onward.actions.task._chosen_options import Choices
from onward.actions.task.reopen import reopen_task
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.history import TaskState
from onward.model.plan import PlanReport, PlanState, PlanTaskState
from onward.model.plan_history import Plan
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import count, one_line, some
from onward.model.worktree import Landing, LandingWay
from onward.plans.observing import observe_plan
from onward.plans.standing import PlanStanding
from onward.runs.follow import Progress
from onward.store.plans import plan_by_id
from onward.store.registry import Registry
from onward.system.git import is_ancestor
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.tasks.standing import Standing
from onward.tasks.transitions.plans import record_plan_landing
from onward.worktrees.checkouts import branch_tip


def land_plan(
    home: Home,
    name: str | None,
    way: LandingWay,
    tell: Tell,
    progress: Progress = lambda *_: None,
    drop_checks: tuple[str, ...] = (),
) -> PlanReport:
    """Land or push what is on the plan's branch. Run again, it does only what is left to do.

    `drop_checks` are `Check:` lines that later work has made obsolete.
    """
    with Registry(home) as registry:
        standing = observe_plan(registry, find_plan(registry, name).id)
        _require_finished(standing, plan_handle(registry, standing.plan), anyway=way.anyway)
        finish_if_merged(registry, standing.plan.id, tell)
        standing = observe_plan(registry, standing.plan.id)
        # `anyway` was said of the plan's tasks, and not of a half-resolved conflict.
        way = replace(way, anyway=False)
        for part in undone_parts(registry, standing.plan):
            _land(registry, standing.plan, _reopened(home, part, way), way, tell, progress)
        now = observe_plan(registry, standing.plan.id)
        if not (has_all_landed_by_hand(registry, now) or _was_merged_by_receiver(registry, now)):
            task = landing_task(registry, standing, drop_checks, tell)
            landing = _land(registry, standing.plan, task, way, tell, progress)
            _record_if_whole(registry, standing, landing)
        return report_on_plan(registry, standing.plan.id)


def _land(
    registry: Registry, plan: Plan, task: Task, way: LandingWay, tell: Tell, progress: Progress
) -> Landing:
    report = land_as_asked(registry.home, task.id, way, Choices(), tell, progress)
    landing = registry.task_by_id(task.id).history.landing
    if report.exit_code is not Exit.OK or not landing:
        raise _not_landed(registry, plan, task.id, report)
    tell("step", report.headline)
    return landing


def _was_merged_by_receiver(registry: Registry, standing: PlanStanding) -> bool:
    """Return whether a sent landing task's pull request has merged the plan, and record that.

    Only the forge can tell after a squash.
    """
    plan, main = standing.plan, Path(standing.plan.created.main)
    task = standing.landing_tasks[-1].task if standing.landing_tasks else None
    link, tip = task.history.pull if task else None, branch_tip(main, plan.branch)
    if not (task and task.sent and link and tip and all(t.is_settled for t in standing.tasks)):
        return False
    tracker = tracker_of(registry.home, task)
    if not (pull := tracker.forge.pull(link.number)).merged_at:
        return False
    fetch_head(main, tracker.remote, pull)
    if has_all := is_ancestor(main, tip, pull.head):
        landing = Landing(pull.base, plan.created.start, pull.merge_commit or pull.head)
        record_plan_landing(registry, plan, landing)
    return has_all


def _reopened(home: Home, part: Task, way: LandingWay) -> Task:
    """Return the task of a part that was undone, ready to land again."""
    if way.push:
        raise OnwardError(
            ErrorKind.NOT_DONE,
            f"A part of the plan was undone, and the task {part.name} has that work.",
            "Nothing was pushed.",
            Remedy.onward("Push that part by itself", "land", part.handle, push=True),
        )
    if part.state is TaskState.CLOSED:
        reopen_task(home, part.id)
    return part


def _record_if_whole(registry: Registry, standing: PlanStanding, landing: Landing) -> None:
    """Record the plan as landed if its parts were all of it, as when the rest was skipped."""
    plan = plan_by_id(registry, standing.plan.id)
    if landing.is_final and not plan.has_landed and all(t.is_settled for t in standing.tasks):
        record_plan_landing(registry, plan, landing)


def _require_finished(standing: PlanStanding, handle: str, *, anyway: bool) -> None:
    name, left = standing.plan.name, [each for each in standing.tasks if not each.is_settled]
    if standing.plan.has_landed or not left:
        return
    if standing.state is PlanState.RUNNING or any(e.state is PlanTaskState.RUNNING for e in left):
        raise OnwardError(
            ErrorKind.NOT_DONE,
            f"The plan {name} is still running. Nothing was changed.",
            "",
            Remedy.onward("Wait for it", "plan wait", handle),
            Remedy.onward("Stop it", "plan stop", handle),
        )
    if not anyway:
        names = some([each.handle for each in left])
        raise OnwardError(
            ErrorKind.NOT_DONE,
            f"The plan {name} has {count(len(left), 'task')} left: {names}. Nothing was changed.",
            "",
            Remedy.onward("See what each one needs", "plan status", handle),
            Remedy.retry("Land the finished tasks now, and the others later", anyway=True),
        )


def _not_landed(registry: Registry, plan: Plan, task_id: str, report: Report) -> OnwardError:
    """Return the error that says why the plan did not land, and how to continue."""
    task = registry.task_by_id(task_id)
    now, base = standing_of(registry, task), require_worktree(task, "land").base
    problem = report.problem or (now.failed_landing and now.failed_landing.problem)
    if now.question:
        message = f"The agent that resolves a conflict asks: {one_line(now.question.text, 500)}"
        answer = Remedy.onward("Answer it", "continue", task.handle, prompt=Placeholder("ANSWER"))
        return OnwardError(ErrorKind.NOT_DONE, message, f"{base} was not changed.", answer)
    if problem and problem.kind == ErrorKind.HELD:
        return OnwardError.from_problem(problem)
    return OnwardError(
        ErrorKind.PLAN_NOT_LANDED,
        f"The plan did not land, and {base} was not changed. "
        f"{problem.message if problem else report.headline}",
        f"The merged files are in {task.folder}, as the task {task.name}. Land again after a fix.",
        Remedy.onward("See the evidence", "status", task.handle),
        Remedy.onward("Have an agent fix it", "continue", task.handle),
        *_ways_to_drop(registry, plan, now),
    )


def _ways_to_drop(registry: Registry, plan: Plan, now: Standing) -> Iterator[Remedy]:
    """Yield a remedy for each failing check that is some task's own, and may be obsolete."""
    for check in now.verdict.failed_checks if now.verdict else ():
        if check.is_hidden or check.command in plan.reading.options.checks:
            continue
        owners = [plan.task_name(t.name) for t in plan.file.tasks if check.command in t.checks]
        which = f"this check (from {some(owners)})" if owners else "this check"
        does = f"If later work has made {which} obsolete, land without it"
        yield Remedy.onward(
            does, "plan land", plan_handle(registry, plan), drop_check=check.command
        )
