"""Tasks that are stacked: the base of one is the branch of another."""

from pathlib import Path

from msgspec.structs import replace

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import some
from onward.model.worktree import Landing, Worktree
from onward.store.registry import Registry
from onward.system.git import is_ancestor
from onward.tasks.transitions.lifecycle import update_worktree
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.committing import uncommitted_work


def require_committed(registry: Registry, main: Path, base: str) -> None:
    """Refuse a base that is a task's branch, while that task has work which the branch lacks."""
    for task in _tasks_on_branch(registry, str(main), base):
        worktree = task.own_worktree
        if worktree and Path(worktree.path).is_dir() and (files := uncommitted_work(task)):
            wait = Remedy.onward("Wait for its run to end", "wait", task.handle)
            raise OnwardError(
                ErrorKind.BASE_DIRTY,
                f"The task {task.name} has work that is not committed to {base} yet, so the new "
                f"task would start without it: {some(files, 20)}",
                "",
                *([wait] if registry.live_run(task) else []),
                Remedy.onward("Commit it", "task commit", task.handle),
            )


def restack_tasks_on(registry: Registry, landed: Task) -> list[Task]:
    """Give the base of a task that has landed to the tasks that were stacked on it. Return them."""
    below, landing = landed.worktree, landed.history.final_landing
    if not (below and landing):
        return []
    return [
        _restack(registry, task, task.worktree, landing)
        for task in registry.tasks()
        if task.worktree and not task.history.final_landing
        if (task.worktree.main, task.worktree.base) == (below.main, below.branch)
    ]


def follow_landed_base(registry: Registry, task: Task) -> Task:
    """Return the task, with a new base if its own was the branch of a task that has landed."""
    seen = {task.id}
    while (worktree := task.worktree) and not branch_tip(Path(worktree.main), worktree.base):
        below = _tasks_on_branch(registry, worktree.main, worktree.base)
        landing = below[-1].history.final_landing if below else None
        if landing is None or below[-1].id in seen:
            break
        seen.add(below[-1].id)
        task = _restack(registry, task, worktree, landing)
    return task


def _restack(registry: Registry, task: Task, worktree: Worktree, landing: Landing) -> Task:
    has_start = is_ancestor(Path(worktree.main), worktree.start, landing.commit)
    squash = None if has_start else landing.commit
    moved = replace(worktree, base=landing.base, start_squashed_as=squash)
    return update_worktree(registry, task, moved, task.tracked)


def _tasks_on_branch(registry: Registry, main: str, branch: str) -> list[Task]:
    return [
        task
        for task in registry.tasks()
        if task.worktree and (task.worktree.main, task.worktree.branch) == (main, branch)
    ]
