"""`task reopen`: bring a closed task back."""

from onward.actions.land._remove_worktree import (
    close_and_remove_worktree,
)
from onward.actions.task._inspect import report_on
from onward.actions.task._start_run import require_no_other_task
from onward.actions.task._task_lock import task_lock
from onward.model.history import TaskState
from onward.model.report import Report
from onward.model.worktree import Stage
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.lifecycle import reopen


def reopen_task(home: Home, name: str) -> Report:
    with Registry(home) as registry, registry.admission():
        task = registry.task(name)
        if task.state is TaskState.CLOSED:
            with task_lock(registry, name) as (_, task):
                for session in task.current_sessions:
                    require_no_other_task(registry, session, task.id)
                if task.worktree and task.worktree.stage is Stage.REMOVING:
                    task, _findings = close_and_remove_worktree(
                        registry, task, None, lambda *_: None
                    )
                task = reopen(registry, task)
        return report_on(registry, task)
