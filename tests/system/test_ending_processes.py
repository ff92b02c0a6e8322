"""Ending a family of processes."""

import signal
import subprocess

from onward.system import processes

# Each shell starts the next and waits for it. The last one says that it is there.
CHAIN = 'if [ "$1" = 0 ]; then echo there; read -r _; else sh -c "$0" "$0" $(($1 - 1)); true; fi'


def test_a_parent_is_told_to_end_before_its_child(monkeypatch):
    """Or git would take a filter that was ended for one that failed, and write on without it."""
    told, send = [], processes.send

    def noting(process, number):
        told.extend([process] * (number == signal.SIGTERM))
        send(process, number)

    monkeypatch.setattr(processes, "send", noting)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", CHAIN, CHAIN, "8"], **pipes) as top:
        top.stdout.readline()
        chain = processes.family(processes.as_roots(top.pid))

        processes.end_family(reversed(chain), grace=5)

    assert len(chain) == 9
    assert told == chain
