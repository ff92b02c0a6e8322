"""Bringing back a task's worktree, with no run."""

from pathlib import Path

from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import follow_move
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available
from onward.actions.task._provide_worktree import set_up_now, store_new_worktree
from onward.actions.task._task_lock import taking_over
from onward.evidence.workspace import Workspace
from onward.model.errors import ErrorKind, OnwardError
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.runs import handoff_dir
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.lifecycle import record_restore


def restore_worktree(home: Home, name: str, owner: str | None, tell: Tell) -> Report:
    """Check the task's branch out again, or the work that Onward kept, and run the set-up.

    A worktree that is there already is left as it is.
    """
    with Registry(home) as registry:
        require_available(registry, registry.task(name), owner)
        with taking_over(registry, name, "getting its worktree back") as (_, task):
            if not (task.own_worktree or task.kept_work):
                message = f"The task {task.name} has no worktree to bring back."
                raise OnwardError(
                    ErrorKind.NO_WORKTREE, message, "Continue the task to work on it again."
                )
            if not (task.own_worktree and Path(task.own_worktree.path).exists()):
                with registry.admission():
                    task = follow_move(task, Choices(worktree=True))
                    task = store_new_worktree(registry, task, None, tell)
                handoff_dir.prepare(task)
                task = set_up_now(registry, _measured(registry, task), tell)
        return report_on(registry, task)


def _measured(registry: Registry, task: Task) -> Task:
    """Record how much work has come back. That comes before the set-up, which may fail."""
    workspace = Workspace(registry.home, task, lambda *_: None)
    workspace.look()
    return record_restore(registry, task, workspace.measure().whole_task)
