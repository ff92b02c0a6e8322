"""Opening the SQLite file, upgrading it, and explaining its failures."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from onward.model.errors import ErrorKind, OnwardError
from onward.store.lost_database import damaged, has_stored_tasks, lost, require_not_lost
from onward.store.schema import MIGRATIONS
from onward.system import locks
from onward.system.full_disk import is_full


class Database:
    def __init__(self, path: Path, *, patient: bool = True) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        require_not_lost(path)
        with self.explained():
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
        if self._version() != len(MIGRATIONS):
            self._migrate(patient=patient)

    def query(self, sql: str, *values: object) -> list[Any]:
        with self.explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make what is inside one atomic write. One inside another is part of the outer one.

        Writers queue here, so what is read inside is still true when it is written.
        """
        if self._connection.in_transaction:
            yield
            return
        try:
            self.query("BEGIN IMMEDIATE")
            yield
            self.query("COMMIT")
        finally:
            self._connection.rollback()

    def await_writer(self) -> None:
        """Wait for any open write to commit. inotify fires before that, so call this first."""
        with self.transaction():
            pass

    def data_version(self) -> int:
        """Return a number that changes whenever another connection has changed anything."""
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
                ErrorKind.DATABASE_NEWER,
                f"{self.path} was written by a newer Onward.",
                "Upgrade Onward. The file was not changed.",
            )
        return version

    def _migrate(self, *, patient: bool) -> None:
        from onward.store.upgrading import back_up, once_older_onward_is_idle

        def is_upgraded() -> bool:
            return self._version() in (0, len(MIGRATIONS))  # a new file has no older writer

        state = self.path.parent
        with (
            once_older_onward_is_idle(self._connection, state, is_upgraded, patient=patient),
            # SQLite does not wait for a busy database when it switches to WAL, so use a lock of our
            # own.
            locks.locked(self.path.with_suffix(".lock")),
            self.explained(),
        ):
            if has_stored_tasks(state) and self._version() == 0:
                raise lost(self.path)
            state.chmod(0o700)
            self.query("PRAGMA journal_mode = WAL")
            if not is_upgraded():
                back_up(self._connection, state, self._version())
            with self.transaction():
                for migrate in MIGRATIONS[self._version() :]:
                    migrate(self._connection, state)
                self.query(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _explain(self, error: Exception) -> OnwardError:
        code = getattr(error, "sqlite_errorname", "")
        cannot_write = code.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN"))
        if code.startswith("SQLITE_FULL") or (cannot_write and is_full(self.path.parent)):
            return OnwardError(
                ErrorKind.DISK_FULL,
                f"The disk is full ({self.path}).",
                "Free some space and try again.",
            )
        if code.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")):
            return OnwardError(
                ErrorKind.DATABASE_UNAVAILABLE,
                f"{self.path} cannot be used: {error}.",
                "Check that the disk is not full and that the folder is writable.",
            )
        return damaged(self.path, str(error))
