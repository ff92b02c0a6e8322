"""With /proc, as on Linux, and with psutil, as elsewhere."""

import signal
import sys

import psutil
import pytest
from msgspec.structs import replace

from onward.model.run import ProcessId
from onward.system import processes
from tests.rig.machine import eventually


@pytest.fixture(autouse=True, params=["native", "psutil"])
def _source(request, monkeypatch):
    if request.param == "psutil":
        monkeypatch.setattr(processes, "_HAS_PROC", False)


def test_a_reused_pid_is_not_signalled(bare_machine):
    child = bare_machine.spawn("sleep", "600")
    earlier_owner = replace(processes.identify(child.pid), started="long ago")

    processes.send(earlier_owner, signal.SIGKILL)
    processes.end_family([earlier_owner], grace=0)

    child.terminate()
    assert child.wait() == -signal.SIGTERM


def test_a_family_that_ignores_sigterm_is_killed(bare_machine):
    child = bare_machine.spawn("sh", "-c", "trap '' TERM; sleep 600 & sleep 600 & wait")
    root = processes.identify(child.pid)
    eventually(lambda: len(processes.family([root])) == 3)
    family = processes.family([root])

    processes.end_family([root], grace=0.1)

    assert not any(map(processes.is_alive, family))


def test_a_root_that_descends_from_a_spared_process_is_spared_too(bare_machine):
    top = bare_machine.spawn("sh", "-c", "sh -c 'sleep 600 & echo $$ $!; wait' & wait")
    outer = processes.identify(top.pid)
    middle, inner = (processes.identify(int(pid)) for pid in top.stdout.readline().split())

    assert processes.family([outer, inner], spare=[middle]) == [outer]
    assert set(processes.family([middle], spare=[outer])) == {middle, inner}


def test_a_process_is_still_signalled_after_the_clock_is_stepped(bare_machine, monkeypatch):
    child = bare_machine.spawn("sleep", "600")
    process, started = processes.identify(child.pid), psutil.Process(child.pid).create_time()
    booted = psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted + 3600)
    assert psutil.Process(child.pid).create_time() != started

    assert processes.identify(child.pid) == process
    processes.send(process, signal.SIGTERM)

    assert child.wait() == -signal.SIGTERM


def test_an_identity_stored_as_a_clock_time_is_understood(bare_machine, monkeypatch):
    booted = psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted)  # no step in this test
    top = bare_machine.spawn("sh", "-c", "sleep 600 & echo $!; wait")
    pids = top.pid, int(top.stdout.readline())
    outer, inner = (ProcessId(pid, str(psutil.Process(pid).create_time())) for pid in pids)

    assert set(processes.family([outer, inner])) == {outer, inner}
    assert processes.family([outer], spare=[inner]) == [outer]
    assert not processes.is_alive(replace(outer, started=str(float(outer.started) - 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows it as a zombie")
def test_a_process_is_alive_until_its_last_thread_ends(bare_machine, monkeypatch):
    monkeypatch.setattr(processes, "_HAS_PROC", True)
    program = (
        "import ctypes, sys, threading\n"
        "threading.Thread(target=threading.Event().wait).start()\n"
        "ctypes.CDLL(None).pthread_exit(None)"
    )
    child = bare_machine.spawn(sys.executable, "-c", program)
    process = processes.identify(child.pid)
    eventually(lambda: psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE)
    assert processes.is_alive(process)

    processes.end_family([process], grace=0)

    assert child.poll() == -signal.SIGKILL
