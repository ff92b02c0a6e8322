"""Where a worker does one attempt: a state folder of its own, and a worktree of the clone.

The worker's own tasks are in another state folder, so the two never mix. Once the work is in a
checkpoint, or another worker does it again, all of this is removed.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onward.actions.task._task_lock import taking_over
from onward.actions.task.stop import stop_runs
from onward.agents import AGENTS
from onward.model.errors import OnwardError
from onward.model.task import Task
from onward.model.worktree import Worktree
from onward.runs.briefing import keep_copies
from onward.sessions.locating import transcript_of
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import write_atomically
from onward.system.git import ask
from onward.system.home import Home
from onward.terminals.owners import close_terminals
from onward.worktrees.removing import delete_worktree
from onward.worktrees.spare.place import remove_spare


class _Note(Struct, frozen=True):
    """What a later worker must know to clear up. It is written before those things are made."""

    worktree: Worktree | None = None
    found_sessions: tuple[str, ...] = ()  # this machine had them before, so they stay
    is_kept: bool = False  # it has work that could not be sent


class Workplace:
    def __init__(self, machine: Home, folder: Path) -> None:
        self.machine, self.folder = machine, folder
        env = {k: v for k, v in machine.env.items() if not k.startswith("TEMPORAL_")}
        self.home = Home(folder, machine.settings, env | {"ONWARD_HOME": str(folder)})
        self._note_file, self._note = folder / "workplace.json", _Note()
        with suppress(FileNotFoundError):
            self._note = msgspec.json.decode(self._note_file.read_bytes(), type=_Note)

    @property
    def is_kept(self) -> bool:
        """True if it has work that could not be sent. Its worktree may be deleted by hand."""
        return self._note.is_kept and Path(self.worktree_path).exists()

    @property
    def worktree_path(self) -> str:
        return self._note.worktree.path if self._note.worktree else ""

    def new_scratch(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="scratch-", dir=self.folder))

    @contextmanager
    def changing_worktrees(self) -> Iterator[None]:
        """Make this machine's attempts take turns, as they choose among the same names."""
        with locks.locked(_parent(self.machine) / "worktrees.lock"):
            yield

    def note(self, worktree: Worktree, found_sessions: tuple[str, ...]) -> None:
        self._write(_Note(worktree, found_sessions))

    def keep(self) -> None:
        self._write(replace(self._note, is_kept=True))

    def clear(self) -> None:
        """End the attempt's processes, and remove all that it made, unless that is kept."""
        if self._note.is_kept and not self.is_kept:  # a person has dealt with the worktree
            self._write(_Note())
        if self._note.worktree:
            with Registry(self.home) as registry:
                for task in registry.tasks():
                    self._put_away(registry, task)
        if self.is_kept:
            for scratch in self.folder.glob("scratch-*"):
                shutil.rmtree(scratch, ignore_errors=True)
            return
        if worktree := self._note.worktree:
            with self.changing_worktrees():
                delete_worktree(worktree, self.folder.name)
                ask(Path(worktree.main), "update-ref", "-d", f"refs/heads/{worktree.branch}")
                self._write(_Note())  # another attempt may now take those names
        shutil.rmtree(self.folder, ignore_errors=True)

    def _put_away(self, registry: Registry, task: Task) -> None:
        stop_runs(registry, task)
        close_terminals(self.home, task)
        remove_spare(self.home, task.id)
        if (run := registry.latest_run(task)) and run.end is None:
            with suppress(OnwardError), taking_over(registry, task.id) as locked:
                task = locked.task  # with any session that its supervisor never saw
        if self.is_kept:
            keep_copies(self.home, task)
        self._remove_sessions(task)

    def _remove_sessions(self, task: Task) -> None:
        """Remove the agent's copies. A later attempt would resume them ahead of its files."""
        for session in task.sessions:
            path = transcript_of(session, self.home.env)
            if path and session.id not in self._note.found_sessions:
                for file in AGENTS[session.agent].session_files(path):
                    file.unlink(missing_ok=True)

    def _write(self, note: _Note) -> None:
        write_atomically(self._note_file, msgspec.json.encode(note))
        self._note = note


@contextmanager
def new_workplace(machine: Home) -> Iterator[Workplace]:
    """Yield an empty workplace, and clear it afterwards. What cannot be cleared is left."""
    with locks.locked(_parent(machine) / "lock"):
        place = Workplace(machine, Path(tempfile.mkdtemp(dir=_parent(machine))))
        lock = locks.acquire(place.folder / "worker.lock")
    assert lock is not None
    with os.fdopen(lock):
        try:
            yield place
        finally:
            with suppress(OnwardError, OSError):
                place.clear()


def clear_abandoned(machine: Home) -> list[Path]:
    """Clear the workplaces of workers that have died. Return the worktrees that are kept."""
    kept = []
    with locks.locked(_parent(machine) / "lock"):
        for folder in filter(Path.is_dir, _parent(machine).iterdir()):
            if not locks.is_locked(folder / "worker.lock"):
                with suppress(OnwardError, OSError, msgspec.DecodeError):
                    if (place := Workplace(machine, folder)).is_kept:
                        kept.append(Path(place.worktree_path))
                    else:
                        place.clear()
    return kept


def _parent(machine: Home) -> Path:
    return machine.state / "attempts"
