"""Keeping the garbage collector out of a command's start and exit.

"A trivial run" and "`status`" in benchmarks/runs.py need the time that this saves.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Pause the collector for a block of imports, and have it skip their objects from then on.

    Use it only as a process starts: garbage that exists by then is never collected.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_rarely() -> None:
    """Run the collector seldom. Reading transcripts makes many objects and little garbage."""
    gc.set_threshold(200_000)


def skip_collection_at_exit() -> None:
    """Leave the process's memory for the system to free, which is faster than Python is."""
    atexit.register(gc.freeze)
