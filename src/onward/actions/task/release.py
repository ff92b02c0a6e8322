"""`task release`: give up the lease on a task."""

from onward.actions.task._leases import owner_or_default, require_no_other_owner
from onward.model.report import Report
from onward.runs.reports import build_report
from onward.store.registry import Registry
from onward.system.home import Home


def release_task(home: Home, name: str, owner: str | None, *, force: bool) -> Report:
    with Registry(home) as registry, registry.admission():
        task, run = registry.task_and_run(name)
        if not force:
            require_no_other_owner(registry, task, run, owner_or_default(home, owner))
        registry.save_lease(task, None)
        return build_report(registry, task, run)
