"""What `land` and `log` say about held work."""

from pathlib import Path

import pytest

from tests.evidence.test_crossing import SKIPPED, work
from tests.land.test_holds import KEY
from tests.rig.machine import MENDED
from tests.rig.script import report

pytestmark = pytest.mark.stand_in_agents


@pytest.mark.parametrize(
    "files",
    [{"test_calc.py": SKIPPED}, {"calc.py": MENDED, "a.txt": f"API_KEY={KEY}\n"}],
    ids=["by the verdict", "by the inspection"],
)
def test_a_hold_is_told_once_and_the_work_is_verified_only_once_it_is_accepted(machine, files):
    [hold] = work(machine, files, "--worktree")["holds"]
    machine.onward("check", "t")
    machine.model.plays(*report())
    machine.onward("land", "t")  # the agent is asked once to mend it

    held = machine.text("land", "t")
    assert held.code == 3
    assert " ".join((held.out + held.err).split()).count(hold["message"]) == 1
    assert "After step 1: unverified" in machine.text("log", "t").out

    machine.onward("accept", "t")
    machine.onward("check", "t")
    *before, last = (e for e in machine.onward("log", "t").json if e["kind"] == "verdict")
    assert {each["verdict"] for each in before} == {"unverified"}
    assert (last["verdict"], "Held" in last["text"]) == ("verified", False)


def test_a_check_that_finds_a_hold_leaves_the_earlier_verdict_as_it_was(machine):
    folder = work(machine, {"calc.py": MENDED}, "--worktree")["worktree"]["path"]
    machine.write({"a.txt": f"API_KEY={KEY}\n"}, Path(folder))

    machine.onward("check", "t")

    verdicts = [e["verdict"] for e in machine.onward("log", "t").json if e["kind"] == "verdict"]
    assert verdicts == ["verified", "unverified"]
