"""A supervisor's socket to the fleet's worker that started it. A local run has none.

After a step the supervisor sends one byte, and the worker answers once the checkpoint is pushed.
"""

import fcntl
import os
import select
import signal
from contextlib import suppress

BYTE = b"."


class WorkerLink:
    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor
        self._is_waiting = False

    def stop_when_gone(self) -> None:
        """Have the run stopped as soon as the worker dies, since nobody would collect its work."""
        if self._descriptor is not None:
            signal.signal(signal.SIGIO, self._look)
            fcntl.fcntl(self._descriptor, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(self._descriptor, fcntl.F_SETFL, os.O_ASYNC)
            self._look()

    def await_checkpoint(self) -> None:
        """Wait until the worker has stored the step, so that at most one step is ever lost."""
        if self._descriptor is not None:
            self._is_waiting = True
            with suppress(ConnectionError):
                os.write(self._descriptor, BYTE)
                os.read(self._descriptor, 1)
            self._is_waiting = False
            self._look()

    def _look(self, *_: object) -> None:
        """Stop the run if the socket has closed. Only then is it readable, but for an answer."""
        assert self._descriptor is not None
        with suppress(OSError):  # the run has ended, and has closed it
            if not self._is_waiting and select.select([self._descriptor], [], [], 0)[0]:
                os.kill(os.getpid(), signal.SIGTERM)
