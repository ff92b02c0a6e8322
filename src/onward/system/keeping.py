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
    numbers = ",".join(map(str, descriptors))
    with log.open("ab") as file:
        subprocess.run(
            [sys.executable, "-I", "-S", _KEEPER, numbers, *command, numbers],
            cwd=log.parent,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            pass_fds=descriptors,
            start_new_session=True,
        )
