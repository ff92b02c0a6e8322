"""Servers that a check leaves running when `check` or `land` has run it, outside any run."""

import pytest

from onward.system import processes
from tests.rig.machine import MENDED
from tests.rig.script import Write, report

pytestmark = pytest.mark.stand_in_agents

# Leaves a daemon in a session of its own, and a child that has cleared its environment.
SERVERS = """\
import subprocess, sys
daemon = subprocess.Popen(["sleep", "200"], start_new_session=True)
child = subprocess.Popen(["/bin/sleep", "200"], env={})
print(daemon.pid, child.pid, file=open(sys.argv[1], "a"))
"""


def test_they_are_named_and_then_ended_by_stop_or_by_landing(machine, model):
    def living():
        return [each for pid in pids.read_text().split() for each in processes.as_roots(int(pid))]

    pids = machine.root / "pids"
    machine.write({"servers.py": SERVERS})
    machine.commit()
    model.plays(Write("calc.py", MENDED), *report())
    machine.run("--worktree")

    checked = machine.onward("check", "t", "--check", f"python servers.py {pids}")
    assert "servers.py" in checked.findings["left_running"]
    assert len(living()) == 2

    assert machine.onward("stop", "--all").code == 0
    assert living() == []

    landed = machine.onward("land", "t")
    assert (landed.code, len(pids.read_text().split()), living()) == (0, 4, [])
    assert "left_running" not in landed.findings
