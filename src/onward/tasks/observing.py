"""Looking at what `standing` needs besides a history: locks, the clock and the task's folder."""

import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.trees import task_trees
from onward.model.history import TaskState
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.tasks.following import unended_follow
from onward.tasks.standing import Folder, Observed, Standing, standing

# Returns what the task's folder is like now, or None if that is not known yet.
FolderReader = Callable[[Task], Folder | None]


def standing_of(
    registry: Registry,
    task: Task,
    read_folder: FolderReader | None = None,
    *,
    with_landing_job: bool = False,
) -> Standing:
    """Return where the task is now.

    Reading its folder takes time, so that is done only with `read_folder`, and only where it
    could make a verdict stale. A caller that has the task's lock leaves out `with_landing_job`.
    """
    history, run = task.history, task.history.latest_run
    while run and run.end is None and (run := registry.run(run.id)).end:
        history = registry.task_by_id(task.id).history  # it has ended since the task was read
        run = history.latest_run
    is_landing = with_landing_job and locks.is_locked(registry.landing_job_lock(task))
    is_half_sent = history.sent is not None and not history.sent.delivered
    is_delivering = is_half_sent and locks.is_locked(registry.delivery_lock(task))
    if is_half_sent and not is_delivering:
        history = registry.task_by_id(task.id).history  # it may have been delivered just now
    is_followed = False
    if unended_follow(history):
        is_followed = is_landing or locks.is_locked(registry.landing_job_lock(task))
        if not is_followed:  # its job may have ended just now
            latest = registry.task_by_id(task.id).history
            history = history if unended_follow(latest) else latest
    observed = Observed(time.time(), run, is_landing=is_landing, is_delivering=is_delivering)
    observed = replace(observed, is_followed=is_followed)
    now = standing(history, observed)
    folder = read_folder(task) if read_folder and _can_be_stale(task, now) else None
    if now.is_outdated_by(folder):
        return standing(history, replace(observed, folder=folder))
    return now


def is_followed(registry: Registry, task: Task) -> bool:
    """Return whether a living job follows the task's pull request."""
    return bool(unended_follow(task.history)) and locks.is_locked(registry.landing_job_lock(task))


def read_folder(home: Home, task: Task) -> Folder:
    if not Path(task.folder).is_dir():
        return Folder(exists=False)
    return Folder(exists=True, tree=task_trees(home, task).snapshot())


def folder_key(task: Task) -> tuple[str, str]:
    """Return a key that is the same for tasks whose folders must give the same tree."""
    return task.folder, "" if task.has_own_handoff_dir else task.handoff_dir


def _can_be_stale(task: Task, now: Standing) -> bool:
    """Return whether a change to the folder could make the task's verdict stale.

    It cannot once the worktree is removed, as the verdict is then about work kept in a commit.
    Nor can it while the work is away.
    """
    is_removed = task.worktree is not None and task.own_worktree is None
    is_at_rest = not now.state.is_live and now.task_state is not TaskState.CLOSED
    is_here = not is_removed and task.history.away is None
    return bool(is_at_rest and is_here and now.verdict and now.verdict.tree)
