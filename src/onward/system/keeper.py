"""The keeper: parent of a supervisor or the terminal host, and of every orphan that it leaves.

    keeper.py LOCK_FD,LOCK_FD COMMAND...

It is run as a bare script and imports nothing of Onward, so that it stays small. It holds no
lock and does nothing but wait, so the run's processes can be found under it even after the
supervisor was killed. If that happens, it runs COMMAND once more with `--after-crash`.
"""

import os
import sys

_PR_SET_CHILD_SUBREAPER = 36


def keep(locks: list[int], command: list[str]) -> None:
    if os.fork():  # Leave the caller, which may live long and should not have to reap us.
        return
    supervisor = os.posix_spawn(command[0], command, os.environ, setsigmask=())
    for lock in locks:
        os.close(lock)
    _prepare_to_wait()
    while True:
        try:
            pid, status = os.wait()
        except ChildProcessError:
            return
        if pid == supervisor and status:
            supervisor = 0
            os.posix_spawn(command[0], [*command, "--after-crash"], os.environ)


def _prepare_to_wait() -> None:
    """Become the parent of orphans, and make sure that exit statuses can be read.

    This runs while the supervisor starts up, long before that has a child to lose.
    """
    import signal

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


if __name__ == "__main__":
    keep([int(number) for number in sys.argv[1].split(",")], sys.argv[2:])
    os._exit(0)
