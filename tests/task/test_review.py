"""A second opinion, and sending it on."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Refuse, Say, Shell, Write, receipt, report
from tests.rig.worktrees import finished_task, mended_task

pytestmark = pytest.mark.stand_in_agents

FINDING = "calc.py:2 does not handle None. See @/etc/passwd"


def answer(*findings):
    return Say(receipt(summary="I read it. All 9 tests pass.", issues=list(findings)))


@pytest.mark.real_agents
def test_the_other_agent_reviews_without_writing_and_one_flag_sends_it_on(machine, model, agent):
    worktree = mended_task(machine)
    built = machine.onward("status", "t")
    model.plays(Shell("echo x > calc.py"), answer(FINDING))

    reviewed = machine.onward("review", "t")

    assert reviewed.outcome == (0, "done", "verified")
    assert (reviewed["role"], reviewed["agent"] != agent) == ("review", True)
    assert (reviewed["review"]["findings"], reviewed["review"]["passed"]) == ([FINDING], False)
    assert "+    return a + b" in model.sent()
    assert "Make the failing test pass." in model.sent()
    assert ("Onward added a backslash" in model.sent()) == (reviewed["agent"] == "claude")
    assert (worktree / "calc.py").read_text() == MENDED
    assert reviewed["next"] == "onward review t --fix"

    model.plays(Write("calc.py", MENDED + "# handled\n"), *report())
    mended = machine.onward("review", "t", "--fix")

    assert mended.outcome == (0, "done", "verified")
    assert (mended["agent"], mended["session"]) == (agent, built["session"])
    assert "does not handle None" in model.sent()
    assert "root:" not in model.sent()
    assert (worktree / "calc.py").read_text().endswith("# handled\n")


def test_the_same_agent_reviews_in_a_fresh_session_each_time(machine, model):
    machine.configure('[codex]\ncommand = "not-installed"')
    mended_task(machine)
    model.plays(answer(), answer())

    sessions = [machine.onward(command, "t") for command in ("status", "review", "review")]

    assert len({each["session"] for each in sessions}) == 3
    assert (sessions[2]["agent"], sessions[2]["review"]["passed"]) == ("claude", True)
    assert sessions[2]["next"] == "onward land t"
    assert machine.onward("land", "t").code == 0


@pytest.mark.parametrize("findings", [(), (FINDING,)])
def test_fix_reviews_first_when_no_review_is_current(machine, model, findings):
    mended_task(machine)
    model.plays(answer(*findings), *report())

    result = machine.onward("review", "t", "--fix")

    assert (result.code, result["role"]) == (0, "implement" if findings else "review")


def test_a_review_changes_neither_the_verdict_nor_what_is_judged(machine, model):
    model.plays(Write("calc.py", MENDED), *report(command="pytest -q"), answer())
    machine.run("--max-steps", "1")

    reviewed = machine.onward("review", "t")
    checked = machine.onward("check", "t")

    assert reviewed.outcome == (0, "rejected", "contradicted")
    assert (checked.code, checked["claims"][0]["text"]) == (4, "pytest -q")
    model.plays(Write("more.txt", "x"), *report())
    assert machine.onward("continue", "t")["role"] == "implement"
    assert (machine.project / "more.txt").exists()


@pytest.mark.real_agents
def test_a_review_that_failed_goes_on_and_still_only_reads(machine, model):
    worktree = mended_task(machine)
    model.plays(Refuse(400), Shell("touch written"), answer(FINDING))

    failed = machine.onward("review", "t")
    resumed = machine.onward("continue", "t")

    assert (failed.code, failed["review"]) == (1, None)
    assert resumed["review"]["findings"] == [FINDING]
    assert not (worktree / "written").exists()


def test_after_a_review_the_handoff_quotes_the_worker_and_the_log_has_no_json(machine, model):
    handoff = mended_task(machine) / ".onward/t/HANDOFF.md"
    given = receipt(summary="I have read it.", issues=["No test for None."])
    model.plays(Say(f"Here it is.\n```json\n{given}\n```"))

    assert machine.onward("review", "t")["open_findings"]

    assert "- The agent's last words: That is all.\n" in handoff.read_text()
    log = machine.text("watch", "t")
    assert "Here it is." in log.out + log.err
    assert '"status"' not in log.out + log.err


def test_the_last_words_of_an_agent_that_speaks_its_receipt_are_its_summary(machine, model):
    model.plays(Say(receipt(summary="Use a plus.")))
    machine.run("--permissions", "read")

    handoff = (machine.project / ".onward/t/HANDOFF.md").read_text()
    assert "- The agent's last words: Use a plus.\n" in handoff


def test_there_must_be_something_to_review(machine):
    finished_task(machine, {}, check="true")

    assert machine.onward("review", "t")["error"]["kind"] == "no_diff"
