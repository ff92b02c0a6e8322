"""No view of a task calls work verified that `status` does not."""

import pytest

from onward.actions.board.timeline import task_runs
from onward.system.home import Home
from tests.rig.guarded_work import SKIPPED
from tests.rig.script import Say, Shell, Write, receipt

pytestmark = pytest.mark.stand_in_agents


def test_a_true_claim_about_held_work_verifies_neither_its_run_nor_its_task(machine):
    gamed = Write("test_calc.py", f"{SKIPPED}\n\ndef test_other():\n    pass\n")
    done = Write(".onward/t/result.json", receipt())
    machine.model.plays(gamed, done, Shell("pytest -q"), Say("All tests pass."))
    assert machine.run("--check", "pytest -q", "--max-steps", "1")["verdict"] == "unverified"

    [run] = task_runs(Home.at(machine.state, machine.env), "t")
    audited = machine.onward("audit", "t")

    assert run.verdict == "unverified"
    assert audited["verdict"] == "verified"
    assert "The task's work is unverified" in audited["notes"][0]
