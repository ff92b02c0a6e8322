"""Starting a plan's driver, which outlives its caller."""

import sys

from onward.model.plan import PlanState
from onward.model.task import Task
from onward.model.tokens import without_own_secrets
from onward.plans.observing import observe_plan
from onward.store.plan_drivers import latest_driver
from onward.store.plans import driver_lock, plan_dir
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.system.keeping import start_kept
from onward.system.wakeups import Wakeups

LOG = "driver.log"


def wake_finished_plan(registry: Registry, task: Task) -> None:
    """Start the driver again if the task's plan was done, and now has only this task left."""
    if not task.plan:
        return
    with registry.admission():
        standing = observe_plan(registry, task.plan.id)
        left = [each.name for each in standing.tasks if not each.is_settled]
        if standing.state is PlanState.LOST and left == [task.plan.task]:
            ensure_driver(registry.home, task.plan.id)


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
