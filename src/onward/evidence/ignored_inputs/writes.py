"""Remembering which ignored files the agent has written.

A file's change time says who wrote it, and no program can set that back. So Onward keeps no
snapshot of ignored files, but notes when the task began and when its own commands ran.
"""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec

from onward.evidence.ignored_inputs.excludes import copy_exclude_file
from onward.evidence.ignored_inputs.listing import Listing
from onward.model.errors import OnwardError
from onward.model.task import Task
from onward.system.files import digest, write_atomically
from onward.system.home import Home
from onward.system.privacy import copy_privately
from onward.system.trees import Trees

IGNORED_FOLDER = "ignored"  # in the task's folder of state
_CLOCK_LAG = 0.01  # the clock that stamps files advances only at each tick
_MOST_COPIES, _MOST_BYTES, _MOST_BYTES_EACH = 500, 30_000_000, 5_000_000


class _Record(msgspec.Struct):
    since: float | None = None  # None until the work has begun
    own_turns: list[tuple[float, float]] = []  # when Onward's checks and set-up ran
    written: dict[bytes, str] = {}  # each file's fingerprint, as the agent left it
    not_copied: list[bytes] = []  # files from before the work, of which there is no copy
    harmless: str = ""  # names the last files without which the checks passed too


class IgnoredWrites:
    def __init__(self, home: Home, task: Task, trees: Trees) -> None:
        self._home, self._task, self._trees = home, task, trees
        name = hashlib.sha256(os.fsencode(task.folder)).hexdigest()[:12]
        self._folder = home.task_dir(task.id) / IGNORED_FOLDER / name
        self.original_exclude_file = self._folder / "exclude"

    @cached_property
    def _record(self) -> _Record:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.msgpack.decode((self._folder / "record").read_bytes(), type=_Record)
        return _Record()

    def begin(self, *, afresh: bool) -> None:
        """Note that the work starts now, unless it has started before."""
        if afresh or self._record.since is None:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._record = _Record(since=time.time())
            if self._task.options.checks and not self._task.own_worktree:
                self._copy_originals()
            copy_exclude_file(self._trees.root, self.original_exclude_file)
            self._save()

    @contextmanager
    def onward_writing(self) -> Iterator[Listing | None]:
        """Note the agent's files so far. What is written inside the block is not the agent's.

        Yield the listing that this took, if any.
        """
        if self._record.since is None:
            yield None
            return
        started = time.time() - _CLOCK_LAG
        listing = self._note_written()
        try:
            yield listing
        finally:
            self._record.own_turns.append((started, time.time()))
            self._save()

    def take_over(self, other: "IgnoredWrites") -> None:
        """Count the files that another record has as the agent's, too."""
        self.begin(afresh=False)
        for name in other.written():
            (self._folder / "originals" / name).unlink(missing_ok=True)  # it is the agent's version
        self._record.written |= other._record.written
        self._save()

    def extend_onward_writing(self) -> None:
        """Count nothing that was written since the checks ended, as no agent has run since."""
        if turns := self._record.own_turns:
            turns[-1] = (turns[-1][0], time.time())
            self._save()

    def is_agents(self, changed_at: float, *, is_shared: bool) -> bool:
        """Return whether a change at that time is the agent's.

        In a place that it shares with the user, only changes during a run are.
        """
        since, turns = self._record.since, self._record.own_turns
        if since is None or changed_at < since or any(a <= changed_at <= b for a, b in turns):
            return False
        return not is_shared or any(a <= changed_at <= b for a, b in self._run_times)

    @cached_property
    def _run_times(self) -> list[tuple[float, float]]:
        runs = self._task.history.own_runs
        latest = [*(run.start.at for run in runs[1:]), float("inf")]
        return [
            (r.start.at, r.end.at if r.end else at) for r, at in zip(runs, latest, strict=False)
        ]

    def listing(self) -> Listing:
        return Listing(self._trees, self._home.state)

    def written(self) -> dict[str, str]:
        """Return the fingerprints of loose files that the agent wrote before the last checks."""
        return {os.fsdecode(name): mark for name, mark in self._record.written.items()}

    def original_of(self, name: str) -> Path | None:
        """Return a file that has what this one had before the work, if there is one."""
        worktree, copy = self._task.own_worktree, self._folder / "originals" / name
        file = Path(worktree.main, name) if worktree and name in worktree.copied else copy
        return file if file.is_file() else None

    def without_original(self) -> set[str]:
        """Return the files from before the work that were too large or too many to copy."""
        return set(map(os.fsdecode, self._record.not_copied))

    def is_harmless(self, key: str) -> bool:
        return self._record.harmless == key

    def note_harmless(self, key: str) -> None:
        self._record.harmless = key
        self._save()

    def _note_written(self) -> Listing | None:
        with suppress(OnwardError):  # the agent may have wrecked the worktree
            known, written, is_shared = self.written(), {}, not self._task.own_worktree
            for name, about in (listing := self.listing()).files.items():
                if self.is_agents(about.st_ctime, is_shared=is_shared):
                    written[os.fsencode(name)] = fingerprint(self._trees.root / name)
                elif name in known:
                    written[os.fsencode(name)] = known[name]
            self._record.written = written
            return listing
        return None

    def _copy_originals(self) -> None:
        """Copy the user's ignored files, such as `.env`, so that an edit of one can be left out."""
        with suppress(OnwardError):
            files, room = self.listing().files, _MOST_BYTES
            for number, name in enumerate(sorted(files, key=lambda name: name.count("/"))):
                size, is_plain = files[name].st_size, stat.S_ISREG(files[name].st_mode)
                fits = is_plain and number < _MOST_COPIES and size <= min(room, _MOST_BYTES_EACH)
                if fits and self._copy(name):
                    room -= size
                else:
                    self._record.not_copied.append(os.fsencode(name))

    def _copy(self, name: str) -> bool:
        copy = self._folder / "originals" / name
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy_privately(self._trees.root / name, copy)
            return True
        return False

    def _save(self) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(self._folder / "record", msgspec.msgpack.encode(self._record))


def fingerprint(path: Path) -> str:
    """Return a name for a file's content. A large file is known by its size and time instead."""
    with suppress(OSError):
        about = path.lstat()
        if stat.S_ISLNK(about.st_mode):
            return ascii(str(path.readlink()))
        is_read = stat.S_ISREG(about.st_mode) and about.st_size <= _MOST_BYTES_EACH
        return digest(path) if is_read else f"{about.st_size} {about.st_mtime_ns}"
    return ""
