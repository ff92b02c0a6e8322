"""`task close` and `task reopen`."""

from pathlib import Path

from onward.actions import retiring
from onward.actions.holding import task_lock
from onward.actions.project import removal_hook
from onward.actions.starting import require_no_other_task
from onward.actions.status import Inspector
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import TaskState
from onward.model.worktree import Stage
from onward.store.registry import Registry
from onward.system.home import Home


def close_task(home: Home, name: str) -> Report:
    """Its sessions and its folder are kept. Its lease is cleared, whoever holds it."""
    with Registry(home) as registry, registry.admission(), task_lock(registry, name) as held:
        retiring.mark_closed(registry, held.task)
        return Inspector(registry).report(held.task, held.run)


def close_and_remove(home: Home, name: str, tell: Tell) -> Report:
    """The worktree and its branch go. The work stays in a ref."""
    with Registry(home) as registry, task_lock(registry, name, "being removed") as (_, task, run):
        worktree = retiring.require_worktree(task, "remove")
        hook = None
        if worktree.in_use:
            hook = removal_hook(registry, Path(worktree.main))
            retiring.require_removable(registry, task, worktree)
            retiring.clear_worktree(registry, task)
        findings = retiring.retire(registry, task, worktree, hook, tell)
        return retiring.report_with(registry, task, run, findings)


def reopen_task(home: Home, name: str) -> Report:
    with Registry(home) as registry, registry.admission():
        task, run = registry.task_and_run(name)
        if task.state is TaskState.CLOSED:
            with task_lock(registry, name) as (_, task, run):
                for session in task.current_sessions:
                    require_no_other_task(registry, session, task.name)
                if task.worktree and task.worktree.stage is Stage.REMOVING:
                    retiring.retire(registry, task, task.worktree, None, lambda *_: None)
                task.mark_sent(task.sent)
                registry.save_task(task)
        return Inspector(registry).report(task, run)
