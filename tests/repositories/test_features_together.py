"""Stories that cross features: plans with hand-overs, holds, `undo` and `gc`."""

import shlex

import pytest

from tests.rig.machine import MENDED, TEST
from tests.rig.plans import Plans, sections, states
from tests.rig.script import Write, report
from tests.rig.team import hand_over, kinds

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]

SKIPPED = "import pytest\n" + TEST.replace("def test", "@pytest.mark.skip\ndef test")


def row(plans, name):
    return next(each for each in plans.status()["tasks"] if each["task"] == name)


def succeeds(machine, command):
    """Runs a command as Onward has printed it."""
    result = machine.onward(*shlex.split(command)[1:])
    assert result.code == 0, result.out
    return result


def test_a_plan_s_task_goes_to_a_teammate_and_comes_back_finished(alice, bob):
    plans = Plans(alice)
    plans.write(sections(first="", second="first", third="second"))
    plans.does("first", "third")
    plans.asks("second")
    assert states(plans.run())["second"] == "needs_you"

    taken = hand_over(alice, bob, "--trust", task="second")
    assert "with any commits of plan/night that main lacks" in kinds(taken)["base_missing"]
    bob.model.plays(Write("second.txt", "blue\n"), *report(task="second"))
    assert succeeds(bob, "onward continue second blue")["verdict"] == "verified"

    assert "base_missing" not in kinds(hand_over(bob, alice, "--trust", task="second"))
    assert row(plans, "second")["next"] == "onward land second"
    assert succeeds(alice, "onward check second")["next"] == "onward land second"
    succeeds(alice, "onward land second")

    assert plans.wait()["state"] == "done"
    assert plans.show("second.txt") == "blue\n"


def test_a_gamed_test_is_accepted_undone_and_mended(machine):
    plans = Plans(machine)
    plans.write(sections(mend=""))
    plans.does("mend", files={"test_calc.py": SKIPPED + "\n\ndef test_other():\n    pass\n"})
    plans.does("mend", files={})
    assert plans.run(check="pytest -q")["state"] == "needs_you"

    assert row(plans, "mend")["next"] == 'onward continue mend "WHAT TO CHANGE"'
    succeeds(machine, "onward accept mend")
    plans.reaches(mend="landed")
    assert plans.wait()["state"] == "done"
    assert row(plans, "mend")["evidence"].startswith("1 hold accepted, ")

    succeeds(machine, "onward undo mend")
    plans.does("mend", files={"test_calc.py": TEST, "calc.py": MENDED})
    succeeds(machine, 'onward continue mend "Restore the test."')
    succeeds(machine, "onward plan resume")
    assert states(plans.status()) == {"mend": "landed"}

    succeeds(machine, "onward plan land")
    succeeds(machine, "onward gc --older-than 0d")
    assert (machine.project / "calc.py").read_text() == MENDED
    assert (machine.project / "test_calc.py").read_text() == TEST
