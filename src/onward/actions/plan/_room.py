"""Keeping a plan that an agent started within that agent's `--max-runs`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onward.actions.plan._task_settings import stored_choices
from onward.actions.task._delegated_runs import delegation_lock, live_delegated_runs
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan_history import Plan
from onward.runs.relays import revive_relay
from onward.store.plans import plan_by_id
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
        runs = [run for _, run in live_delegated_runs(registry)]
        for run in runs:  # without a relay, a remote run's lock is free, and its end goes unseen
            revive_relay(registry, run)
        live = [registry.run_lock(run.id) for run in runs]
        yield live if len(live) >= limits.runs else []


@contextmanager
def room_for_a_run(registry: Registry, plan: Plan) -> Iterator[None]:
    """Wait for room, and keep it during the block. Raise `task_busy` if the plan has changed."""
    while True:
        with runs_in_the_way(registry, plan) as held:
            if not held:
                yield
                return
        _await_one_release(held)
        now = plan_by_id(registry, plan.id)
        if now.halt or now.resumed_at != plan.resumed_at:
            raise OnwardError(ErrorKind.TASK_BUSY, "The plan was halted meanwhile.", "Resume it.")


def _await_one_release(held: list[Path]) -> None:
    with Wakeups() as wakeups:
        wakeups.on_change(*held)
        while all(map(locks.is_locked, held)):
            wakeups.wait(_RECHECK_SECONDS)
