"""An index of every session on the machine. It is a cache, and is rebuilt if need be."""

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache

import msgspec

from onward.agents import AGENTS
from onward.model.errors import OnwardError
from onward.model.options import AgentName
from onward.redaction import mask
from onward.redaction.known_values import known_values
from onward.sessions.scrubbing import new_secrets, rows_with, secrets_of_removed
from onward.sessions.summaries import Reading, Summary, summarise
from onward.system import locks
from onward.system.home import Home
from onward.system.parallel import map_on_cores

# Raise the number when a summary's shape or meaning changes.
_FILE = "sessions-2.db"
_UNREDACTED_FILE = "sessions-1.db"
_SCHEMA = """
    PRAGMA synchronous = OFF;
    PRAGMA secure_delete = ON;
    PRAGMA page_size = 32768;
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, summary BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS said (path BLOB NOT NULL, start INTEGER NOT NULL, text TEXT);
    CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, seen BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS said_by_file ON said (path, start);
"""
_WORTH_CORES = 30_000_000  # bytes to read
_MAX_CORES = 3  # each is a process of some 30 MB
_Job = tuple[str, AgentName, tuple[int, int], Summary | None]
_known_in = cache(known_values)  # for one refresh


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(_SCHEMA)
        connection.create_function("folded", 1, str.casefold, deterministic=True)
        decoder = msgspec.msgpack.Decoder(Summary)
        rows = connection.execute("SELECT path, summary FROM files")
        self.files = {os.fsdecode(path): decoder.decode(summary) for path, summary in rows}

    def refresh(self, home: Home) -> None:
        env = home.env
        present = dict(_transcripts(env))
        with self._connection:
            for path in self.files.keys() - present.keys():
                del self.files[path]
                for table in ("files", "said"):
                    self._execute(f"DELETE FROM {table} WHERE path = ?", path)
            jobs = [
                (path, agent, version, old)
                for path, (agent, version) in present.items()
                if (old := self.files.get(path)) is None or old.version != version
            ]
            for reading in _read_all(jobs):
                self._store(reading)
            _known_in.cache_clear()
            self._catch_up_on_secrets(home, jobs)

    def find(self, word: str) -> dict[str, int]:
        """Return each file in which the word was said, with the row where it first was.

        This is a plain scan, as Chinese has no spaces to make words of, and the text is small.
        """
        if word.isascii() or word.lower() == word.upper():  # LIKE knows only ASCII's cases
            pattern = "".join(f"\\{c}" if c in "%_\\" else c for c in word)
            test, value = "text LIKE ? ESCAPE '\\'", f"%{pattern}%"
        else:
            test, value = "instr(folded(text), ?)", word.casefold()
        sql = f"SELECT path, rowid FROM said NOT INDEXED WHERE {test} ORDER BY rowid DESC"
        return {os.fsdecode(path): row for path, row in self._connection.execute(sql, [value])}

    def text(self, row: int) -> str:
        sql = "SELECT text FROM said WHERE rowid = ?"
        return str(self._connection.execute(sql, [row]).fetchone()[0])

    def _catch_up_on_secrets(self, home: Home, jobs: list[_Job]) -> None:
        folders = {each.folder for each in self.files.values() if each.folder}
        active = {self.files[path].folder for path, *_ in jobs}
        secrets = new_secrets(self._connection, folders, active, home.env)
        if secrets := secrets | secrets_of_removed(home, folders & active):
            self._scrub(secrets)

    def _scrub(self, secrets: set[str]) -> None:
        for row, text in list(rows_with(self._connection, secrets)):
            sql = "UPDATE said SET text = ? WHERE rowid = ?"
            self._connection.execute(sql, [mask(text, secrets), row])
        for path, each in self.files.items():
            if any(secret in f"{each.name} {each.request}" for secret in secrets):
                each.name, each.request = (
                    t and mask(t, secrets) for t in (each.name, each.request)
                )
                self._execute(
                    "REPLACE INTO files VALUES (?, ?)", path, msgspec.msgpack.encode(each)
                )

    def _store(self, reading: Reading) -> None:
        path, summary = reading.path, reading.summary
        self.files[path] = summary
        self._execute("REPLACE INTO files VALUES (?, ?)", path, msgspec.msgpack.encode(summary))
        self._execute("DELETE FROM said WHERE path = ? AND start >= ?", path, reading.since)
        parts = ((reading.since, reading.settled_text), (summary.checkpoint, reading.recent_text))
        for start, text in parts:
            if text:
                self._execute(
                    "INSERT INTO said VALUES (?, ?, ?)", path, start, text.replace("\0", " ")
                )

    def _execute(self, sql: str, path: str, *values: object) -> None:
        self._connection.execute(sql, (os.fsencode(path), *values))


@contextmanager
def current_index(home: Home) -> Iterator[Index]:
    """Yield the index, brought up to date.

    It is kept on disk if possible, and else in memory: the state folder is read-only in a sandbox,
    and a disk may be full.
    """
    with ExitStack() as stack:
        try:
            home.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(locks.locked(home.state / "sessions.lock"))
            (home.state / _UNREDACTED_FILE).unlink(missing_ok=True)
            index = _refreshed(stack, str(home.state / _FILE), home)
        except (OSError, sqlite3.Error, msgspec.DecodeError):
            with suppress(OSError):
                (home.state / _FILE).unlink()
            index = _refreshed(stack, ":memory:", home)
        yield index


def _refreshed(stack: ExitStack, file: str, home: Home) -> Index:
    index = Index(stack.enter_context(closing(sqlite3.connect(file))))
    index.refresh(home)
    return index


def _transcripts(env: dict[str, str]) -> Iterator[tuple[str, tuple[AgentName, tuple[int, int]]]]:
    for name, agent in AGENTS.items():
        for path in agent.all_transcripts(env):
            with suppress(OSError):
                about = os.stat(path)  # noqa: PTH116
                if stat.S_ISREG(about.st_mode):
                    yield path, (name, (about.st_size, about.st_mtime_ns))


def _read_all(jobs: list[_Job]) -> Iterator[Reading]:
    jobs.sort(key=_unread, reverse=True)
    cores = _MAX_CORES if sum(map(_unread, jobs)) >= _WORTH_CORES else 1
    if cores > 1:
        from onward.redaction.scanning import load_quick_rules  # a warm index never needs it

        load_quick_rules()
    return (reading for _, reading in map_on_cores(_read, jobs, Reading, cores))


def _unread(job: _Job) -> int:
    _, _, (size, _), old = job
    return size - (old.checkpoint if old else 0)


def _read(job: _Job) -> Reading:
    """Summarise one file. An unreadable one counts as empty, and is tried again next time."""
    path, agent, _, _ = job
    with suppress(OSError, OnwardError):
        return summarise(*job, _known_in)
    return Reading(path, Summary(agent, (0, 0)), 0, "", "")
