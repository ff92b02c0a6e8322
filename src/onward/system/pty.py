"""A pseudo-terminal with a program in it, under a keeper of its own."""

import fcntl
import os
import signal
import subprocess
import sys
import termios
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from onward.model.run import ProcessId
from onward.system import orphans, processes

_KEEPER = Path(__file__).with_name("pty_keeper.py")
_MOST_AT_ONCE = 256 << 10
_IUTF8 = 0x4000  # on Linux and macOS alike, so that erasing takes a whole character


class Pty:
    def __init__(
        self, command: list[str], folder: str, env: Mapping[str, str], size: tuple[int, int]
    ) -> None:
        self._mark = os.urandom(8).hex()
        with ExitStack() as unless_started:
            # The program's side stays open here too: only it can say how much is still unread.
            self.master, self._slave = os.openpty()
            self.report, reporting = os.pipe()
            unless_started.callback(self.hang_up)
            self._prepare(size)
            with os.fdopen(reporting, "wb"):
                self._keeper = subprocess.Popen(
                    [sys.executable, "-I", "-S", _KEEPER, str(reporting), *command],
                    cwd=folder,
                    env={**env, **orphans.marking(self._mark)},
                    stdin=self._slave,
                    stdout=self._slave,
                    stderr=self._slave,
                    pass_fds=[reporting],
                    start_new_session=True,
                )
            unless_started.pop_all()
        self._root = processes.identify(self._keeper.pid)

    def read(self) -> Iterator[bytes]:
        """Yield the output that is there now, up to a limit that leaves other terminals a turn.

        The kernel gives 4 KB at a time, and fetches the next while the caller works on this one.
        """
        size = 0
        with suppress(OSError):
            while size < _MOST_AT_ONCE and (piece := os.read(self.master, 1 << 14)):
                size += len(piece)
                yield piece

    def exit_status(self) -> int:
        """Return the shell's exit code, which is negative for a signal, as in `subprocess`.

        Call this once `report` is readable.
        """
        status = os.read(self.report, 20)
        return os.waitstatus_to_exitcode(int(status)) if status else -signal.SIGKILL

    def resize(self, cols: int, rows: int) -> None:
        termios.tcsetwinsize(self.master, (rows, cols))

    @property
    def echoes(self) -> bool:
        return bool(termios.tcgetattr(self.master)[3] & termios.ECHO)

    @property
    def is_raw(self) -> bool:
        """Whether the program reads keys as they come, instead of lines that the kernel gathers."""
        return not termios.tcgetattr(self.master)[3] & termios.ICANON

    @property
    def has_unread_input(self) -> bool:
        with suppress(OSError):
            return any(fcntl.ioctl(self._slave, termios.FIONREAD, bytes(4)))
        return False

    def signal_foreground(self, number: signal.Signals) -> None:
        with suppress(OSError):
            if (group := os.tcgetpgrp(self.master)) > 0:
                os.killpg(group, number)

    def processes(self, spare: Collection[ProcessId] = ()) -> list[ProcessId]:
        if self._root is None:
            return []
        return processes.family([*orphans.marked(self._mark, self._root), self._root], spare)

    def hang_up(self) -> None:
        for descriptor in (self.master, self._slave, self.report):
            os.close(descriptor)

    def end(self, spare: Collection[ProcessId]) -> None:
        """Hang up and end every process in the terminal, except for `spare`.

        The keeper goes last, so that it adopts whatever forks meanwhile.
        """
        family = self.processes(spare)
        keeper = [self._root] if self._root else []
        self.hang_up()
        processes.end_family(family, grace=1, spare=spare, keep=keeper)
        self._keeper.kill()
        self._keeper.wait()

    def _prepare(self, size: tuple[int, int]) -> None:
        modes = termios.tcgetattr(self._slave)
        modes[0] |= _IUTF8
        termios.tcsetattr(self._slave, termios.TCSANOW, modes)
        self.resize(*size)
        os.set_blocking(self.master, False)
