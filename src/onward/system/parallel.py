"""Mapping a function over several cores.

`multiprocessing` takes longer to import and to wind down than a short command can spare.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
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

    Jobs are dealt out in turn, so sort them by size for an even share.
    """
    cores = min(usable_cores(), len(jobs), most)
    if cores < 2:
        yield from map(work, jobs)
        return
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(1, cores)]
        pids = [_fork(work, jobs[n::cores], file) for n, file in enumerate(files)]
        yield from map(work, jobs[cores - 1 :: cores])  # the smallest share, as we do the rest too
        for n, (pid, file) in enumerate(zip(pids, files, strict=True)):
            if os.waitpid(pid, 0)[1]:  # whatever went wrong there will be raised here
                yield from map(work, jobs[n::cores])
            else:
                yield from _results(file, kind)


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
