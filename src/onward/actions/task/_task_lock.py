"""Taking a task's lock, or being told who has it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from onward.actions.task._folders import keep_up_with_repository
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.run import State
from onward.model.task import Task
from onward.runs.left_commands import end_left_commands
from onward.runs.relays import picked_up
from onward.store.registry import Registry
from onward.system import locks, started

# A supervisor frees the task's lock a moment after it has recorded its ending.
_HANDOVER_SECONDS = 2


class LockedTask(NamedTuple):
    """The descriptor of a task's lock, and the task as it was once the lock was taken."""

    lock: int
    task: Task


def busy(task: Task, doing: str = "") -> OnwardError:
    if doing:
        return OnwardError(
            ErrorKind.TASK_BUSY, f"The task {task.name} is {doing}.", "Try again after that."
        )
    return OnwardError(
        ErrorKind.TASK_BUSY,
        f"The task {task.name} is busy with its run.",
        "",
        Remedy.onward("Follow the run", "watch", task.handle),
        Remedy.onward("Stop the run", "stop", task.handle),
    )


@contextmanager
def task_lock(
    registry: Registry, name: str, doing: str = "", *, brings_home: bool = True
) -> Iterator[LockedTask]:
    """Take the task's lock, or refuse with what it is busy with.

    `doing` is left in the lock's file, for those who are refused meanwhile. Whatever a killed
    command left of its checks and of its writes to the worktree is cleared up first, and the
    work of a remote run is brought home, unless the caller sees to that.
    """
    task = picked_up(registry, name)
    path, is_running = registry.task_lock(task), registry.live_run(task) is not None
    lock = None if is_running else locks.acquire(path, _HANDOVER_SECONDS)
    if lock is None:
        raise busy(task, "" if is_running else path.read_text(errors="replace"))
    try:
        os.ftruncate(lock, 0)
        os.write(lock, f"{doing} (process {os.getpid()})".encode() if doing else b"")
        end_left_commands(registry, task)
        with started.noting_in(registry.home.task_dir(task.id)):
            task = keep_up_with_repository(registry, registry.task_by_id(task.id))
            if task.worktree:
                from onward.worktrees.merging import clear_up_worktree

                clear_up_worktree(task.worktree)
            yield LockedTask(lock, _at_home(registry, task, brings_home))
    finally:
        os.close(lock)


def _at_home(registry: Registry, task: Task, brings_home: bool) -> Task:
    """Return the task, after bringing home the work of its last run if that was a remote one."""
    if not task.history.has_run_remotely:
        return task
    if registry.live_run(task):  # it has just started, and a remote run does not keep the lock
        raise busy(task)
    from onward.fleet.bringing_home import bring_home

    return bring_home(registry, task) if brings_home else task


@contextmanager
def taking_over(registry: Registry, name: str, doing: str = "") -> Iterator[LockedTask]:
    """Take the lock in order to drive the task's session. A lost run's agent is ended first."""
    with task_lock(registry, name, doing) as (lock, task):
        if (run := registry.latest_run(task)) and run.state is State.LOST:
            from onward.runs.lost_runs import take_over_lost_run

            task = take_over_lost_run(registry, task, run)
        yield LockedTask(lock, task)
