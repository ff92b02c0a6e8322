"""Making an upgrade of the database safe: a backup first, and no older Onward still at work."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.system import locks
from onward.system.files import unique_stamp


def back_up(connection: sqlite3.Connection, state: Path, version: int) -> None:
    """Copy the database to `backups/`. Only a complete copy gets its final name."""
    backup = state / "backups" / f"onward-{version}-{unique_stamp()}.db"
    backup.parent.mkdir(exist_ok=True)
    partial = backup.with_name("partial")
    partial.unlink(missing_ok=True)
    with closing(sqlite3.connect(partial)) as copy:
        connection.backup(copy)
    partial.rename(backup)


@contextmanager
def once_older_onward_is_idle(
    state: Path, is_upgraded: Callable[[], bool], *, patient: bool
) -> Iterator[None]:
    """Wait until no run or command of the older version is working on a task, and keep it so.

    They would write the old format into the new tables. Every version starts a run under the
    admission lock, and has the task's lock for as long as it works on the task.
    """
    while not is_upgraded():
        with locks.locked(state / "admission.lock"):
            busy = [*filter(locks.is_locked, state.glob("runs/*/alive.lock"))]
            busy += filter(locks.is_locked, state.glob("tasks/*/task.lock"))
            if not busy or is_upgraded():
                yield
                return
        _wait_for(busy[0], patient=patient)
    yield


def _wait_for(lock: Path, *, patient: bool) -> None:
    what = f"the run {lock.parent.name}" if lock.name == "alive.lock" else "a command"
    message = f"The database must be upgraded, and an older Onward is still busy with {what}."
    if not patient or "ONWARD_TASK" in os.environ:  # a run's own agent would wait for itself
        raise OnwardError(ErrorKind.UPGRADE_WAITING, message, "Try again when that has ended.")
    logging.getLogger("onward").warning("%s Waiting for it to end.", message)
    locks.await_release(lock)
