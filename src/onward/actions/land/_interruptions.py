"""Noting in a task's history that its landing was cut short."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.store.registry import Registry
from onward.tasks.transitions.landings import record_failed_landing


@contextmanager
def recording_interruption(registry: Registry, task: Task) -> Iterator[None]:
    """Record a failed landing if Ctrl-C, a closed terminal or `stop` ends it before it is done."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        with suppress(OnwardError):
            now = registry.task_by_id(task.id)
            if now.worktree and now.history.landing in (None, task.history.landing):
                again = Remedy.onward("Land again", "land", task.handle)
                problem = Problem.of(ErrorKind.INTERRUPTED, "It was interrupted.", "", again)
                record_failed_landing(registry, now, now.worktree.base, problem)
        raise
