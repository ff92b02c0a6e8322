"""Starting a supervisor that outlives its caller."""

import subprocess
import sys
from pathlib import Path

import onward.system
from onward.system.home import Home

_KEEPER = Path(onward.system.__file__).with_name("keeper.py")


def launch_supervisor(home: Home, run_id: str, locks: list[int]) -> None:
    """The locks are handed down while held, so the run is never seen without them."""
    directory, numbers = home.run_dir(run_id), ",".join(map(str, locks))
    supervisor = [sys.executable, "-P", "-m", "onward.runs.supervisor", str(home.state), run_id]
    with (directory / "supervisor.log").open("ab") as log:
        subprocess.run(
            [sys.executable, "-I", "-S", _KEEPER, numbers, *supervisor, numbers],
            cwd=directory,
            env=home.env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=locks,
            start_new_session=True,
        )
