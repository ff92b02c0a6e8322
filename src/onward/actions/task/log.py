"""`log`: a task's history."""

from onward.model.report import LogEntry
from onward.runs.log_entries import log_entries
from onward.store.registry import Registry
from onward.system.home import Home


def task_log(home: Home, name: str) -> list[LogEntry]:
    with Registry(home) as registry:
        task = registry.task(name)
        return log_entries(task.history, registry.latest_run(task))
