"""Reading tasks' folders in the background, so that a card can show that its verdict is stale."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from onward.model.task import Task
from onward.system.home import Home
from onward.tasks.observing import folder_key, read_folder
from onward.tasks.standing import Folder

_SHORTEST_PAUSE = 2
_IDLE_SHARE = 20  # it rests this many times as long as a round of reading took
_FIRST_ROUND_PATIENCE = 0.3


class _Subject(NamedTuple):
    """A task at one point of its history. What was read before a new entry says nothing after."""

    task: str
    entries: int


class FolderWatcher:
    """Answers at once from its last round of reading, and starts another when one is due."""

    def __init__(self, home: Home) -> None:
        self._home, self._reader = home, ThreadPoolExecutor(1)
        self._round: Future[dict[_Subject, Folder]] | None = None
        self._due = 0.0
        self._wanted: dict[_Subject, Task] = {}
        self.folders: dict[_Subject, Folder] = {}

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)

    def forget_tasks(self) -> None:
        """Call this before asking about every task again, so that no other is read."""
        self._wanted = {}

    def folder_of(self, task: Task) -> Folder | None:
        """Return the task's folder as it was last read, or None if it has not been read yet."""
        subject = _Subject(task.id, len(task.history.entries))
        self._wanted[subject] = task
        return self.folders.get(subject)

    def refresh(self, *, is_first: bool = False) -> None:
        """Start a round if one is due, and take its result if it has ended."""
        is_due = time.monotonic() >= self._due
        if self._round is None and (is_due or self._wanted.keys() - self.folders.keys()):
            unread = {
                k: task for k, task in self._wanted.items() if is_due or k not in self.folders
            }
            self._round = self._reader.submit(self._read, unread, is_whole=is_due)
        if self._round and wait([self._round], _FIRST_ROUND_PATIENCE if is_first else 0).done:
            folders, self._round = self.folders | self._round.result(), None
            self.folders = {key: folder for key, folder in folders.items() if key in self._wanted}

    def _read(self, tasks: dict[_Subject, Task], *, is_whole: bool) -> dict[_Subject, Folder]:
        began = time.monotonic()
        sharing = {folder_key(task): task for task in tasks.values()}
        read = {key: read_folder(self._home, task) for key, task in sharing.items()}
        if is_whole:
            ended = time.monotonic()
            self._due = ended + max(_SHORTEST_PAUSE, _IDLE_SHARE * (ended - began))
        return {subject: read[folder_key(task)] for subject, task in tasks.items()}
