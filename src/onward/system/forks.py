"""Forked processes that do part of a command's work.

`multiprocessing` takes longer to import and to wind down than a short command can spare.
"""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress


def usable_cores() -> int:
    """Return how many cores forks can use. That is 1 beside other threads: forking is unsafe."""
    return 1 if threading.active_count() > 1 else os.cpu_count() or 1


def fork_to(work: Callable[[], object]) -> int:
    """Call `work` in a forked process, and return its pid. It exits with 1 if `work` raises."""
    if pid := os.fork():
        return pid
    exit_code = 1
    try:
        work()
        exit_code = 0
    finally:
        os._exit(exit_code)


def end_fork(pid: int) -> None:
    """Kill a forked process that has not been waited for, and wait for it."""
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
