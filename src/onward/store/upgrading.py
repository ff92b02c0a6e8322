"""Making an upgrade of the database safe: a backup first, and no older Onward still at work."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.run import ProcessId
from onward.system import locks, processes
from onward.system.files import rename_durably, unique_stamp


def back_up(connection: sqlite3.Connection, state: Path, version: int) -> None:
    """Copy the database to `backups/`. Only a complete copy gets its final name."""
    backup = state / "backups" / f"onward-{version}-{unique_stamp()}.db"
    backup.parent.mkdir(exist_ok=True)
    partial = backup.with_name("partial")
    partial.unlink(missing_ok=True)
    with closing(sqlite3.connect(partial)) as copy:
        connection.backup(copy)
    rename_durably(partial, backup)


@contextmanager
def once_older_onward_is_idle(
    connection: sqlite3.Connection, state: Path, is_upgraded: Callable[[], bool], *, patient: bool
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
        _wait_for(connection, busy[0], patient=patient)
    yield


def _wait_for(connection: sqlite3.Connection, lock: Path, *, patient: bool) -> None:
    what, supervisor = _who_has(connection, lock)
    stop = [Remedy.outside("Stop that run", "kill", str(supervisor))] if supervisor else []
    message = f"The database must be upgraded, and an older Onward is still busy with {what}."
    if not patient or "ONWARD_TASK" in os.environ:  # a run's own agent would wait for itself
        advice = "Try again when that has ended."
        raise OnwardError(ErrorKind.UPGRADE_WAITING, message, advice, *stop)
    how_to_stop = f" To stop it now: kill {supervisor}" if supervisor else ""
    logging.getLogger("onward").warning("%s Waiting for it to end.%s", message, how_to_stop)
    locks.await_release(lock)


def _who_has(connection: sqlite3.Connection, lock: Path) -> tuple[str, int | None]:
    """Return the task that a lock of format 1 is for, and its living supervisor's pid."""
    sql = (
        "SELECT tasks.name, json_extract(runs.record, '$.supervisor') FROM tasks"
        " JOIN runs ON runs.task = json_extract(tasks.record, '$.id')"
        " WHERE ? IN (runs.id, runs.task) ORDER BY runs.rowid DESC"
    )
    try:
        row = connection.execute(sql, (lock.parent.name,)).fetchone()
    except sqlite3.OperationalError:  # another command has just upgraded the file
        row = None
    if row is None:
        return "a task", None
    supervisor = msgspec.json.decode(row[1] or "null", type=ProcessId | None)
    pid = supervisor.pid if supervisor and processes.is_alive(supervisor) else None
    return f"the task {row[0]}", pid
