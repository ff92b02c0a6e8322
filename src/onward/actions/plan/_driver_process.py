"""The process of a plan's driver.

python -m onward.actions.plan._driver_process STATE_DIR SETTINGS_FILE PLAN_ID LOCK_FD
"""

import os
import signal
import sys
from pathlib import Path

from onward.store.plan_drivers import DriverProcesses, announce_driver
from onward.store.plans import plan_dir
from onward.system import processes
from onward.system.home import Home


def main(state: str, settings: str, plan_id: str, lock_number: str, *flags: str) -> None:
    home, lock = Home(Path(state), Path(settings), dict(os.environ)), int(lock_number)
    if "--after-crash" in flags:  # nothing to store: a plan with a free lock reads as lost
        from onward.actions.plan._notify import notify_of_loss

        notify_of_loss(home, plan_id)
        return
    os.set_inheritable(lock, False)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it stays ignored, every exit code reads as 0
    [me] = processes.as_roots(os.getpid())
    has_keeper = os.getpgid(os.getppid()) == os.getpgrp()
    keeper = processes.identify(os.getppid()) if has_keeper else None
    announce_driver(plan_dir(home, plan_id), DriverProcesses(me, keeper))

    from onward.actions.plan._driver import Driver  # only now, as the caller waits until here

    Driver(home, plan_id, lock).drive()


if __name__ == "__main__":
    main(*sys.argv[1:])
