"""`task close`: put a task away, with or without its worktree."""

from pathlib import Path

from onward.actions.land._remove_worktree import (
    clear_worktree,
    close_and_remove_worktree,
    mark_closed,
    report_with,
    require_removable,
    require_worktree,
)
from onward.actions.task._project_settings import removal_hook
from onward.actions.task._task_lock import task_lock
from onward.actions.task.status import Inspector
from onward.model.report import Report
from onward.model.run import Tell
from onward.store.registry import Registry
from onward.system.home import Home


def close_task(home: Home, name: str) -> Report:
    """Its sessions and its folder are kept. Its lease is cleared, whoever holds it."""
    with Registry(home) as registry, registry.admission(), task_lock(registry, name) as held:
        mark_closed(registry, held.task)
        return Inspector(registry).report(held.task, held.run)


def close_and_remove(home: Home, name: str, tell: Tell) -> Report:
    """The worktree and its branch go. The work stays in a ref."""
    with Registry(home) as registry, task_lock(registry, name, "being removed") as (_, task, run):
        worktree = require_worktree(task, "remove")
        hook = None
        if worktree.in_use:
            hook = removal_hook(registry, Path(worktree.main))
            require_removable(registry, task, worktree)
            clear_worktree(registry, task)
        findings = close_and_remove_worktree(registry, task, worktree, hook, tell)
        return report_with(registry, task, run, findings)
