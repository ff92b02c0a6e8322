"""Every task's standing, worked out again only where it can have changed."""

from pathlib import Path
from typing import NamedTuple

from onward.actions.board._folder_watcher import FolderWatcher
from onward.model.task import Task
from onward.runs.relays import revive_relay
from onward.store.registry import Registry
from onward.system import locks
from onward.tasks.observing import standing_of
from onward.tasks.standing import Folder, Standing

# A history is only ever added to, so the number of its last entry stands for all of it.
_STAMPS = """
    SELECT id, record, (SELECT max(number) FROM history WHERE subject = tasks.id)
    FROM tasks ORDER BY rowid"""


class _Known(NamedTuple):
    stamp: object  # differs once anything that is stored of the task does
    task: Task
    now: Standing
    depends_on_folder: bool
    landing_lock: Path


class StandingCache:
    """The standings that were last read, by task id.

    Threads may share it: the dict is replaced whole, and each entry is checked before it is used.
    """

    def __init__(self) -> None:
        self.known: dict[str, _Known] = {}


class Standings:
    def __init__(self, registry: Registry, folders: FolderWatcher, cache: StandingCache) -> None:
        self._registry, self._folders, self._cache = registry, folders, cache

    def read(self) -> list[tuple[Task, Standing]]:
        """Return each task with its standing. One that cannot have changed is the same object."""
        self._folders.forget_tasks()
        # Stamps are read before tasks, so a write between the two is noticed at the next call.
        stamps = self._registry.database.query(_STAMPS)
        shared = self._registry.namesakes()  # another task can change how this one is reached
        # The first time, one query for all tasks is much faster than one for each.
        loaded = {} if self._cache.known else {task.id: task for task in self._registry.tasks()}
        self._cache.known = known = {
            row[0]: self._current(row[0], (row, shared.get(row[0])), loaded.get(row[0]))
            for row in stamps
        }
        return [(each.task, each.now) for each in known.values()]

    def _current(self, task_id: str, stamp: object, loaded: Task | None) -> _Known:
        known = self._cache.known.get(task_id)
        if known is None or known.stamp != stamp:
            return self._observe(stamp, loaded or self._registry.task_by_id(task_id))
        return known if self._is_still_true(known) else self._observe(stamp, known.task)

    def _is_still_true(self, known: _Known) -> bool:
        """Return whether all that a standing takes from outside the history is as it was."""
        now = known.now
        is_open_ended = now.state.is_live or (now.run is not None and now.run.end is None)
        is_open_ended |= known.task.sent is not None and not known.task.sent.delivered
        if is_open_ended or now.stand_in or locks.is_locked(known.landing_lock):
            return False
        folder = self._folders.folder_of(known.task) if known.depends_on_folder else None
        return now.is_outdated_by(folder) == now.tree_changed

    def _observe(self, stamp: object, task: Task) -> _Known:
        was_asked = False

        def read_folder(task: Task) -> Folder | None:
            nonlocal was_asked
            was_asked = True
            return self._folders.folder_of(task)

        now = standing_of(self._registry, task, read_folder, with_landing_job=True)
        if now.run:
            revive_relay(self._registry, now.run)
        return _Known(stamp, task, now, was_asked, self._registry.landing_job_lock(task))
