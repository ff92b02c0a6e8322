"""What can go wrong with a task while nothing that is stored of it changes."""

from pathlib import Path
from typing import NamedTuple

from onward.model.history import TaskState
from onward.model.task import Task
from onward.runs.stalls import stall_of
from onward.tasks.standing import Standing


class Troubles(NamedTuple):
    stall: str | None = None  # why its live run is getting nowhere
    is_worktree_deleted: bool = False


def troubles_of(task: Task, now: Standing, at: float) -> Troubles:
    """Return the task's troubles at the time `at`. This is cheap enough to call every second."""
    if now.state.is_live:
        # Only whole minutes count, as a stall's message says how long it has lasted.
        since = (now.run and now.run.progress.active_at) or at
        stall = stall_of(task, now.run, at - (at - since) % 60)
        return Troubles(stall=stall.message if stall else None)
    worktree = task.own_worktree if now.task_state is TaskState.ACTIVE else None
    return Troubles(is_worktree_deleted=worktree is not None and not Path(worktree.path).exists())
