"""Starting a supervisor that outlives its caller."""

import sys

from onward.model.tokens import without_own_secrets
from onward.system.home import Home
from onward.system.keeping import start_kept


def launch_supervisor(home: Home, run_id: str, locks: list[int]) -> None:
    """Start the run's supervisor, and pass it the locks while they are still locked.

    That way the run is never seen without them.
    """
    supervisor = [sys.executable, "-P", "-m", "onward.runs.supervisor", str(home.state), run_id]
    env = without_own_secrets(home.env)
    start_kept(supervisor, locks, home.run_dir(run_id) / "supervisor.log", env)
