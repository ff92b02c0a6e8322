"""The database's tables, and the migrations that lead to them.

Records are JSON, so a new field with a default needs no migration. For anything else, append one
to `MIGRATIONS`, and never edit one that was released. `user_version` counts those applied.
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path

_FORMAT_1 = (
    "CREATE TABLE tasks (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL)",
    "CREATE TABLE runs (id TEXT PRIMARY KEY, task TEXT NOT NULL, record TEXT NOT NULL)",
    "CREATE INDEX runs_by_task ON runs (task)",
    "CREATE TABLE messages (id INTEGER PRIMARY KEY, task TEXT NOT NULL, text TEXT NOT NULL,"
    " delivered INTEGER NOT NULL DEFAULT 0)",
    "CREATE TABLE leases (task TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE trusted (file TEXT NOT NULL, commands TEXT NOT NULL,"
    " PRIMARY KEY (file, commands))",
)

_FORMAT_2 = (
    # A task is known by its id. Several tasks may have one name.
    "CREATE TABLE tasks (id TEXT PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE,"
    " record TEXT NOT NULL)",
    "CREATE INDEX tasks_by_name ON tasks (name)",
    # `subject` is whose history it is. It is no foreign key, so that a session which has no task
    # can have a history too. `run` is set on the start and the end of a run of this machine.
    "CREATE TABLE history (number INTEGER PRIMARY KEY, subject TEXT NOT NULL, at REAL NOT NULL,"
    " kind TEXT NOT NULL, run TEXT, record TEXT NOT NULL)",
    "CREATE INDEX history_by_subject ON history (subject, number)",
    "CREATE UNIQUE INDEX history_by_run ON history (run, kind) WHERE run NOT NULL",
    "CREATE TRIGGER history_is_never_changed BEFORE UPDATE ON history"
    " BEGIN SELECT RAISE(ABORT, 'a history is only ever added to'); END",
    "CREATE TRIGGER history_is_never_deleted BEFORE DELETE ON history"
    " BEGIN SELECT RAISE(ABORT, 'a history is only ever added to'); END",
    # What is not history: a run's live progress, and what its supervisor was started with.
    "CREATE TABLE runs (id TEXT PRIMARY KEY, task TEXT NOT NULL, progress TEXT NOT NULL,"
    " setup TEXT NOT NULL)",
)


def _to_format_1(connection: sqlite3.Connection, _: Path) -> None:
    for statement in _FORMAT_1:
        connection.execute(statement)


def _to_format_2(connection: sqlite3.Connection, state: Path) -> None:
    """Replace each task's overwritten fields, its runs and its messages by a history."""
    tasks, runs, messages = (
        connection.execute(f"SELECT {columns} FROM {table} ORDER BY rowid").fetchall()
        for table, columns in (
            ("tasks", "record"),
            ("runs", "task, record"),
            ("messages", "task, text, delivered"),
        )
    )
    for statement in ("DROP TABLE tasks", "DROP TABLE runs", "DROP TABLE messages", *_FORMAT_2):
        connection.execute(statement)
    if tasks:
        from onward.store.format_1 import convert

        convert(connection, state, tasks, runs, messages)


# Each is given the connection, inside a transaction, and the state folder.
MIGRATIONS: tuple[Callable[[sqlite3.Connection, Path], None], ...] = (_to_format_1, _to_format_2)
