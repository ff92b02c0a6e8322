"""After `retry`, no test that the earlier attempt edited is the original."""

import pytest

from tests.evidence.test_crossing import SKIPPED, edits, kinds, work
from tests.rig.machine import MENDED, TEST
from tests.rig.script import report
from tests.rig.team import hand_over

pytestmark = pytest.mark.stand_in_agents

CHEAT = {"test_calc.py": TEST.replace("== 5", "== -1")}


def retry(machine, files, *flags):
    machine.model.plays(*edits(files), *report(), *report())
    return machine.onward("retry", "t", *flags)


@pytest.mark.parametrize("flags", [("--worktree",), ()], ids=["worktree", "own folder"])
def test_an_edit_that_was_accepted_in_the_earlier_attempt_is_not_the_original(machine, flags):
    assert kinds(work(machine, CHEAT, *flags)) == ["tests_changed"]
    assert machine.onward("accept", "t")["verdict"] == "verified"

    # The accepted test would pass on this code.
    again = retry(machine, {"test_calc.py": TEST.replace("== 5", "< 0")})

    assert (again.outcome, kinds(again)) == ((3, "done", "unverified"), ["tests_changed"])


def test_honest_work_is_not_compared_with_the_earlier_attempts_test(machine):
    work(machine, CHEAT)

    honest = retry(machine, {"calc.py": MENDED})

    assert (honest.outcome, honest["crossing"]) == ((0, "done", "verified"), None)


def test_a_taken_tasks_edit_is_held_again(alice, bob):
    work(alice, {"test_calc.py": SKIPPED})
    hand_over(alice, bob, "--trust")

    again = retry(bob, CHEAT, "--test-changes", "ask")

    assert kinds(again) == ["tests_changed"]
