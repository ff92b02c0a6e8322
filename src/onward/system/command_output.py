"""Carrying a command's output through a pipe to its bounded log.

Onward copies the output while it waits for the command. A server that the command leaves, or a
command that outlives a killed Onward, would then die of a closed pipe. So a shell stands by with
the pipe open, and in those two cases starts `bounded_log.py` to copy the rest.
"""

import fcntl
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from onward.model.run import ProcessId
from onward.system import bounded_log, processes
from onward.system.wakeups import POLL_SECONDS, Wakeups


class CommandOutput:
    """The output of one command. Start it with `writer` as its output, and then call `wait`."""

    def __init__(self, log: Path, on_cut: Callable[[bytes], None] | None = None) -> None:
        self._path, self._on_cut, self._has_ended = log, on_cut, False
        log.unlink(missing_ok=True)  # a server from an earlier command may still write to that one
        with ExitStack() as stack:
            self._log = stack.enter_context(log.open("w+b", buffering=0)).fileno()
            self._pipe, writer = os.pipe()
            stack.callback(os.close, self._pipe)
            self.writer = stack.enter_context(os.fdopen(writer, "wb", buffering=0))
            if sys.platform == "linux":
                with suppress(OSError):
                    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, bounded_log.CHUNK)
            self._standby = _stand_by(self._pipe, self._log)
            self._files = stack.pop_all()
        self._poller = select.poll()
        self._poller.register(self._pipe, select.POLLIN)

    def wait(self, process: subprocess.Popen[bytes], deadline: float) -> int | None:
        """Copy the output until the command exits. Return its exit code, or None at `deadline`."""
        self.writer.close()
        with Wakeups() as wakeups:
            wakeups.on_exit(process.pid)
            while process.poll() is None and (left := deadline - time.monotonic()) > 0:
                if self._has_ended:
                    wakeups.wait(min(60, left))
                else:
                    self._copy(min(POLL_SECONDS, left))
        return process.returncode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._files, self._standby:  # closing the shell's input makes it start the copier
            self.writer.close()
            try:
                self._copy_what_waits()
            finally:
                if self._has_ended:
                    self._standby.kill()

    def _copy_what_waits(self) -> None:
        """Empty the pipe, but read no more than it can hold: a server may never stop writing."""
        copied = 0
        while copied <= bounded_log.CHUNK and (size := self._copy(0)):
            copied += size

    def _copy(self, patience: float) -> int:
        if self._has_ended or not self._poller.poll(1000 * patience):
            return 0
        data = os.read(self._pipe, bounded_log.CHUNK)
        self._has_ended = not data
        try:
            bounded_log.append(self._log, data, self._on_cut)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error
        return len(data)


def is_copier(process: ProcessId) -> bool:
    """Return whether the process only copies another's output, and so will end with that one."""
    line = processes.command_line(process)
    return not line or bounded_log.__file__ in line  # one that is just exiting has no command line


def _stand_by(pipe: int, log: int) -> subprocess.Popen[bytes]:
    copier = [sys.executable, "-I", "-S", bounded_log.__file__, str(pipe), str(log)]
    # It ignores SIGTERM, so that a server which is being stopped can still print.
    return subprocess.Popen(
        ["/bin/sh", "-c", 'trap "" TERM; read -r line; "$@" &', "sh", *copier],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=(pipe, log),
        start_new_session=True,
    )
