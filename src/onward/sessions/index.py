"""An index of every session on the machine. It is a cache, and is rebuilt if need be."""

import os
import signal
import sqlite3
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import msgspec

from onward.agents import AGENTS
from onward.model.errors import OnwardError
from onward.model.options import AgentName
from onward.sessions.summaries import Reading, Summary, summarise
from onward.system import locks
from onward.system.home import Home

# Raise it when a summary's shape or meaning changes.
_FILE = "sessions-1.db"
_SCHEMA = """
    PRAGMA synchronous = OFF;
    PRAGMA page_size = 32768;
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, summary BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS said (path BLOB NOT NULL, start INTEGER NOT NULL, text TEXT);
    CREATE INDEX IF NOT EXISTS said_by_file ON said (path, start);
"""
_WORTH_WORKERS = 60_000_000  # bytes
_MAX_WORKERS = 3
_BATCHES_EACH = 24
_Job = tuple[str, AgentName, tuple[int, int], Summary | None]


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(_SCHEMA)
        connection.create_function("folded", 1, str.casefold, deterministic=True)
        decoder = msgspec.msgpack.Decoder(Summary)
        rows = connection.execute("SELECT path, summary FROM files")
        self.files = {os.fsdecode(path): decoder.decode(summary) for path, summary in rows}

    def refresh(self, env: dict[str, str]) -> None:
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
            for reading in filter(None, _read_all(jobs)):
                self._store(reading)

    def find(self, word: str) -> dict[str, int]:
        """For each file in which the word was said, the row of its first saying.

        A plain scan, as Chinese has no spaces to make words of, and the text is small.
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
    """On disk if it can be: the state folder is read-only in a sandbox, and a disk may be full."""
    with ExitStack() as stack:
        try:
            home.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(locks.holding(home.state / "sessions.lock"))
            index = _refreshed(stack, str(home.state / _FILE), home)
        except (OSError, sqlite3.Error, msgspec.DecodeError):
            with suppress(OSError):
                (home.state / _FILE).unlink()
            index = _refreshed(stack, ":memory:", home)
        yield index


def _refreshed(stack: ExitStack, file: str, home: Home) -> Index:
    index = Index(stack.enter_context(closing(sqlite3.connect(file))))
    index.refresh(home.env)
    return index


def _transcripts(env: dict[str, str]) -> Iterator[tuple[str, tuple[AgentName, tuple[int, int]]]]:
    for name, agent in AGENTS.items():
        for path in agent.all_transcripts(env):
            with suppress(OSError):
                about = os.stat(path)  # noqa: PTH116
                if stat.S_ISREG(about.st_mode):
                    yield path, (name, (about.st_size, about.st_mtime_ns))


def _read_all(jobs: list[_Job]) -> Iterator[Reading | None]:
    """On several cores if there is much to read. Forking is safe only without other threads."""
    unread = sum(size - (old.checkpoint if old else 0) for _, _, (size, _), old in jobs)
    workers = min(os.cpu_count() or 1, len(jobs), _MAX_WORKERS)
    if unread < _WORTH_WORKERS or workers < 2 or threading.active_count() > 1:
        yield from map(_read, jobs)
        return
    import multiprocessing

    jobs.sort(key=lambda job: -job[2][0])  # the largest first, so that none is left for the end
    with multiprocessing.get_context("fork").Pool(workers, _become_a_worker) as pool:
        batches = [
            jobs[start :: workers * _BATCHES_EACH] for start in range(workers * _BATCHES_EACH)
        ]
        for readings in pool.imap_unordered(_read_batch, batches):
            yield from readings


def _become_a_worker() -> None:
    """The pool ends workers with SIGTERM, which an inherited handler can miss inside a lock."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _read_batch(jobs: list[_Job]) -> list[Reading | None]:
    return list(map(_read, jobs))


def _read(job: _Job) -> Reading | None:
    """One unreadable file must not hide the others."""
    with suppress(OSError, OnwardError):
        return summarise(*job)
    return None
