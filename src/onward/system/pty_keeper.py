"""A terminal's keeper: parent of its shell, and of every orphan that the shell leaves.

    pty_keeper.py REPORT_FD COMMAND...

Like keeper.py it is a bare script. Its standard streams are the terminal. It reports the shell's
wait status, and stays until nothing that was started in the terminal is left.
"""

import os
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36


def keep(report: int, command: list[str]) -> None:
    os.set_inheritable(report, False)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if not (shell := os.fork()):
        _exec_shell(command)
    os.closerange(0, 3)
    while True:
        try:
            pid, status = os.wait()
            if pid == shell:
                os.write(report, b"%d" % status)
        except BrokenPipeError:  # the terminal is being closed, and nobody listens
            continue
        except ChildProcessError:
            return


def _exec_shell(command: list[str]) -> None:
    """Replace this process with the shell, after resetting every signal to its default.

    An ignored signal stays ignored in all that the shell starts, so Ctrl-C would do nothing.
    """
    os.login_tty(os.dup(0))
    for number in set(signal.Signals) - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
    os._exit(0)
