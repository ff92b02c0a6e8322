"""After a send-back, a step that changes nothing and brings no new evidence ends the run."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Shell, Write, report

pytestmark = pytest.mark.stand_in_agents

MEND = Write("calc.py", MENDED)
QUICK = ("--check", "grep -q 'a + b' calc.py")


@pytest.mark.parametrize(
    "check",
    [
        ("--check", "pytest -q"),
        ("--check", "date +%N > output.log; mktemp; false"),
        ("--hidden-check", "false"),
    ],
)
def test_the_same_failure_on_the_same_files_ends_the_run(machine, model, check):
    model.plays(*report(summary="All tests pass."), *report(summary="The tests do pass."))

    result = machine.run(*check)

    assert (*result.outcome, result["steps"]) == (4, "rejected", "contradicted", 2)
    assert "no_progress" in result.findings


def test_the_same_false_claim_ends_the_run(machine, model):
    model.plays(MEND, *report(command="pytest -q"), *report(command="pytest -q"))

    result = machine.run()

    assert (*result.outcome, result["steps"]) == (4, "rejected", "contradicted", 2)


def test_a_step_that_changes_a_file_gets_another(machine, model):
    model.plays(*report(), Write("notes.py", "# a try\n"), *report(), MEND, *report())

    result = machine.run(*QUICK)

    assert (*result.outcome, result["steps"]) == (0, "done", "verified", 3)


def test_a_check_that_fails_in_a_new_way_gets_another_step(machine, model):
    check = "test -e ../ready || { echo not ready; exit 1; }; grep -q 'a + b' calc.py"
    model.plays(*report(), Shell("touch ../ready"), *report(), MEND, *report())

    result = machine.run("--check", check, "--permissions", "full", "--no-terminals")

    assert (*result.outcome, result["steps"]) == (0, "done", "verified", 3)


def test_work_in_progress_goes_on_only_while_it_tries_something_new(machine, model):
    look = Shell("cat calc.py")
    model.plays(*report(), look, *report("IN_PROGRESS"), look, *report("IN_PROGRESS"))

    result = machine.run(*QUICK, "--permissions", "full", "--no-terminals")

    assert (result.code, result["state"], result["steps"]) == (3, "unfinished", 3)
