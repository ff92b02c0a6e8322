"""`task release`: give up the lease on a task."""

from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_no_other_owner
from onward.model.report import Report
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.lifecycle import set_lease


def release_task(home: Home, name: str, owner: str | None, *, force: bool) -> Report:
    with Registry(home) as registry, registry.admission():
        task = registry.task(name)
        if not force:
            require_no_other_owner(registry, task, owner)
        set_lease(registry, task, None)
        return report_on(registry, task)
