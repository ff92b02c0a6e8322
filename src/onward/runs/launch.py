"""Starting a supervisor that outlives its caller.

A supervisor's imports take about as long as those of the command that starts it. So a command that
is likely to start a run first starts a **standby**: a supervisor that does its imports meanwhile,
and then waits to be sent the run's locks. If the command ends without a run, the standby exits.

This module is loaded before the standby starts, so it imports little.
"""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.model.tokens import without_own_secrets
from onward.system.files import unique_stamp
from onward.system.home import Home
from onward.system.keeping import spawn_keeper, start_kept

STANDBY_FLAG = "--standby"
_LOG = "supervisor.log"
_BYTE = b"."
_MOST_LOCKS = 2  # the task's and the run's


class _Standby(NamedTuple):
    home: Home
    run_id: str
    channel: socket.socket
    starter: subprocess.Popen[bytes]


_standby: _Standby | None = None
_reserved_ids: list[str] = []  # the standby's, until a run has it


def start_standby(home: Home) -> None:
    """Start a standby for this process's next run. It touches no file until it has that run."""
    global _standby
    run_id, (ours, theirs) = unique_stamp(), socket.socketpair()
    with theirs:
        command, env = [*_command(home, run_id), STANDBY_FLAG], without_own_secrets(home.env)
        starter = spawn_keeper(command, [theirs.fileno()], subprocess.DEVNULL, Path("/"), env)
    _standby = _Standby(home, run_id, ours, starter)
    _reserved_ids.append(run_id)


def dismiss_standby() -> None:
    """Have the standby exit, if there is one and it has not been given a run."""
    global _standby
    if _standby:
        standby, _standby = _standby, None
        standby.channel.close()
        standby.starter.wait()


def next_run_id() -> str:
    """Return the id for a new run. A standby was told its run's id when it was started."""
    return _reserved_ids.pop() if _reserved_ids else unique_stamp()


def launch_supervisor(home: Home, run_id: str, locks: list[int]) -> None:
    """Start the run's supervisor, and pass it the locks while they are still locked.

    That way the run is never seen without them.
    """
    if not _hand_to_standby(home, run_id, locks):
        log = home.run_dir(run_id) / _LOG
        start_kept(_command(home, run_id), locks, log, without_own_secrets(home.env))


def receive_locks(descriptor: int) -> list[int]:
    """In a standby, wait for the run's locks. Return none if the command has ended without."""
    locks: list[int] = []
    with socket.socket(fileno=descriptor) as channel, suppress(ConnectionError):
        locks = socket.recv_fds(channel, len(_BYTE), _MOST_LOCKS)[1]
        channel.send(_BYTE)
    return locks


def write_to_log(run_dir: Path) -> None:
    """In a supervisor, go to the run's folder and print to its log. A standby has neither yet."""
    os.chdir(run_dir)
    with (run_dir / _LOG).open("ab") as log:
        for output in (1, 2):
            os.dup2(log.fileno(), output)


def _hand_to_standby(home: Home, run_id: str, locks: list[int]) -> bool:
    """Send the locks to the standby. Return False if there is none for this run, or it has died."""
    try:
        if _standby is None or (_standby.home, _standby.run_id) != (home, run_id):
            return False
        socket.send_fds(_standby.channel, [_BYTE], locks)
        return _standby.channel.recv(len(_BYTE)) == _BYTE
    except OSError:
        return False
    finally:
        dismiss_standby()


def _command(home: Home, run_id: str) -> list[str]:
    return [sys.executable, "-P", "-m", "onward.runs.supervisor", str(home.state), run_id]
