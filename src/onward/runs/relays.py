"""Starting the relay: the process that stands in for the supervisor of a remote run.

A remote run does not depend on its relay. If that has died, the next command starts another.
"""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from onward.model.history import Run
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.system.keeping import start_kept
from onward.system.wakeups import Wakeups

# How long a command waits for a new relay's first news, before it shows what was last known.
PATIENCE = 15


def launch_relay(home: Home, run_id: str, run_lock: int) -> None:
    """Start the run's relay, and pass it the run's lock while that is still locked."""
    command = [sys.executable, "-P", "-m", "onward.fleet.relay", str(home.state)]
    log = home.run_dir(run_id) / "relay.log"
    start_kept([*command, str(home.settings), run_id], [run_lock], log, home.env)


def revive_relay(registry: Registry, run: Run) -> bool:
    """Start a relay for a live remote run that has none. Return whether one was started."""
    if not run.start.remote or run.end or run.is_alive:
        return False
    # Another command may have the lock for a moment, only to look at it.
    if (lock := locks.acquire(registry.run_lock(run.id), 0.2)) is None:
        return False
    try:
        if registry.run(run.id).end:  # its relay has ended it just now
            return False
        launch_relay(registry.home, run.id, lock)
    finally:
        os.close(lock)
    return True


def pick_up(registry: Registry, tasks: Iterable[Task]) -> list[Task]:
    """Return the tasks, after catching up with any remote run that nothing here was following."""
    tasks, since = list(tasks), time.time()
    latest = (task.history.latest_run for task in tasks)
    away = [registry.run(run.id) for run in latest if run and run.start.remote and not run.end]
    revived = [run.id for run in away if revive_relay(registry, run)]
    for run_id in revived:
        await_news(registry, run_id, since, since + PATIENCE)
    return [registry.task_by_id(task.id) for task in tasks] if revived else tasks


def picked_up(registry: Registry, name: str, folder: Path | None = None) -> Task:
    """Return the task of that name, as `pick_up` does."""
    return pick_up(registry, [registry.task(name, folder)])[0]


def await_news(registry: Registry, run_id: str, since: float, deadline: float) -> Run:
    """Return the run once its relay has written of it after `since`, or has gone."""
    with Wakeups() as wakeups:
        wakeups.on_change(registry.home.run_dir(run_id))
        while True:
            run = registry.run(run_id)
            if not run.is_alive or run.progress.updated > since or time.time() >= deadline:
                return run
            wakeups.wait(0.2)


def stop_request(home: Home, run_id: str) -> Path:
    """Return the file whose existence tells the run's relay, or a later one, to stop the run."""
    return home.run_dir(run_id) / "stop"
