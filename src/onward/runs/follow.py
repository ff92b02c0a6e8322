"""Following runs from outside, woken by change."""

import time
from collections.abc import Callable, Sequence

from onward.model.run import Event, Run
from onward.store.events import EventReader
from onward.store.registry import Registry
from onward.system.wakeups import Wakeups

# Told of what is new whenever there may be something, and at least once a second.
Progress = Callable[[Run, list[Event]], None]


def follow(
    registry: Registry,
    run_ids: Sequence[str],
    *,
    progress: Progress | None = None,
    timeout: float | None = None,
    until: Callable[[Run], bool] = lambda run: not run.state.is_live,
) -> list[Run]:
    """The runs as they are when `until` holds for all of them, or when time is up."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    readers = {run_id: EventReader(registry.home.run_dir(run_id)) for run_id in run_ids}
    with Wakeups() as wakeups:
        for run_id in run_ids:
            wakeups.on_change(registry.home.run_dir(run_id))
        while True:
            runs = [registry.run(run_id) for run_id in run_ids]
            if progress:
                for run in runs:
                    progress(run, list(readers[run.id].new_events()))
            if all(map(until, runs)) or time.monotonic() >= deadline:
                return runs
            wakeups.wait(min(1, deadline - time.monotonic()))
