"""`task close`: put a task away, with or without its worktree."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onward.actions.land._remove_worktree import (
    clear_worktree,
    close_and_remove_worktree,
    mark_closed,
    require_removable,
    require_worktree,
)
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_no_other_owner
from onward.actions.task._project_settings import removal_hook
from onward.actions.task._task_lock import task_lock
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.home import Home


def close_task(home: Home, name: str) -> Report:
    """Close a task. Its sessions and its folder are kept, and its lease is cleared."""
    with Registry(home) as registry, _closing(registry, name) as task:
        return _close(registry, task)


def close_task_as(home: Home, name: str, owner: str) -> Report:
    """Close a task, unless another owner has its lease."""
    with Registry(home) as registry, _closing(registry, name) as task:
        require_no_other_owner(registry, task, owner)
        return _close(registry, task)


@contextmanager
def _closing(registry: Registry, name: str) -> Iterator[Task]:
    with registry.admission(), task_lock(registry, name, brings_home=False) as (_, task):
        yield task


def _close(registry: Registry, task: Task) -> Report:
    """Close the task, even if the work of its remote run cannot be brought home."""
    if not task.history.has_run_remotely:
        return report_on(registry, mark_closed(registry, task))
    from onward.fleet.bringing_home import try_to_bring_home

    task, findings = try_to_bring_home(registry, task)
    return report_on(registry, mark_closed(registry, task), findings)


def close_and_remove(home: Home, name: str, tell: Tell) -> Report:
    """Close a task, and remove its worktree and its branch. The work stays in a ref."""
    with Registry(home) as registry, task_lock(registry, name, "being removed") as (_, task):
        worktree = require_worktree(task, "remove")
        hook = None
        if worktree.in_use:
            hook = removal_hook(registry, Path(worktree.main))
            require_removable(registry, task, worktree)
            clear_worktree(registry, task)
        return report_on(registry, *close_and_remove_worktree(registry, task, hook, tell))
