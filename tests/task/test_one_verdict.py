"""No view of a task calls work verified that `status` does not."""

from pathlib import Path

import pytest

from onward.actions.board.timeline import task_runs
from onward.system.home import Home
from tests.rig.guard import Session
from tests.rig.guarded_work import SKIPPED
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Say, Shell, Write, receipt
from tests.rig.worktrees import mended_task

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
    assert (audited.code, audited["task_verdict"]) == (0, "unverified")
    assert machine.onward("audit", "t", "--require-verified").code == 3
    assert machine.onward("audit", audited["transcript"], "--require-verified").code == 0


def test_an_audit_requires_the_work_to_be_still_verified(machine):
    done = Write(".onward/t/result.json", receipt())
    machine.model.plays(Write("calc.py", MENDED), done, Shell("pytest -q"), Say("All tests pass."))
    machine.run("--check", "pytest -q")
    assert machine.onward("audit", "t", "--require-verified").code == 0

    machine.write({"calc.py": BROKEN})

    assert machine.onward("audit", "t", "--require-verified").code == 4


def test_an_idle_task_exits_0_only_while_nothing_speaks_against_its_work(machine):
    session = Session(machine).prompt().write({"calc.py": MENDED})
    session.stop()
    assert machine.onward("task", "adopt", session.id, "--task", "t").code == 0

    def outcome():
        status = machine.onward("status", "t")
        assert machine.onward("wait", "t").code == status.code
        return status.outcome

    assert machine.onward("check", "t", "--check", "pytest -q").code == 0
    assert outcome() == (0, "idle", "verified")
    machine.write({"calc.py": BROKEN})
    assert outcome() == (3, "idle", "stale")
    assert machine.onward("check", "t").code == 4
    assert outcome() == (4, "idle", "contradicted")
    machine.write({"test_calc.py": f"{SKIPPED}\n\ndef test_other():\n    pass\n"})
    assert machine.onward("check", "t").code == 3
    assert outcome() == (3, "idle", "unverified")


@pytest.mark.parametrize(("files", "verdict"), [({}, "verified"), ({"calc.py": BROKEN}, "stale")])
def test_a_landed_task_is_sent_as_verified_only_with_the_same_files(alice, bob, files, verdict):
    mended_task(alice)
    assert alice.onward("land", "t").code == 0
    alice.onward("task", "reopen", "t")
    alice.write(files)
    parcel = alice.root / "t.onward"
    assert alice.onward("send", "t", "--file", parcel, "--no-encrypt").code == 0

    assert bob.onward("take", parcel).code == 0

    taken = bob.onward("status", "t")
    assert taken["senders_verdict"]["verdict"] == verdict
    assert bob.onward("audit", "t")["task_verdict"] == "unverified"
    assert f"The verdict is {verdict}" in Path(taken["handoff_dir"], "HANDOFF.md").read_text()
