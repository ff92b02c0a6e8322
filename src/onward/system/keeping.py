"""Starting a process that outlives its caller, under a keeper."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

_KEEPER = Path(__file__).with_name("keeper.py")


def start_kept(
    command: list[str], descriptors: list[int], log: Path, env: Mapping[str, str]
) -> None:
    """Start the command under a keeper, in a session of its own.

    The command inherits the descriptors, and gets their numbers as its last argument.
    """
    with log.open("ab") as file:
        spawn_keeper(command, descriptors, file.fileno(), log.parent, env).wait()


def spawn_keeper(
    command: list[str], descriptors: list[int], output: int, folder: Path, env: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Do as `start_kept`, without waiting. The returned process exits once the keeper is forked."""
    numbers = ",".join(map(str, descriptors))
    return subprocess.Popen(
        [sys.executable, "-I", "-S", _KEEPER, numbers, *command, numbers],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=descriptors,
        start_new_session=True,
    )
