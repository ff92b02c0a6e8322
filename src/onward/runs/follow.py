"""Following runs from outside, woken by change."""

import time
from collections.abc import Callable, Sequence

from onward.model.history import Run
from onward.model.run import Event
from onward.runs.relays import revive_relay
from onward.store.events import EventReader
from onward.store.registry import Registry
from onward.system.wakeups import Wakeups

# Called with a run and its new events whenever there may be some, and at least once a second.
Progress = Callable[[Run, list[Event]], None]


def follow(
    registry: Registry,
    run_ids: Sequence[str],
    *,
    progress: Progress | None = None,
    timeout: float | None = None,
    until: Callable[[Run], bool] = lambda run: not run.state.is_live,
    only_same_purpose: bool = False,
) -> list[Run]:
    """Return the runs as they are when `until` is true of all of them, or when time is up.

    A supervisor may go straight on with another run, as when the other agent takes over. That run
    is then followed in place of the first, unless `only_same_purpose` and it is for something else.
    """
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    readers: dict[str, EventReader] = {}

    def look(run_id: str) -> Run:
        folder = registry.home.run_dir(run_id)
        if run_id not in readers:
            readers[run_id] = EventReader(folder)
            wakeups.on_change(folder)
        run = registry.run(run_id)
        revive_relay(registry, run)
        if progress:
            progress(run, list(readers[run_id].new_events()))
        if run.end and (next_id := run.end.next_run):
            if not only_same_purpose or registry.run(next_id).spec.purpose is run.spec.purpose:
                return look(next_id)
        return run

    with Wakeups() as wakeups:
        while True:
            runs = list(map(look, run_ids))
            if all(map(until, runs)) or time.monotonic() >= deadline:
                return runs
            run_ids = [run.id for run in runs]
            wakeups.wait(min(1, deadline - time.monotonic()))
