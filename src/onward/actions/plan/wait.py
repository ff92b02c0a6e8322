"""`plan wait`: follow a plan until it stops running. Giving up on it leaves it running."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from onward.actions.plan._finding import find_plan, plan_handle
from onward.actions.plan.status import plan_report, plan_status
from onward.model.plan import PlanReport, PlanState
from onward.model.run import State
from onward.plans.observing import observe_plan
from onward.plans.restraints import pause_due
from onward.plans.standing import PlanStanding
from onward.store.plans import driver_lock, latest_entry_number
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.system.wakeups import Wakeups

# The system announces a lock's release a moment before the lock is free, so look again this often.
_LOOK_AGAIN_SECONDS = 2


def wait_for_plan(
    home: Home,
    name: str | None,
    timeout: float | None = None,
    progress: Callable[[PlanReport], None] = lambda _: None,
    folder: Path | None = None,
) -> PlanReport:
    """Return the plan's report once it has ended or only a person can move it on, or time is up.

    `progress` is called with the report whenever that may have changed.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    with Registry(home) as registry, Wakeups() as wakeups:
        plan = find_plan(registry, name, folder)
        wakeups.on_change(home.state, driver_lock(home, plan.id).parent)
        while True:
            last_entry = latest_entry_number(registry)
            standing = observe_plan(registry, plan.id)
            progress(report := plan_report(standing, plan_handle(registry, plan)))
            if not _is_moving(standing):
                report = plan_status(home, plan.id)  # which also looks at the tasks' files
                if report.state is not PlanState.RUNNING:
                    return report
            if time.monotonic() >= deadline:
                return report
            while time.monotonic() < deadline and _is_current(registry, standing, last_entry):
                wakeups.wait(min(_LOOK_AGAIN_SECONDS, deadline - time.monotonic()))


def _is_moving(standing: PlanStanding) -> bool:
    """Return whether the plan runs, or its driver is about to say why it pauses."""
    is_pausing = standing.state is PlanState.NEEDS_YOU and pause_due(standing) is not None
    return is_pausing or standing.state is PlanState.RUNNING


def _is_current(registry: Registry, standing: PlanStanding, last_entry: int) -> bool:
    """Return whether nothing has happened that could change a state in the plan.

    This costs the same for a plan of any size. A run's progress, which changes often, is no news.
    """
    registry.database.await_writer()
    if latest_entry_number(registry) != last_entry:
        return False
    for started in (each.started for each in standing.tasks if each.started):
        run = started.now.run
        if run and started.now.is_live:
            if _outline(registry.run(run.id).state) != _outline(run.state):
                return False
        elif started.now.state.is_live:  # a job is landing it
            if not locks.is_locked(registry.landing_job_lock(started.task)):
                return False
    return locks.is_locked(driver_lock(registry.home, standing.plan.id))


def _outline(state: State) -> tuple[bool, ...]:
    return state.is_live, state is State.STUCK, state is State.LIMITED
