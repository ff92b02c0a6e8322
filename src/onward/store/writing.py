"""Writing tasks, histories, runs and leases. Only `onward.tasks` may import this module."""

from collections.abc import Iterable

from msgspec.structs import asdict

from onward.model.entries import BaseEntry, RunEnded, RunStarted
from onward.model.run import RunProgress, RunSetup
from onward.model.task import Lease, Task
from onward.store.database import Database
from onward.store.registry import as_json

_NOT_IN_RECORD = ("history", "has_namesake", "needs_id")


def put_task(database: Database, task: Task) -> None:
    """Store everything of a task but its history, and what is worked out when it is read."""
    record = {name: value for name, value in asdict(task).items() if name not in _NOT_IN_RECORD}
    sql = "INSERT INTO tasks VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET record = ?3"
    database.query(sql, task.id, task.name, as_json(record))


def append(database: Database, subject: str, entries: Iterable[BaseEntry]) -> None:
    """Add entries to the history of `subject`, which is a task's id."""
    sql = "INSERT INTO history (subject, at, kind, run, record) VALUES (?, ?, ?, ?, ?)"
    for entry in entries:
        is_own_run = isinstance(entry, RunStarted | RunEnded) and entry.sender is None
        run = getattr(entry, "run", None) if is_own_run else None
        database.query(sql, subject, entry.at, entry.__struct_config__.tag, run, as_json(entry))


def add_run(
    database: Database, task: Task, run_id: str, setup: RunSetup, progress: RunProgress
) -> None:
    sql = "INSERT INTO runs VALUES (?, ?, ?, ?)"
    database.query(sql, run_id, task.id, as_json(progress), as_json(setup))


def put_progress(database: Database, run_id: str, progress: RunProgress) -> None:
    database.query("UPDATE runs SET progress = ? WHERE id = ?", as_json(progress), run_id)


def put_lease(database: Database, task: Task, lease: Lease | None) -> None:
    if lease:
        database.query("REPLACE INTO leases VALUES (?, ?)", task.id, as_json(lease))
    else:
        database.query("DELETE FROM leases WHERE task = ?", task.id)
