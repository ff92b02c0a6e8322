"""`land` goes by all that has happened to a task, and adds what it meets to that history."""

import signal
from pathlib import Path

import pexpect
import pytest

from tests.rig.machine import MENDED, eventually
from tests.rig.script import Hold, Shell, Write, report, review
from tests.rig.worktrees import QUICK_CHECK, add_remote, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

IN_A_WORKTREE = ("--worktree", "--check", QUICK_CHECK, "--max-steps", "1")
BOTH = "def add(a, b):\n    return int(a + b)\n"
FINDING = "calc.py:2 does not handle None."


def commit_on_main(machine, files):
    machine.write(files)
    machine.commit("Meanwhile")
    return tip(machine)


def log_of(machine, kind):
    return [each for each in machine.onward("log", "t").json if each["kind"] == kind]


def land_on_a_terminal(machine, shown, answer):
    """Return the exit code, once `shown` and then a question have appeared."""
    options = {"cwd": machine.project, "env": machine.env, "encoding": "utf-8", "timeout": 60}
    with pexpect.spawn("onward", ["land", "t"], **options) as child:
        child.expect_exact(shown)
        child.expect_exact("Land it anyway?")
        child.sendline(answer)
        child.expect(pexpect.EOF)
    return child.exitstatus


@pytest.mark.parametrize("meanwhile", [{"other.txt": "x"}, {"calc.py": BOTH}], ids=["", "conflict"])
def test_a_false_claim_does_not_land_until_it_is_true(machine, model, meanwhile):
    model.plays(Write("calc.py", MENDED), *report(artifacts=["missing.py"]))
    rejected = machine.run(*IN_A_WORKTREE)
    base = commit_on_main(machine, meanwhile)

    for flags in ((), ("--anyway",)):
        refused = machine.onward("land", "t", *flags)
        assert (refused.outcome, tip(machine)) == ((4, "rejected", "contradicted"), base)

    machine.write({"missing.py": ""}, Path(rejected["folder"]))
    model.plays(Write("calc.py", BOTH), *report())
    assert machine.onward("land", "t").outcome == (0, "done", "verified")


def test_work_that_was_stopped_lands_only_anyway(machine, model):
    model.plays(Write("calc.py", MENDED), Shell("touch ../begun; sleep 600"))
    started, base = machine.run(*IN_A_WORKTREE, "--detach"), tip(machine)
    eventually(Path(started["folder"]).with_name("begun").exists)
    machine.onward("stop", "t")
    model.plays(review())
    machine.onward("review", "t")

    refused = machine.onward("land", "t")

    assert (refused.code, refused["error"]["kind"], tip(machine)) == (3, "not_done", base)
    assert "ended as stopped" in refused["error"]["message"]
    landed = machine.onward("land", "t", "--anyway")
    assert (landed.code, "not_done" in landed.findings) == (0, True)
    assert machine.git("show", "main:calc.py") == MENDED


def test_a_tester_s_run_does_not_finish_the_implementer_s(machine, model):
    model.plays(Write("calc.py", MENDED), *report("IN_PROGRESS"), *report())
    machine.run(*IN_A_WORKTREE)
    machine.onward("continue", "t", "Try it.", "--role", "test")

    assert machine.onward("land", "t")["error"]["kind"] == "not_done"


def test_an_open_question_is_asked_about_on_a_terminal(machine, model):
    model.plays(Write("calc.py", MENDED), *report("NEEDS_USER_INPUT", question="Keep the old one?"))
    machine.run(*IN_A_WORKTREE)
    base = tip(machine)

    assert machine.onward("land", "t")["error"]["kind"] == "not_done"
    assert (land_on_a_terminal(machine, "Keep the old one?", "n"), tip(machine)) == (3, base)
    assert land_on_a_terminal(machine, "Keep the old one?", "y") == 0
    assert machine.git("show", "main:calc.py") == MENDED


def test_open_findings_are_asked_about_on_a_terminal_and_stop_no_script(machine, model):
    mended_task(machine)
    model.plays(review(FINDING))
    machine.onward("review", "t")
    base = tip(machine)

    assert (land_on_a_terminal(machine, FINDING, "n"), tip(machine)) == (3, base)
    landed = machine.onward("land", "t")
    assert (landed.code, landed.err.index(FINDING) < landed.err.index("Merging")) == (0, True)


def test_work_that_passed_alone_and_fails_merged_says_so_and_goes_back(machine, model):
    mended_task(machine)
    model.plays(review())
    machine.onward("review", "t")
    commit_on_main(
        machine, {"test_calc.py": "from calc import add, subtract\n\ntest_add = print\n"}
    )

    refusals = [machine.onward("land", "t") for _ in range(2)]

    for each in (*refusals, machine.onward("status", "t")):
        assert (
            each.code,
            "Passed on its own branch, but fails with main merged in" in each["headline"],
        ) == (
            4,
            True,
        )
    assert [each["state"] for each in log_of(machine, "run")] == ["done", "done"]
    assert log_of(machine, "verdict")[0]["verdict"] == "verified"
    assert [each["state"] for each in log_of(machine, "landing")] == ["failed", "failed"]
    model.plays(Write("calc.py", MENDED + "subtract = None\n"), *report())
    assert machine.onward("continue", "t")["role"] == "implement"
    assert "with main merged in, the checks fail" in model.sent()
    assert "cannot import name 'subtract'" in model.sent()
    assert machine.onward("land", "t").code == 0


def test_a_landing_that_was_refused_is_in_the_history(machine):
    mended_task(machine)
    machine.write({"calc.py": "my own edit\n"})

    machine.onward("land", "t")

    [failed] = log_of(machine, "landing")
    assert (failed["state"], failed["problem"]["kind"]) == ("failed", "base_dirty")
    assert "uncommitted changes to calc.py" in machine.onward("status", "t")["needs_you"]


def conflict_with_a_question(machine, *flags):
    mended_task(machine)
    base = commit_on_main(machine, {"calc.py": "def add(a, b):\n    return int(a - b)\n"})
    if "--push" in flags:
        add_remote(machine)
    machine.model.plays(*report("NEEDS_USER_INPUT", question="Which side?"))
    assert machine.onward("land", "t", *flags).code == 3
    return base


def test_after_the_answer_to_a_conflict_s_question_the_landing_goes_on_as_asked(machine, model):
    base = conflict_with_a_question(machine, "--squash", "-m", "Mend add")
    model.plays(Write("calc.py", BOTH), *report())

    landed = machine.onward("continue", "t", "Both.")

    assert (landed.code, landed["task_state"]) == (0, "closed")
    assert machine.git("log", "-1", "--format=%P %s") == f"{base} Mend add\n"
    assert machine.git("show", "main:calc.py") == BOTH
    [conflict] = log_of(machine, "conflict")
    assert (conflict["files"], conflict["base"]) == (["calc.py"], "main")


def test_a_landing_that_goes_on_and_is_refused_needs_a_person_at_every_door(machine, model):
    conflict_with_a_question(machine)
    machine.write({"calc.py": "my own edit\n"})
    model.plays(Write("calc.py", BOTH), *report())

    for each in (machine.onward("continue", "t", "Both."), machine.onward("status", "t")):
        assert (each.code, each["action"], each["next"]) == (3, "ESCALATE", "onward land t")
        assert "uncommitted changes to calc.py" in each.findings["not_landed"]


def test_a_push_that_met_a_conflict_goes_on_as_a_push_with_nobody_watching(machine, model):
    base = conflict_with_a_question(machine, "--push")
    model.plays(hold := Hold(), Write("calc.py", BOTH), *report())

    machine.onward("continue", "t", "Both.", "--detach")
    hold.wait()
    assert "Resolving a conflict with main in calc.py" in machine.onward("status", "t")["headline"]
    hold.release()

    assert machine.onward("wait", "t")["landing"]["pushed_to"] == "origin"
    assert (machine.git("show", "origin/feature/t:calc.py"), tip(machine)) == (BOTH, base)
    assert "(pushed)" in machine.text("status").out


def test_stop_cancels_a_landing_that_waits_for_its_conflict(machine, model):
    base = conflict_with_a_question(machine)
    model.plays(hold := Hold(), Write("calc.py", BOTH), *report())
    machine.onward("continue", "t", "Both.", "--detach")
    hold.wait()

    stopped = machine.onward("stop", "t")
    hold.drop()
    resolved = machine.onward("continue", "t")

    assert (stopped["state"], resolved["state"], tip(machine)) == ("stopped", "done", base)
    assert resolved["next"] == "onward land t"
    assert "interrupted" in stopped.findings["not_landed"]
    landings = [each for each in machine.onward("log", "t").json if each["kind"] == "landing"]
    assert ["interrupted" in each["text"] for each in landings] == [True]


@pytest.mark.parametrize("put_away", [("land", "t"), ("task", "close", "t", "--remove")])
def test_a_reopened_task_gets_a_new_worktree(machine, model, put_away):
    mended_task(machine)
    machine.onward(*put_away)
    machine.onward("task", "reopen", "t")
    model.plays(Write("more.txt", "x"), *report())

    resumed = machine.onward("continue", "t", "More.")

    assert "Working in" in resumed.findings["worktree"]
    assert Path(resumed["worktree"]["path"], "more.txt").exists()
    assert machine.git("status", "--porcelain") == ""
    assert machine.onward("land", "t").code == 0
    assert machine.git("show", "main:more.txt") == "x"


def test_ctrl_c_on_a_landing_stops_the_run_that_resolves_its_conflict(machine, model):
    mended_task(machine)
    machine.write({"calc.py": "def add(a, b):\n    return int(a - b)\n"})
    machine.commit()
    model.plays(hold := Hold())
    landing = machine.spawn("onward", "land", "t")
    hold.wait()

    landing.send_signal(signal.SIGINT)

    assert landing.wait(45) == 130
    assert machine.onward("status", "t")["state"] == "stopped"
    hold.drop()
