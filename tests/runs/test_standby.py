"""The supervisor that `run` starts before it knows whether there will be a run."""

import signal
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest

from onward.runs import launch
from onward.runs.step import _USED_AFTER_A_STEP
from onward.runs.supervisor import _USED_TO_START_AN_AGENT
from onward.system import processes
from onward.system.home import Home
from tests.rig.machine import eventually
from tests.rig.script import Hold, report

pytestmark = pytest.mark.stand_in_agents


def start_without_a_prompt(machine, *command):
    """Returns the command, which waits for its prompt, and its standby's keeper and supervisor."""
    caller = machine.spawn("onward", *command, "--json", "-", stdin=subprocess.PIPE)

    def standby():
        for process in psutil.process_iter(["cmdline"]):
            words = process.info["cmdline"] or []
            is_ours = "--standby" in words and str(machine.state) in words
            if is_ours and words[1] == "-P" and process.ppid() != caller.pid:
                return [processes.identify(pid) for pid in (process.ppid(), process.pid)]
        return None

    return caller, *eventually(standby)


def all_exit(*family):
    return eventually(lambda: not any(map(processes.is_alive, family)))


def test_the_standby_supervises_the_run(machine, model):
    model.plays(*report())
    caller, keeper, supervisor = start_without_a_prompt(machine, "run", "--task", "t")

    caller.communicate("Go")

    run = machine.stored_run()
    assert (caller.returncode, run.state) == (0, "done")
    assert (run.progress.keeper, run.progress.supervisor) == (keeper, supervisor)
    assert (machine.state / "runs" / run.id / "supervisor.log").exists()


def test_a_standby_that_has_died_is_replaced(machine, model):
    model.plays(*report())
    caller, keeper, supervisor = start_without_a_prompt(machine, "run", "--task", "t")
    processes.send(supervisor, signal.SIGKILL)
    all_exit(keeper)

    caller.communicate("Go")

    assert (caller.returncode, machine.stored_run().state) == (0, "done")


@pytest.mark.parametrize("ending", ["refused", "killed"])
def test_without_a_run_the_standby_exits_and_leaves_no_file(machine, ending):
    caller, *standby = start_without_a_prompt(machine, "run")

    if ending == "killed":
        caller.kill()
    caller.communicate(" ")

    assert all_exit(*standby)
    assert not machine.state.exists()


def test_a_queued_message_keeps_no_standby_while_it_waits(machine, model):
    model.plays(hold := Hold(), *report(), *report())
    machine.run("--detach")
    hold.wait()
    caller, *standby = start_without_a_prompt(machine, "continue", "t")

    caller.stdin.write("And this.")
    caller.stdin.close()
    caller.stdin = None

    assert all_exit(*standby)
    assert caller.poll() is None
    hold.release()
    assert caller.wait(60) == 0


def test_only_one_run_gets_the_id_of_a_standby_that_it_does_not_use(machine):
    """`continue --limited` may send several runs to the fleet, where they need no supervisor."""
    launch.start_standby(Home.at(machine.state, machine.env))
    try:
        assert launch.next_run_id() != launch.next_run_id()
    finally:
        launch.dismiss_standby()


@pytest.mark.parametrize("name", [*_USED_TO_START_AN_AGENT, *_USED_AFTER_A_STEP])
def test_each_module_that_is_imported_early_exists(name):
    """Importing one early ignores errors, so a renamed module would only make runs slower."""
    assert find_spec(name)


def test_the_standby_starts_before_the_slow_imports(machine):
    code = "import sys, onward.cli.main, onward.runs.launch; print(*sys.modules)"

    loaded = machine.execute(sys.executable, "-c", code).out.split()

    assert "onward.system.home" in loaded
    assert not {"click", "msgspec"} & set(loaded)
