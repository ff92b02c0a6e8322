"""What makes a card need a person, though the task's standing does not say so."""

from pathlib import Path
from typing import NamedTuple

from onward.model.history import TaskState
from onward.model.run import State
from onward.model.task import Task
from onward.model.text import one_line
from onward.runs.headlines import problem_message
from onward.runs.stalls import stall_of
from onward.tasks.standing import Standing

_NO_FAILURE = (State.DONE, State.NEEDS_INPUT, State.STOPPED)


class Troubles(NamedTuple):
    stall: str | None = None  # why its live run is getting nowhere
    is_worktree_deleted: bool = False
    failed_review: str | None = None  # why its latest run, a review, did not finish


def troubles_of(task: Task, now: Standing, at: float) -> Troubles:
    """Return the task's troubles at the time `at`. This is cheap enough to call every second."""
    if now.state.is_live:
        # Only whole minutes count, as a stall's message says how long it has lasted.
        since = (now.run and now.run.progress.active_at) or at
        stall = stall_of(task, now.run, at - (at - since) % 60)
        return Troubles(stall=stall.message if stall else None)
    worktree = task.own_worktree if now.task_state is TaskState.ACTIVE else None
    is_deleted = worktree is not None and not Path(worktree.path).exists()
    return Troubles(is_worktree_deleted=is_deleted, failed_review=_failed_review(now))


def _failed_review(now: Standing) -> str | None:
    run = now.run if now.task_state is TaskState.ACTIVE else None
    if not (run and run.spec.is_review) or run.state in _NO_FAILURE:
        return None
    return one_line(f"The review did not finish. {problem_message(run) or ''}".strip(), 300)
