"""Reading tasks, their histories and their runs. `store/writing.py` is the writing half."""

import time
from collections import defaultdict
from contextlib import AbstractContextManager
from itertools import starmap
from pathlib import Path
from typing import Self, TypeVar

import msgspec
from msgspec.structs import replace

from onward.model.entries import Entry, RunEnded, RunStarted
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import History, Run, TaskState
from onward.model.remedies import Remedy
from onward.model.run import ProcessId, RunProgress, RunSetup, State
from onward.model.task import DEFAULT_TTL, Lease, Task
from onward.store import DATABASE_FILE, names
from onward.store.clients import has_gone
from onward.store.database import Database
from onward.system import locks
from onward.system.files import typed_path
from onward.system.home import Home

Record = TypeVar("Record")
# An empty file in the folder of a run whose ending could not be stored.
DISK_FULL_NOTE = "disk-full"

# A task and its history are read in one statement, so that they are from the same moment.
_TASKS = """
    SELECT record, (SELECT group_concat(record) FROM
        (SELECT record FROM history WHERE subject = tasks.id ORDER BY number))
    FROM tasks"""
# The tasks that share a name, each with only the entries that tell whether it is closed.
_NAMESAKES = """
    SELECT lower(name), record, (SELECT group_concat(record) FROM
        (SELECT record FROM history WHERE subject = tasks.id
            AND kind IN ('closed', 'reopened', 'handover', 'arrival') ORDER BY number))
    FROM tasks WHERE name IN (SELECT name FROM tasks {})
        AND (SELECT count(*) FROM tasks AS other WHERE other.name = tasks.name) > 1
    ORDER BY rowid"""
_RUNS = """
    SELECT progress,
        (SELECT record FROM history WHERE run = runs.id AND kind = 'run'),
        (SELECT record FROM history WHERE run = runs.id AND kind = 'run_end')
    FROM runs WHERE id = ?"""


class Registry:
    def __init__(self, home: Home, *, patient: bool = True) -> None:
        """Open the database. Unless `patient`, refuse where an upgrade would have to wait."""
        self.home = home
        self.database = Database(self.file(home), patient=patient)
        self._ids: dict[str, str] = {}  # of the tasks that were found by name

    @staticmethod
    def file(home: Home) -> Path:
        return home.state / DATABASE_FILE

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def transaction(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    def admission(self) -> AbstractContextManager[int]:
        """Take the lock that makes racing callers take turns at starting or changing tasks."""
        return locks.locked(self.home.state / "admission.lock")

    def tasks(self, state: TaskState | None = None) -> list[Task]:
        return [task for task in self._tasks("") if state is None or task.state is state]

    def tasks_named(self, name: str) -> list[Task]:
        """Return the task with that id, or else every task with that name, oldest first."""
        by_id = self._tasks("WHERE id = ?", name)
        return by_id or self._tasks("WHERE name = ? ORDER BY rowid", name)

    def find_task(self, name: str, folder: Path | None = None) -> Task | None:
        """Return the task that a name or an id means in `folder`, by default the current one.

        A name that could mean several is refused. Once found, a name keeps its meaning for as long
        as this registry is open, even if the task is closed and another takes the name.
        """
        if not (namesakes := self.tasks_named(self._ids.get(name, name))):
            return None
        task = names.choose(namesakes, typed_path(folder) if folder else names.current_folder())
        self._ids[name] = task.id
        return task

    def task_using(self, name: str, folder: Path) -> Task | None:
        """Return the task that keeps a new one in `folder` from having that name, if any does.

        That is the project's open task of that name, or the task with that id.
        """
        using = self._tasks_using(name, folder)
        return names.choose(using, folder) if using else None

    def is_name_taken(self, name: str, folder: Path) -> bool:
        return bool(self._tasks_using(name, folder))

    def namesakes(self, condition: str = "", *values: object) -> dict[str, bool]:
        """Return the id of each task that shares its name, with whether it needs that id."""
        groups: dict[str, list[Task]] = defaultdict(list)
        for name, *row in self.database.query(_NAMESAKES.format(condition), *values):
            groups[name].append(self._decoded(*row))
        meant = {name: names.meant_everywhere(group) for name, group in groups.items()}
        return {task.id: task is not meant[name] for name in groups for task in groups[name]}

    def task(self, name: str, folder: Path | None = None) -> Task:
        if task := self.find_task(name, folder):
            return task
        from difflib import get_close_matches

        from onward.store.plan_names import known_only_to_a_plan

        if error := known_only_to_a_plan(self, name):
            raise error
        close = get_close_matches(name[:100], [task.name for task in self.tasks()], n=1)

        raise OnwardError(
            ErrorKind.UNKNOWN_TASK,
            f"There is no task named {name[:100]!r}.",
            f"Did you mean {close[0]}?" if close else "",
            Remedy.onward("List the tasks", "status"),
        )

    def task_by_id(self, task_id: str) -> Task:
        return self._tasks("WHERE id = ?", task_id)[0]

    def task_of(self, run_id: str) -> Task:
        return self._tasks("WHERE id = (SELECT task FROM runs WHERE id = ?)", run_id)[0]

    def is_stored(self, task: Task) -> bool:
        return bool(self.database.query("SELECT 1 FROM tasks WHERE id = ?", task.id))

    def run(self, run_id: str) -> Run:
        """Return the run as it is now. Only its lock can tell a live run from a lost one."""
        run = self._stored_run(run_id)
        if run.end:
            return run
        if locks.is_locked(self.run_lock(run_id)):
            return replace(run, is_alive=True)
        run = self._stored_run(run_id)  # it may have ended between the two looks
        return replace(run, met_full_disk=(self.home.run_dir(run_id) / DISK_FULL_NOTE).exists())

    def latest_run(self, task: Task) -> Run | None:
        latest = task.history.latest_run
        return self.run(latest.id) if latest else None

    def live_run(self, task: Task) -> Run | None:
        latest = task.history.latest_run
        run = self.run(latest.id) if latest and latest.end is None else None
        while run and run.end and run.end.next_run:  # the task was read just before this ended
            run = self.run(run.end.next_run)
        return run if run and run.state.is_live else None

    def runs(self, task: Task) -> list[Run]:
        """Return all of the task's runs on this machine, oldest first."""
        return [self.run(run.id) for run in task.history.own_runs]

    def run_setup(self, run_id: str) -> RunSetup:
        return self._records(RunSetup, "SELECT setup FROM runs WHERE id = ?", run_id)[0]

    def keepers(self) -> list[ProcessId]:
        sql = "SELECT json_extract(progress, '$.keeper') AS keeper FROM runs WHERE keeper NOT NULL"
        return self._records(ProcessId, sql)

    def run_kept_by(self, keeper: ProcessId) -> Run:
        """Return the latest run of the supervisor under that keeper."""
        sql = "SELECT id FROM runs WHERE json_extract(progress, '$.keeper') = ? ORDER BY rowid DESC"
        return self.run(self.database.query(sql, as_json(keeper))[0][0])

    def run_lock(self, run_id: str) -> Path:
        """Return the file that is locked for as long as the run is alive."""
        return self.home.run_dir(run_id) / "alive.lock"

    def task_lock(self, task: Task) -> Path:
        """Return the file that is locked by whoever drives the task's session or checks it."""
        return self.home.task_dir(task.id) / "task.lock"

    def send_lock(self, task: Task) -> Path:
        """Return the file that `send` locks from start to end, in a dry run too."""
        return self.home.task_dir(task.id) / "send.lock"

    def delivery_lock(self, task: Task) -> Path:
        """Return the file that is locked while the task's parcel is being given to its carrier."""
        return self.home.task_dir(task.id) / "delivery.lock"

    def landing_job_lock(self, task: Task) -> Path:
        """Return the file that is locked by a job which resumes a landing, or by `pr follow`."""
        return self.home.task_dir(task.id) / "landing-job.lock"

    def lease(self, task: Task, run: Run | None) -> Lease | None:
        """Return the lease on the task now. `run` is its latest, which renews it while it lives.

        The renewal is worked out here, and not written by a timer, so that it survives a suspend.
        """
        now = time.time()
        found = self._records(Lease, "SELECT record FROM leases WHERE task = ?", task.id)
        claim = found[0] if found and not has_gone(self.home, found[0].owner) else None
        renewed = run and claim and claim.owner == run.start.owner and claim.expires >= run.start.at
        if run and run.state.is_live and not has_gone(self.home, run.start.owner):
            ttl = claim.ttl if claim and renewed else DEFAULT_TTL
            return Lease(run.start.owner, now + ttl, ttl)
        if claim and renewed and run and run.end and run.state is not State.LOST:
            claim = replace(claim, expires=max(claim.expires, run.end.at + claim.ttl))
        return claim if claim and claim.expires > now else None

    def is_trusted(self, file: Path, commands: tuple[str, ...]) -> bool:
        sql = "SELECT 1 FROM trusted WHERE file = ? AND commands = ?"
        return bool(self.database.query(sql, str(file), as_json(commands)))

    def trust(self, file: Path, commands: tuple[str, ...]) -> None:
        self.database.query("REPLACE INTO trusted VALUES (?, ?)", str(file), as_json(commands))

    def _tasks(self, condition: str, *values: object) -> list[Task]:
        rows = self.database.query(f"{_TASKS} {condition}", *values)
        shared = self.namesakes(condition, *values) if rows else {}
        return [
            replace(task, has_namesake=True, needs_id=shared[task.id])
            if task.id in shared
            else task
            for task in starmap(self._decoded, rows)
        ]

    def _tasks_using(self, name: str, folder: Path) -> list[Task]:
        found = self.tasks_named(name)
        if found and found[0].id == name:
            return found
        return names.in_project([task for task in found if task.is_open], folder)

    def _decoded(self, record: str, entries: str | None) -> Task:
        with self.database.explained():
            history = History(_ENTRIES.decode(f"[{entries or ''}]"))
            return replace(msgspec.json.decode(record, type=Task), history=history)

    def _stored_run(self, run_id: str) -> Run:
        with self.database.explained():
            [(progress, start, end)] = self.database.query(_RUNS, run_id)
            return Run(
                msgspec.json.decode(start, type=RunStarted),
                msgspec.json.decode(end, type=RunEnded) if end else None,
                msgspec.json.decode(progress, type=RunProgress),
            )

    def _records(self, kind: type[Record], sql: str, *values: object) -> list[Record]:
        with self.database.explained():
            rows = self.database.query(sql, *values)
            return [msgspec.json.decode(record, type=kind) for (record,) in rows]


_ENTRIES = msgspec.json.Decoder(tuple[Entry, ...])


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
