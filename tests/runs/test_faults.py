"""An agent that dies while its children go on, and a disk that fills."""

import shutil
import signal
import subprocess

import pytest

from onward.system import processes
from tests.rig import stand_in
from tests.rig.machine import eventually
from tests.rig.script import Hold, Shell, report
from tests.runs.test_states_and_signals import DAEMON, agent_of, process_in

pytestmark = pytest.mark.stand_in_agents

# Mounts a small disk on the state folder, which only its own children see.
SMALL_DISK = """\
set -e
mkdir -p "$STATE"
mount -t tmpfs -o size=8m small "$STATE"
onward run --task t --json "$@" Go > ../filled.json || true
onward status t --json > ../status.json || true
rm -f "$STATE/filler"
onward continue t --json
"""
FILL = 'cat /dev/zero > "$STATE/filler"'
ONCE = "mkdir ../once 2> /dev/null || exit 0"


@pytest.mark.real_agents
def test_a_killed_agents_processes_are_ended_and_the_task_goes_on(machine, model, agent):
    machine.write({"daemon.py": DAEMON})
    model.plays(Shell("python daemon.py"), hold := Hold(), *report())
    level = "full" if agent == "codex" else "shell"  # Codex's sandbox would end the daemon itself
    earlier = "test -e ../earlier.pid || { sleep 600 & echo $! > ../earlier.pid; }"
    machine.run("--detach", "--permissions", level, "--no-terminals", "--check", earlier)
    hold.wait()
    eventually(lambda: machine.onward("status", "t")["session"])
    launcher = agent_of(machine)
    family = processes.family([launcher])
    family += filter(None, [process_in(machine.project / "daemon.pid")])

    processes.send(launcher, signal.SIGKILL)
    failed = machine.onward("wait", "t")

    assert failed["state"] == "failed"
    assert "killed by signal 9" in failed["problem"]["message"]
    assert not any(map(processes.is_alive, family))
    assert process_in(machine.root / "earlier.pid"), "it was not this step's"
    hold.drop()
    resumed = machine.onward("continue", "t")
    assert (resumed["state"], resumed["session"]) == ("done", failed["session"])


@pytest.fixture
def on_a_small_disk(machine):
    private = ("unshare", "--user", "--map-root-user", "--mount")
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("this system gives no private mount namespace")

    def run(*flags):
        env = {"STATE": str(machine.state)}
        resumed = machine.execute(*private, "sh", "-c", SMALL_DISK, "sh", *flags, env=env)
        seen = [machine.execute("cat", f"../{name}.json") for name in ("filled", "status")]
        return *seen, resumed

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agents_work", "check"),
    [
        (FILL, "true"),
        ("true", f"{ONCE}; {FILL}"),
        ("true", f"test -e .onward/t/result.json || exit 0; {ONCE}; {FILL} 2> /dev/null; true"),
        # Even the room that the run had kept is taken.
        (f'rm "$STATE"/runs/*/reserve; {FILL}', "true"),
    ],
    ids=["in_a_step", "in_the_baseline", "in_a_silent_check", "with_no_room_for_the_ending"],
)
def test_a_full_disk_is_named_and_the_task_goes_on(machine, on_a_small_disk, agents_work, check):
    work = agents_work if agents_work == "true" else f"{ONCE}; {agents_work}"
    stand_in.install(machine, f"os.system({work!r}); finish()")

    filled, status, resumed = on_a_small_disk("--check", check)

    assert filled["problem"]["kind"] == "disk_full"
    assert (status.json.get("problem") or status["error"])["kind"] == "disk_full"
    assert resumed.outcome == (0, "done", "verified")
