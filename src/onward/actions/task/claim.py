"""`task claim`: take or renew the lease on a task."""

import time

from onward.actions.task._leases import owner_or_default, require_available
from onward.model.report import Report
from onward.model.task import Lease
from onward.runs.reports import build_report
from onward.store.registry import Registry
from onward.system.home import Home


def claim_task(home: Home, name: str, owner: str | None, ttl: float) -> Report:
    """Claiming again renews the lease."""
    owner = owner_or_default(home, owner)
    with Registry(home) as registry, registry.admission():
        task, run = registry.task_and_run(name)
        require_available(registry, task, run, owner)
        registry.save_lease(task, Lease(owner, time.time() + ttl, ttl))
        return build_report(registry, task, run)
