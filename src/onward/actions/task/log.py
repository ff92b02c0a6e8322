"""`log`: a task's history."""

from onward.model.report import LogEntry
from onward.runs.log_entries import log_entries
from onward.runs.relays import picked_up
from onward.runs.reports import with_handle
from onward.store.registry import Registry
from onward.system.home import Home


def task_log(home: Home, name: str) -> list[LogEntry]:
    with Registry(home) as registry:
        task = picked_up(registry, name)
        entries = log_entries(task.history, registry.latest_run(task))
    for entry in entries:
        entry.problem = with_handle(entry.problem, task)
    return entries
