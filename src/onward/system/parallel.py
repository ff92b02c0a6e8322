"""Mapping a function over several cores.

`multiprocessing` takes longer to import and to wind down than a short command can spare.
"""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import IO, TypeVar

import msgspec

Job = TypeVar("Job")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Return how many cores forks can use. That is 1 beside other threads: forking is unsafe."""
    return 1 if threading.active_count() > 1 else os.cpu_count() or 1


def map_on_cores(
    work: Callable[[Job], Result], jobs: Sequence[Job], kind: type[Result], most: int
) -> Iterator[Result]:
    """Yield each job's result, in no set order, using up to `most` cores.

    Jobs are dealt out in turn, so sort them by size for an even share. If the caller stops early,
    the forked processes are killed.
    """
    cores = min(usable_cores(), len(jobs), most)
    if cores < 2:
        yield from map(work, jobs)
        return
    own = list(jobs[cores - 1 :: cores])  # the smallest share, as we do the rest too
    forks: dict[int, tuple[Sequence[Job], IO[bytes]]] = {}  # those not yet waited for, by pid
    with ExitStack() as stack:
        try:
            for share in (jobs[n::cores] for n in range(cores - 1)):
                try:
                    file: IO[bytes] = stack.enter_context(tempfile.TemporaryFile())
                    forks[_fork(work, share, file)] = share, file
                except OSError:  # the system is short of processes or memory
                    own += share
            yield from map(work, own)
            for pid in list(forks):
                has_failed = os.waitpid(pid, 0)[1]
                share, file = forks.pop(pid)
                # Whatever went wrong there will be raised here.
                yield from map(work, share) if has_failed else _results(file, kind)
        finally:
            for pid in forks:
                end_fork(pid)


def end_fork(pid: int) -> None:
    """Kill a forked process that has not been waited for, and wait for it."""
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _fork(work: Callable[[Job], Result], jobs: Sequence[Job], file: IO[bytes]) -> int:
    if pid := os.fork():
        return pid
    exit_code = 1
    try:
        for job in jobs:
            encoded = msgspec.msgpack.encode(work(job))
            file.write(len(encoded).to_bytes(8) + encoded)
        file.flush()
        exit_code = 0
    finally:
        os._exit(exit_code)


def _results(file: IO[bytes], kind: type[Result]) -> Iterator[Result]:
    decoder = msgspec.msgpack.Decoder(kind)
    file.seek(0)
    while size := int.from_bytes(file.read(8)):
        yield decoder.decode(file.read(size))
