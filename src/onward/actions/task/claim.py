"""`task claim`: take or renew the lease on a task."""

import time

from onward.actions.task._inspect import report_on
from onward.actions.task._leases import owner_or_default, require_available
from onward.model.report import Report
from onward.model.task import Lease
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.lifecycle import set_lease


def claim_task(home: Home, name: str, owner: str | None, ttl: float) -> Report:
    """Claim the task for `ttl` seconds, or renew the owner's lease on it."""
    owner = owner_or_default(home, owner)
    with Registry(home) as registry, registry.admission():
        task = registry.task(name)
        require_available(registry, task, owner)
        set_lease(registry, task, Lease(owner, time.time() + ttl, ttl))
        return report_on(registry, task)
