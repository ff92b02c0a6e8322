"""Keeping a plan that an agent started within that agent's `--max-runs`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onward.actions.plan._task_settings import stored_choices
from onward.actions.task._delegated_runs import delegation_lock, live_delegated_runs
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan_history import Plan
from onward.store.registry import Registry
from onward.system import locks
from onward.system.wakeups import Wakeups

# inotify reports that a lock's file was closed just before the lock is free, so look once more.
_RECHECK_SECONDS = 2


@contextmanager
def runs_in_the_way(registry: Registry, plan: Plan) -> Iterator[list[Path]]:
    """Yield the locks of the runs that leave no room for another, or none if there is room.

    No other agent's run can start until the block ends. Take this before the admission lock.
    """
    if not (limits := stored_choices(plan).limits):
        yield []
        return
    with locks.locked(delegation_lock(registry.home)):
        live = [registry.run_lock(run.id) for _, run in live_delegated_runs(registry)]
        yield live if len(live) >= limits.runs else []


@contextmanager
def room_for_a_run(registry: Registry, plan: Plan) -> Iterator[None]:
    """Run the block if there is room. Otherwise wait for a run to end, and raise `task_busy`.

    The caller must then decide anew, as the plan may have been stopped meanwhile.
    """
    with runs_in_the_way(registry, plan) as held:
        if not held:
            yield
            return
    with Wakeups() as wakeups:
        wakeups.on_change(*held)
        while all(map(locks.is_locked, held)):
            wakeups.wait(_RECHECK_SECONDS)
    raise OnwardError(ErrorKind.TASK_BUSY, "There was no room for another run.", "Try again.")
