"""`task close` and `task reopen`."""

from onward.actions.starting import require_no_other_task, task_lock
from onward.actions.status import Inspector
from onward.model.report import Report
from onward.model.task import TaskState
from onward.runs.continuity import keep_copies
from onward.store.registry import Registry
from onward.system.home import Home


def close_task(home: Home, name: str) -> Report:
    """Its sessions and its folder are kept. Its lease is cleared, whoever holds it."""
    with Registry(home) as registry, registry.admission(), task_lock(registry, name) as held:
        keep_copies(home, held.task)
        held.task.state = TaskState.CLOSED
        with registry.transaction():
            registry.save_task(held.task)
            registry.save_lease(held.task, None)
        return Inspector(registry).report(held.task, held.run)


def reopen_task(home: Home, name: str) -> Report:
    with Registry(home) as registry, registry.admission():
        task, run = registry.task_and_run(name)
        if task.state is TaskState.CLOSED:
            for session in task.current_sessions:
                require_no_other_task(registry, session, task.name)
            task.state = TaskState.ACTIVE
            registry.save_task(task)
        return Inspector(registry).report(task, run)
