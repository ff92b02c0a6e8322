"""A record of what git is about to write, from which the next command clears up after a kill.

Git's lock files do not say whose they are. So a witness, a small shell that outlives Onward, makes
a hard link to each lock that is there at the moment of the kill. A lock is Onward's own only if it
was absent when the record was made, is that very file, and no living git could have made it.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.system import started
from onward.system.files import write_atomically
from onward.system.git import GitError, Repository, find_repository, require_repository

# An editor that refreshes its view of the repository takes a lock for a moment.
_LOCK_PATIENCE = 2
# It reads a line if all went well, and the end of the pipe if Onward died or was interrupted.
_WITNESS = """exec 3<&0
(read -r _ <&3 && exit
true > ended
n=0; for lock; do [ -e "$lock" ] && ln "$lock" "lock-$n"; n=$((n + 1)); done) &
"""


class Move(msgspec.Struct, frozen=True):
    """The files of a checkout go from the commit `old` to `new`, or to a merge of the two."""

    old: str
    new: str


class _Record(msgspec.Struct, frozen=True):
    root: bytes
    locks: list[bytes]
    move: Move | None


class Journal:
    """The record for one branch. It is a folder in `.git`, which exists only while it is needed.

    A branch has one journal as a task's own, and another as a base.
    """

    def __init__(self, repository: Repository, branch: str, *, as_base: bool = False) -> None:
        key = hashlib.sha256(os.fsencode(branch)).hexdigest()[:16]
        self.folder = repository.common_dir / f"onward-{'base' if as_base else 'task'}-{key}"
        self._repository, self._branch = repository, branch

    @classmethod
    def at(cls, root: Path, branch: str, *, as_base: bool = False) -> "Journal":
        return cls(require_repository(root, "a worktree"), branch, as_base=as_base)

    @property
    def began(self) -> int:
        """Return when the record was made, in nanoseconds on the file system's clock."""
        return (self.folder / "record").stat().st_mtime_ns

    @property
    def ended(self) -> int | None:
        """Return when the witness saw the write interrupted, if it did."""
        with suppress(FileNotFoundError):
            return (self.folder / "ended").stat().st_mtime_ns
        return None

    @contextmanager
    def writing(
        self, move: Move | None = None, *, in_checkout: bool = True, deleting: bool = False
    ) -> Iterator[None]:
        """Record that git will write the branch, and with `in_checkout` the index too.

        If the block raises, a record with a `move` stays, until `forget` is called.
        """
        locks = self._locks(in_checkout=in_checkout, deleting=deleting)
        _require_unlocked(locks)
        record = _Record(os.fsencode(self._repository.root), list(map(os.fsencode, locks)), move)
        self.folder.mkdir(exist_ok=True)
        try:
            if (earlier := self._read()) and earlier.move and move is None:
                record = msgspec.structs.replace(record, move=earlier.move)
            if record != earlier:
                write_atomically(self.folder / "record", msgspec.json.encode(record))
            with self._witnessed(locks), started.noting_in(self.folder):
                yield
        except BaseException:
            self.clear_up()
            raise
        if move or not record.move:
            self.forget()

    def clear_up(self) -> tuple[Path, Move] | None:
        """End the git that an interrupted write left, and remove its locks.

        Return the checkout and the move, if its files may be half written.
        """
        if not self.folder.is_dir():
            return None
        with self._turn():
            started.end_abandoned(self.folder)
            record = self._read()
            if record and not self._remove_own_locks(record) and not record.move:
                return None
        if record and record.move:
            return Path(os.fsdecode(record.root)), record.move
        self.forget()
        return None

    def forget(self) -> None:
        (self.folder / "record").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _read(self) -> _Record | None:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode((self.folder / "record").read_bytes(), type=_Record)
        return None

    def _locks(self, *, in_checkout: bool, deleting: bool) -> list[Path]:
        _, own, common = self._repository
        names = [common / "refs/heads" / self._branch]
        names += [own / "index", own / "HEAD", own / "ORIG_HEAD"] if in_checkout else []
        names += [common / "packed-refs", common / "config"] if deleting else []
        if self._repository.has_reftable:  # one lock for all of a folder's refs
            folders = dict.fromkeys((common, own) if in_checkout else (common,))
            names += (folder / "reftable/tables.list" for folder in folders)
        locks = [name.with_name(f"{name.name}.lock") for name in names]
        return [*locks, common / "packed-refs.new"] if deleting else locks  # a lock in effect

    @contextmanager
    def _turn(self) -> Iterator[int]:
        """Lock the folder. The witness shares the lock, so this also waits for its links."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def _witnessed(self, locks: list[Path]) -> Iterator[None]:
        for link in self.folder.glob("lock-*"):
            link.unlink()
        reading, writing = os.pipe()
        with (
            os.fdopen(reading, "rb") as theirs,
            os.fdopen(writing, "wb", 0) as ours,
            self._turn() as turn,
        ):
            subprocess.run(
                ["/bin/sh", "-c", _WITNESS, "onward-witness", *locks],
                cwd=self.folder,
                env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
                stdin=theirs,
                stdout=turn,  # never written to: the shell only has to keep it open
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            try:
                yield
            except Exception as error:
                if not was_killed(error):  # git has removed its locks, so any other is not ours
                    ours.write(b"\n")
                raise
            ours.write(b"\n")

    def _remove_own_locks(self, record: _Record) -> bool:
        """Return False if a lock had to stay, because it may be a living git's."""
        for number, lock in enumerate(Path(os.fsdecode(name)) for name in record.locks):
            with suppress(FileNotFoundError, NotADirectoryError):
                link = self.folder / f"lock-{number}"
                if lock.samefile(link) if link.exists() else self._is_from_last_boot(lock):
                    if self._has_rival(Path(os.fsdecode(record.root)), lock):
                        return False
                    lock.unlink()
        return True

    def _is_from_last_boot(self, lock: Path) -> bool:
        """Return whether the machine went down in the write, which leaves no witness."""
        made = lock.stat().st_mtime_ns
        import psutil

        return self.ended is None and self.began <= made < psutil.boot_time() * 1e9

    def _has_rival(self, root: Path, lock: Path) -> bool:
        """Return whether a living git has the lock open, or began here during the write."""
        import psutil

        slack = 1.5  # a process's start time is known only to the second
        first, last = self.began / 1e9 - slack, (self.ended or 0) / 1e9 + slack
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.name() == "git" and process.cwd() == str(root):
                    has_it = any(file.path == str(lock) for file in process.open_files())
                    if has_it or first <= process.create_time() <= last:
                        return True
        return False


def left_journal(main: Path, branch: str, *, as_base: bool = False) -> Journal | None:
    """Return the branch's journal, if a command has left one."""
    repository = find_repository(main) if main.is_dir() else None
    journal = Journal(repository, branch, as_base=as_base) if repository else None
    return journal if journal and journal.folder.is_dir() else None


def was_killed(error: BaseException | None) -> bool:
    """Return whether the error is, or was caused by, a git that died of a signal."""
    if isinstance(error, GitError):
        return error.signal is not None
    return error is not None and was_killed(error.__cause__)


def _require_unlocked(locks: list[Path]) -> None:
    deadline = time.monotonic() + _LOCK_PATIENCE
    while lock := next(filter(os.path.lexists, locks), None):
        if time.monotonic() >= deadline:
            raise OnwardError(
                ErrorKind.GIT_LOCKED,
                f"{lock} is in the way. Onward cannot tell whether it made this file, so it has "
                "not removed it.",
                "Let the git command that made it end, then try again.",
                Remedy.outside("If no git is running, remove it", "rm", str(lock)),
            )
        time.sleep(0.05)
