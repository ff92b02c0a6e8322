"""Mapping a function over several cores."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, TypeVar

import msgspec

from onward.system.forks import end_fork, fork_to, usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_TICKETS = 256  # each is one byte, and any pipe holds that many


def map_on_cores(
    work: Callable[[Job], Result], jobs: Sequence[Job], kind: type[Result], most: int
) -> Iterator[tuple[int, Result]]:
    """Yield each job's position and its result, in no set order, using up to `most` cores.

    Whichever process is free takes the next job, so put the largest first. If the caller stops
    early, the forked processes are killed.
    """
    cores = min(usable_cores(), len(jobs), most)
    if cores < 2:
        yield from enumerate(map(work, jobs))
        return
    missing = set(range(len(jobs)))
    with ExitStack() as stack:
        queue = _take_jobs(stack.enter_context(_tickets(len(jobs))), len(jobs))
        results = ((number, work(jobs[number])) for number in queue)
        forks: dict[int, IO[bytes]] = {}  # those not yet waited for, by pid
        stack.callback(_end_all, forks)
        with suppress(OSError):  # the system is short of processes or memory
            for _ in range(cores - 1):
                file: IO[bytes] = stack.enter_context(tempfile.TemporaryFile())
                forks[fork_to(partial(_write, results, file))] = file
        for number, result in results:
            missing.remove(number)
            yield number, result
        for pid in list(forks):
            has_failed, file = os.waitpid(pid, 0)[1], forks.pop(pid)
            for number, result in () if has_failed else _read(file, kind):
                missing.remove(number)
                yield number, result
    # Whatever went wrong in a forked process will be raised here.
    yield from ((number, work(jobs[number])) for number in sorted(missing))


def _end_all(pids: Iterable[int]) -> None:
    for pid in pids:
        end_fork(pid)


def _tickets(jobs: int) -> IO[bytes]:
    """Return a pipe full of tickets. A process that reads one has the jobs which it stands for."""
    reading, writing = os.pipe()
    os.write(writing, bytes(range(min(jobs, _MOST_TICKETS))))
    os.close(writing)
    return os.fdopen(reading, "rb", buffering=0)


def _take_jobs(tickets: IO[bytes], jobs: int) -> Iterator[int]:
    while ticket := tickets.read(1):
        yield from range(ticket[0], jobs, _MOST_TICKETS)


def _write(results: Iterator[tuple[int, object]], file: IO[bytes]) -> None:
    for result in results:
        encoded = msgspec.msgpack.encode(result)
        file.write(len(encoded).to_bytes(8) + encoded)
    file.flush()


def _read(file: IO[bytes], kind: type[Result]) -> Iterator[tuple[int, Result]]:
    decoder = msgspec.msgpack.Decoder(tuple[int, kind])  # type: ignore[valid-type]
    file.seek(0)
    while size := int.from_bytes(file.read(8)):
        yield decoder.decode(file.read(size))
