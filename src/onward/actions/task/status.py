"""`status`: where one task is, or all of them."""

from onward.actions.task._inspect import Inspector
from onward.model.errors import Exit
from onward.model.history import TaskState
from onward.model.report import Report
from onward.runs.relays import pick_up, picked_up
from onward.store.registry import Registry
from onward.system.home import Home

_URGENCY = (Exit.NEEDS_PERSON, Exit.REJECTED, Exit.ERROR, Exit.RUNNING, Exit.OK)


def task_status(home: Home, name: str) -> Report:
    with Registry(home) as registry:
        return Inspector(registry, with_landing_job=True).report(picked_up(registry, name))


def all_statuses(home: Home) -> list[Report]:
    """Return a report on every task: those that need a person first, then the newest."""
    with Registry(home) as registry:
        inspector = Inspector(registry, with_landing_job=True)
        reports = list(map(inspector.report, pick_up(registry, registry.tasks())))
    reports.sort(key=lambda report: report.updated, reverse=True)
    return sorted(reports, key=_urgency)


def _urgency(report: Report) -> int:
    if report.task_state is not TaskState.ACTIVE and not report.needs_you:
        return len(_URGENCY) + (report.task_state is TaskState.CLOSED)
    if report.needs_you and report.exit_code in (Exit.RUNNING, Exit.OK):
        return 0
    return _URGENCY.index(report.exit_code)
