"""Starting a plan's driver, which outlives its caller."""

import sys

from onward.model.plan import PlanState
from onward.model.task import Task
from onward.model.tokens import without_own_secrets
from onward.plans.observing import observe_plan
from onward.plans.standing import Phase
from onward.store.plan_drivers import latest_driver
from onward.store.plans import driver_lock, plan_dir
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.system.keeping import start_kept
from onward.system.wakeups import Wakeups

LOG = "driver.log"


def wake_finished_plan(registry: Registry, task: Task) -> None:
    """Start the driver again if the task's plan was done, and is not any more after an undo."""
    if not (plan := task.plan or task.lands_plan):
        return
    with registry.admission():
        standing = observe_plan(registry, plan.id)
        left = [each for each in standing.tasks if not each.is_settled]
        if task.plan:
            is_due = [each.name for each in left] == [task.plan.task]
        else:
            is_due = all(each.phase is Phase.UNDONE for each in left)
        if standing.state is PlanState.LOST and is_due:
            ensure_driver(registry.home, plan.id)


def ensure_driver(home: Home, plan_id: str) -> None:
    """Start the plan's driver, unless it has one. The caller has the admission lock.

    A driver decides to exit under that lock too. So one that is alive now will see whatever the
    caller has stored.
    """
    folder, path = plan_dir(home, plan_id), driver_lock(home, plan_id)
    if locks.is_locked(path):
        return
    earlier = latest_driver(folder)
    module, places = "onward.actions.plan._driver_process", (str(home.state), str(home.settings))
    env = without_own_secrets(home.env)
    with locks.locked(path) as lock:
        command = [sys.executable, "-P", "-m", module, *places, plan_id]
        start_kept(command, [lock], folder / LOG, env)
    with Wakeups() as wakeups:  # until it is on record, it would end with a caller's run
        wakeups.on_change(folder)
        while latest_driver(folder) == earlier and locks.is_locked(path):
            wakeups.wait(1)
