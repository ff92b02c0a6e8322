"""`task reopen`: bring a closed task back."""

from onward.actions.land._remove_worktree import (
    close_and_remove_worktree,
)
from onward.actions.task._start_run import require_no_other_task
from onward.actions.task._task_lock import task_lock
from onward.actions.task.status import Inspector
from onward.model.report import Report
from onward.model.task import TaskState
from onward.model.worktree import Stage
from onward.store.registry import Registry
from onward.system.home import Home


def reopen_task(home: Home, name: str) -> Report:
    with Registry(home) as registry, registry.admission():
        task, run = registry.task_and_run(name)
        if task.state is TaskState.CLOSED:
            with task_lock(registry, name) as (_, task, run):
                for session in task.current_sessions:
                    require_no_other_task(registry, session, task.name)
                if task.worktree and task.worktree.stage is Stage.REMOVING:
                    close_and_remove_worktree(registry, task, task.worktree, None, lambda *_: None)
                task.mark_sent(task.sent)
                registry.save_task(task)
        return Inspector(registry).report(task, run)
