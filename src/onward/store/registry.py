"""Tasks, runs and the messages that wait for them."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec

from onward.model.errors import OnwardError
from onward.model.run import ProcessId, Run, State
from onward.model.task import DEFAULT_TTL, Lease, Task, TaskState
from onward.store.database import Database
from onward.system import locks
from onward.system.home import Home

Record = TypeVar("Record", Task, Run, ProcessId, Lease)


class Message(NamedTuple):
    """Something that a person told the agent. It waits until a step has delivered it."""

    id: int
    text: str
    delivered: bool


class Registry:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.database = Database(self.file(home))

    @staticmethod
    def file(home: Home) -> Path:
        return home.state / "onward.db"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def transaction(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    def admission(self) -> AbstractContextManager[int]:
        """Held from looking at the tasks to changing one, so that racing callers take turns."""
        return locks.locked(self.home.state / "admission.lock")

    def task_and_run(self, name: str) -> tuple[Task, Run]:
        task = self.task(name)
        return task, self.run(task.run)

    def tasks_and_runs(self, state: TaskState | None = None) -> list[tuple[Task, Run]]:
        return [(task, self.run(task.run)) for task in self.tasks() if state in (None, task.state)]

    def tasks(self) -> list[Task]:
        return self._records(Task, "SELECT record FROM tasks")

    def find_task(self, name: str) -> Task | None:
        found = self._records(Task, "SELECT record FROM tasks WHERE name = ?", name)
        return found[0] if found else None

    def task(self, name: str) -> Task:
        if task := self.find_task(name):
            return task
        from difflib import get_close_matches

        close = get_close_matches(name[:100], [task.name for task in self.tasks()], n=1)
        guess = f"Did you mean {close[0]}? " if close else ""
        raise OnwardError(
            "unknown_task",
            f"There is no task named {name[:100]!r}.",
            f"{guess}`onward status` lists the tasks.",
        )

    def save_task(self, task: Task) -> None:
        self.database.query("REPLACE INTO tasks VALUES (?, ?)", task.name, _encode(task))

    def run(self, run_id: str) -> Run:
        """The run as it is now: `lost` if it was never ended and nobody holds its lock."""
        run = self._stored_run(run_id)
        if run.state.is_live and not locks.is_locked(self.run_lock(run_id)):
            run = self._stored_run(run_id)  # it may have ended between the two looks
            if run.state.is_live:
                run.state, run.doing = State.LOST, None
        return run

    def runs(self, task: Task) -> list[Run]:
        """Oldest first."""
        rows = self.database.query("SELECT id FROM runs WHERE task = ?", task.id)
        return sorted((self.run(run_id) for (run_id,) in rows), key=lambda run: run.started)

    def keepers(self) -> list[ProcessId]:
        sql = "SELECT json_extract(record, '$.keeper') AS keeper FROM runs WHERE keeper NOT NULL"
        return self._records(ProcessId, sql)

    def run_kept_by(self, keeper: ProcessId) -> Run:
        sql = "SELECT id FROM runs WHERE json_extract(record, '$.keeper') = ?"
        return self.run(self.database.query(sql, _encode(keeper))[0][0])

    def save_run(self, run: Run, task: Task) -> None:
        self.database.query("REPLACE INTO runs VALUES (?, ?, ?)", run.id, task.id, _encode(run))

    def run_lock(self, run_id: str) -> Path:
        """Held for as long as the run is alive."""
        return self.home.run_dir(run_id) / "alive.lock"

    def task_lock(self, task: Task) -> Path:
        """Held by whoever drives the task's session or runs its checks."""
        return self.home.task_dir(task.id) / "task.lock"

    def lease(self, task: Task, run: Run) -> Lease | None:
        """Who holds the task now. Its run renews the lease for as long as it lives.

        That is worked out here, not written by a timer, so it holds through a suspend too.
        """
        now = time.time()
        found = self._records(Lease, "SELECT record FROM leases WHERE task = ?", task.id)
        claim = found[0] if found else None
        renewed = claim and claim.owner == run.owner and claim.expires >= run.started
        if run.state.is_live:
            ttl = claim.ttl if claim and renewed else DEFAULT_TTL
            return Lease(run.owner, now + ttl, ttl)
        if claim and renewed and run.ended:
            claim = Lease(claim.owner, max(claim.expires, run.ended + claim.ttl), claim.ttl)
        return claim if claim and claim.expires > now else None

    def save_lease(self, task: Task, lease: Lease | None) -> None:
        self.database.query("DELETE FROM leases WHERE task = ?", task.id)
        if lease:
            self.database.query("INSERT INTO leases VALUES (?, ?)", task.id, _encode(lease))

    def add_message(self, task: Task, text: str, *, delivered: bool = False) -> None:
        """Saying the same thing twice before it is delivered, as a retry does, says it once."""
        if all(message.text != text for message in self.waiting_messages(task)):
            sql = "INSERT INTO messages (task, text, delivered) VALUES (?, ?, ?)"
            self.database.query(sql, task.id, text, delivered)

    def replace_messages(self, task: Task, messages: Iterable[tuple[str, bool]]) -> None:
        """Each with whether it was delivered."""
        self.database.query("DELETE FROM messages WHERE task = ?", task.id)
        for text, delivered in messages:
            self.add_message(task, text, delivered=delivered)

    def messages(self, task: Task) -> list[Message]:
        sql = "SELECT id, text, delivered FROM messages WHERE task = ? ORDER BY id"
        return [Message(n, text, bool(done)) for n, text, done in self.database.query(sql, task.id)]

    def waiting_messages(self, task: Task) -> list[Message]:
        return [message for message in self.messages(task) if not message.delivered]

    def mark_delivered(self, task: Task, messages: list[Message]) -> None:
        sql = "UPDATE messages SET delivered = 1 WHERE task = ? AND id <= ?"
        self.database.query(sql, task.id, max((message.id for message in messages), default=0))

    def withdraw_messages(self, task: Task) -> None:
        self.database.query("DELETE FROM messages WHERE task = ? AND NOT delivered", task.id)

    def is_trusted(self, file: Path, commands: tuple[str, ...]) -> bool:
        sql = "SELECT 1 FROM trusted WHERE file = ? AND commands = ?"
        return bool(self.database.query(sql, str(file), _encode(commands)))

    def trust(self, file: Path, commands: tuple[str, ...]) -> None:
        self.database.query("REPLACE INTO trusted VALUES (?, ?)", str(file), _encode(commands))

    def _stored_run(self, run_id: str) -> Run:
        return self._records(Run, "SELECT record FROM runs WHERE id = ?", run_id)[0]

    def _records(self, kind: type[Record], sql: str, *values: object) -> list[Record]:
        with self.database.explained():
            rows = self.database.query(sql, *values)
            return [msgspec.json.decode(record, type=kind) for (record,) in rows]


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
