"""Opening the SQLite file, migrating it, and wording its failures."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from onward.model.errors import OnwardError
from onward.system import locks

# Never edit one that was released: append. `user_version` counts those applied.
# Records are JSON, so a new field with a default needs no migration.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE tasks (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL)",
        "CREATE TABLE runs (id TEXT PRIMARY KEY, task TEXT NOT NULL, record TEXT NOT NULL)",
        "CREATE INDEX runs_by_task ON runs (task)",
        "CREATE TABLE messages (id INTEGER PRIMARY KEY, task TEXT NOT NULL, text TEXT NOT NULL,"
        " delivered INTEGER NOT NULL DEFAULT 0)",
        "CREATE TABLE leases (task TEXT PRIMARY KEY, record TEXT NOT NULL)",
        "CREATE TABLE trusted (file TEXT NOT NULL, commands TEXT NOT NULL,"
        " PRIMARY KEY (file, commands))",
    ),
)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.explained():
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
        if self._version() != len(MIGRATIONS):
            self._migrate()

    def query(self, sql: str, *values: object) -> list[Any]:
        with self.explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Writers queue here, so what is read inside still holds when it is written."""
        try:
            self.query("BEGIN IMMEDIATE")
            yield
            self.query("COMMIT")
        finally:
            self._connection.rollback()

    def await_writer(self) -> None:
        """For one who is woken by a write to the file, which comes before its commit."""
        with self.transaction():
            pass

    def data_version(self) -> int:
        """It differs once another connection has changed anything."""
        return int(self.query("PRAGMA data_version")[0][0])

    def verify(self) -> None:
        [(answer,), *_] = self.query("PRAGMA quick_check")
        if answer != "ok":
            raise self._explain(sqlite3.DatabaseError(answer))

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise self._explain(error) from error

    def _version(self) -> int:
        version: int = self.query("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            raise OnwardError(
                "database_newer",
                f"{self.path} was written by a newer Onward.",
                "Upgrade Onward. The file was not changed.",
            )
        return version

    def _migrate(self) -> None:
        # SQLite does not wait its turn to switch to WAL, so first starts queue on our own lock.
        with locks.locked(self.path.with_suffix(".lock")):
            self.path.parent.chmod(0o700)
            self.query("PRAGMA journal_mode = WAL")
            with self.transaction():
                for statements in MIGRATIONS[self._version() :]:
                    for statement in statements:
                        self.query(statement)
                self.query(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _explain(self, error: Exception) -> OnwardError:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith("SQLITE_FULL"):
            return OnwardError(
                "disk_full", f"The disk is full ({self.path}).", "Free some space and try again."
            )
        if code.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")):
            return OnwardError(
                "database_unavailable",
                f"{self.path} cannot be used: {error}.",
                "Check that the disk is not full and that the folder is writable.",
            )
        return OnwardError(
            "database_damaged",
            f"{self.path} is damaged: {error}.",
            "Onward has left it as it is. Restore a backup, or move it aside to start afresh: "
            "your folders, handoffs and the agents' sessions are not in it.",
        )
