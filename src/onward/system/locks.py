"""OS locks, which the kernel frees however their owner dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def acquire(path: Path, patience: float = 0) -> int | None:
    """Take the lock and return its descriptor, or None if another process has it."""
    descriptor = _open(path)
    deadline = time.monotonic() + patience
    while not _try(descriptor, fcntl.LOCK_EX):
        if time.monotonic() >= deadline:
            os.close(descriptor)
            return None
        time.sleep(0.02)  # flock has no timeout of its own
    return descriptor


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Take the lock for the length of the block, waiting as long as is needed."""
    descriptor = _open(path)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    """Return whether another process has the lock.

    Use it only for a lock that is taken once, before anyone looks: looking takes a shared lock for
    a moment.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _try(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def await_release(path: Path) -> None:
    """Wait until the lock is free.

    The wait takes only a shared lock, so that `is_locked` does not mistake it for the owner.
    """
    with suppress(FileNotFoundError), path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)


def _open(path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
