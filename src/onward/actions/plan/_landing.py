"""Taking a plan's finished task one step towards the plan's branch."""

import time
from contextlib import suppress

from msgspec.structs import replace

from onward.actions.land.land import land_without_runs
from onward.actions.plan._branch import require_branch
from onward.actions.plan._room import room_for_a_run
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._leases import require_available
from onward.actions.task._start_run import start_run
from onward.actions.task._task_lock import LockedTask, taking_over
from onward.actions.task.review import review_task
from onward.model.entries import LandingTried, Mending
from onward.model.errors import ErrorKind, OnwardError, Problem, explain
from onward.model.history import last
from onward.model.plan_history import Plan
from onward.model.remedies import Remedy
from onward.model.role import Role
from onward.model.run import Purpose
from onward.model.task import Task
from onward.plans.landing import Need, Step, next_need
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.next_run import RunPlan, plan_run
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import send_back
from onward.tasks.transitions.landings import record_failed_landing


def take_step(home: Home, plan: Plan, task_id: str, choices: Choices | None = None) -> None:
    """Do the one thing that the task needs next, unless somebody else has its lock.

    A landing runs the checks, and starts no run. A review or a send-back starts a run with
    `choices`, and returns at once. A failure goes into the task's history, so that the task then
    needs a person.
    """
    with Registry(home) as registry:
        _take_step(registry, plan, task_id, choices or Choices())


def _take_step(registry: Registry, plan: Plan, task_id: str, choices: Choices) -> None:
    began, step = time.time(), _need_of(registry, plan, registry.task_by_id(task_id)).step
    try:
        if step is Step.LAND:
            require_branch(registry, plan)
            land_without_runs(registry, task_id, Choices(owner=choices.owner), lambda *_: None)
        elif step is Step.REVIEW:
            with room_for_a_run(registry, plan):
                review_task(registry.home, task_id, choices)
        elif step is Step.SEND_BACK:
            with room_for_a_run(registry, plan):
                _send_back(registry, plan, task_id, choices)
    except (OnwardError, OSError) as error:
        if explain(error).kind != ErrorKind.TASK_BUSY:
            _record_failure(registry, plan, registry.task_by_id(task_id), explain(error), began)


def _need_of(registry: Registry, plan: Plan, task: Task) -> Need:
    now = standing_of(registry, task)
    return next_need(task.history, now, review=plan.choices.review, resumed=plan.resumed_at)


def _send_back(registry: Registry, plan: Plan, task_id: str, choices: Choices) -> None:
    """Start the task's agent on a conflict, failing checks, holds or a review's findings."""
    with registry.admission(), taking_over(registry, task_id) as (lock, task):
        require_available(registry, task, choices.owner)
        need, now = _need_of(registry, plan, task), standing_of(registry, task)
        if need.step is not Step.SEND_BACK:  # a person has acted meanwhile
            return
        if need.mends is Mending.HOLDS:
            task = send_back(registry, task, now.holds_for_the_agent)
        task = apply_choices(task, choices, Role.IMPLEMENT)
        run = plan_run(task, now, Role.IMPLEMENT, choices.agent)
        if need.mends:
            run = RunPlan(replace(run.spec, purpose=Purpose.WORK), need.mends, run.stand_in)
        start_run(registry, LockedTask(lock, task), run, None, replace(choices, baseline=False))


def _record_failure(
    registry: Registry, plan: Plan, task: Task, problem: Problem, began: float
) -> None:
    """Record why the step failed, unless the landing has done that itself."""
    if not last(task.history.own, LandingTried, lambda t: t.at >= began and bool(t.problem)):
        with suppress(OnwardError):  # the disk may be full
            again = Remedy.onward("Land again", "land", task.handle)
            record_failed_landing(registry, task, plan.branch, problem.retried_by(again))
