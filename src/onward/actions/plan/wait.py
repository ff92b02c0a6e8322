"""`plan wait`: follow a plan until it stops running. Giving up on it leaves it running."""

import math
import time
from collections.abc import Callable

from onward.actions.plan.status import plan_status
from onward.model.plan import PlanReport, PlanState
from onward.system.home import Home
from onward.system.wakeups import Wakeups


def wait_for_plan(
    home: Home,
    name: str | None,
    timeout: float | None = None,
    progress: Callable[[PlanReport], None] = lambda _: None,
) -> PlanReport:
    """Return the plan's report once it has ended or only a person can move it on, or time is up.

    `progress` is called with the report whenever that may have changed.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    with Wakeups() as wakeups:
        while True:
            progress(report := plan_status(home, name))
            if report.state is not PlanState.RUNNING or time.monotonic() >= deadline:
                return report
            wakeups.wait(min(0.5, deadline - time.monotonic()))
