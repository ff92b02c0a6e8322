"""Holding a task's lock, or being told who does."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from onward.model.errors import OnwardError
from onward.model.run import Run, State
from onward.model.task import Task
from onward.runs.lost_runs import take_over_lost_run
from onward.store.registry import Registry
from onward.system import locks

# A supervisor frees the task's lock a moment after it has recorded its ending.
_HANDOVER_SECONDS = 2


class LockedTask(NamedTuple):
    """The task's lock, and the task and its run as they were once it was had."""

    lock: int
    task: Task
    run: Run


def busy(task: Task, doing: str = "") -> OnwardError:
    if doing:
        return OnwardError(
            "task_busy", f"The task {task.name} is {doing}.", "Try again after that."
        )
    return OnwardError(
        "task_busy",
        f"The task {task.name} is busy with its run {task.run}.",
        f"Follow it with `onward watch {task.name}`, or end it with `onward stop {task.name}`.",
    )


@contextmanager
def task_lock(registry: Registry, name: str, doing: str = "") -> Iterator[LockedTask]:
    """`doing` is left in the lock's file, for those who are refused meanwhile."""
    task, run = registry.task_and_run(name)
    path = registry.task_lock(task)
    lock = None if run.state.is_live else locks.acquire(path, _HANDOVER_SECONDS)
    if lock is None:
        raise busy(task, "" if run.state.is_live else path.read_text(errors="replace"))
    try:
        os.ftruncate(lock, 0)
        os.write(lock, f"{doing} (process {os.getpid()})".encode() if doing else b"")
        yield LockedTask(lock, *registry.task_and_run(name))
    finally:
        os.close(lock)


@contextmanager
def taking_over(registry: Registry, name: str, doing: str = "") -> Iterator[LockedTask]:
    """The task's lock, for one who will drive its session: no lost run's agent is left on it."""
    with task_lock(registry, name, doing) as held:
        if held.run.state is State.LOST:
            take_over_lost_run(registry, held.task, held.run)
        yield held
