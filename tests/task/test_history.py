"""A task's history: reviews, messages and changed files never overwrite what the work showed."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Hold, Refuse, Shell, Write, report, review, usage_limit
from tests.rig.worktrees import QUICK_CHECK, mended_task

pytestmark = pytest.mark.stand_in_agents

CHECK = ("--check", QUICK_CHECK)
FINDING = "calc.py:2 does not handle None."


def log_of(machine, kind=None):
    return [each for each in machine.onward("log", "t").json if kind in (None, each["kind"])]


def test_the_log_has_every_verdict_with_its_evidence_after_the_run_s_files_are_deleted(
    machine, model
):
    model.plays(*report(summary="All tests pass."), Write("calc.py", MENDED), *report())
    machine.run(*CHECK)
    model.plays(review(FINDING))
    machine.onward("review", "t")
    shutil.rmtree(machine.state / "runs")

    log = log_of(machine)

    kinds = "message run baseline verdict verdict run_end run review run_end".split()
    assert [each["kind"] for each in log] == kinds
    assert all(each["at"] and each["text"] for each in log)
    first, second = log[3:5]
    assert (first["verdict"], second["verdict"]) == ("contradicted", "verified")
    assert "AssertionError" in first["checks"][0]["output"]
    assert first["claims"][0]["text"] == "All tests pass."
    assert [(each["purpose"], each["agent"]) for each in (log[1], log[6])] == [
        ("work", "claude"),
        ("review", "codex"),
    ]
    assert FINDING in machine.text("log", "t").out
    with closing(sqlite3.connect(machine.state / "onward.db")) as database:
        for statement in ("UPDATE history SET at = 0", "DELETE FROM history"):
            with pytest.raises(sqlite3.IntegrityError):
                database.execute(statement)


def test_a_review_does_not_finish_unfinished_work(machine, model):
    model.plays(Write("calc.py", MENDED), *report("IN_PROGRESS"), review())
    work = machine.run(*CHECK, "--max-steps", "1")

    reviewed = machine.onward("review", "t")

    assert reviewed.code == 0
    for status in (machine.onward("status", "t"), machine.onward("wait", "t")):
        assert (status.outcome, status["action"]) == ((3, "unfinished", None), "ESCALATE")
        assert (status["run"], status["role"]) == (reviewed["run"], "review")
        assert status["work"] == {
            "run": work["run"],
            "state": "unfinished",
            "verdict": None,
            "agent": "claude",
            "summary": "It is IN_PROGRESS.",
        }
        assert status["total"]["tokens"]["output"] == (
            work["tokens"]["output"] + reviewed["tokens"]["output"]
        )


def test_verified_is_stale_once_the_code_changes_until_it_is_checked(machine):
    worktree = mended_task(machine)
    machine.write({"calc.py": BROKEN}, worktree)

    stale = machine.onward("status", "t")

    assert (stale.outcome, stale["next"]) == ((3, "done", "stale"), "onward check t")
    assert machine.onward("status").json[0]["verdict"] == "stale"
    assert machine.onward("check", "t").outcome == (4, "rejected", "contradicted")
    machine.write({"calc.py": MENDED}, worktree)
    assert machine.onward("check", "t").outcome == (0, "done", "verified")


def test_a_check_that_failed_is_shown_to_the_agent(machine, model):
    machine.write({"calc.py": BROKEN}, mended_task(machine))
    machine.onward("check", "t")
    model.plays(Write("calc.py", MENDED), *report())

    assert machine.onward("continue", "t", "--max-steps", "1").outcome == (0, "done", "verified")
    assert "AssertionError" in model.sent()


def test_a_message_during_a_review_goes_to_the_implementer_after_it(machine, model):
    mended_task(machine)
    built = machine.onward("status", "t")
    model.plays(hold := Hold(), review(FINDING), Write("docs.txt", "x"), *report())
    machine.onward("review", "t", "--detach")
    hold.wait()

    queued = machine.onward("continue", "t", "Also add docs.", "--detach")
    hold.release()
    done = machine.onward("wait", "t")

    assert [each["role"] for each in queued["queued"]] == ["implement"]
    assert (done.outcome, done["session"]) == ((0, "done", "verified"), built["session"])
    told = ["Also add docs." in model.sent(n) for n in range(len(model.requests))]
    reviewing = ["Review the diff below" in model.sent(n) for n in range(len(model.requests))]
    assert any(told)
    assert not any(map(all, zip(told, reviewing, strict=True)))
    assert (done["open_findings"], done["queued"]) == ([FINDING], [])


def test_a_failed_review_keeps_the_findings_the_model_and_the_next_message(machine, model):
    mended_task(machine, None, "--model", "its-own")
    model.plays(review(FINDING), Refuse(400), *report())
    machine.onward("review", "t", "--agent", "claude", "--model", "the-reviewer-s")
    assert model.requests[-1]["model"] == "the-reviewer-s"

    assert machine.onward("review", "t").code == 1

    status = machine.onward("status", "t")
    assert (status.outcome, status["review"]["findings"]) == ((0, "done", "verified"), [FINDING])
    assert "review_failed" in status.findings
    assert "1 open finding" in machine.text("status").out
    resumed = machine.onward("continue", "t", "Rename it.")
    assert (resumed["role"], model.requests[-1]["model"]) == ("implement", "its-own")
    assert "Rename it." in model.sent()


def test_a_reviewer_s_own_question_is_answered_to_the_reviewer(machine, model):
    mended_task(machine)
    model.plays(review(status="NEEDS_USER_INPUT", question="Is None allowed?"), review())

    asked = machine.onward("review", "t")
    answered = machine.onward("continue", "t", "No.")

    assert (asked.code, asked["question"]) == (3, "Is None allowed?")
    assert (answered["role"], answered["review"]["passed"]) == ("review", True)


def test_a_question_and_the_agents_own_steps_are_numbered_as_one_list(machine, model):
    steps = "## Next Steps\n1. Migrate.\n   1. Back up.\n2. Deploy.\n```\n7. As typed\n```\n"
    model.plays(Write(".onward/t/HANDOFF.md", steps))
    model.plays(*report("NEEDS_USER_INPUT", question="Drop it?"), *report())
    file = Path(machine.run()["handoff_dir"], "HANDOFF.md")
    asking = file.read_text()

    machine.onward("continue", "t", "yes")

    assert "\n1. Get the user's answer to: Drop it?\n" in asking
    assert "\n2. Migrate.\n   1. Back up.\n3. Deploy.\n```\n7. As typed\n" in asking
    assert steps.removeprefix("## Next Steps") in file.read_text()


def test_a_review_does_not_repeat_how_the_worktree_was_made(machine, model):
    mended_task(machine)
    model.plays(review())

    assert "Working in" not in machine.text("review", "t", "--agent", "claude").err
    assert "The task has no holds." in machine.text("accept", "t", "--dry-run").err


def test_an_answer_stays_beside_its_question(machine, model):
    model.plays(*report("NEEDS_USER_INPUT", question="Drop the old table?"))
    model.plays(Write("calc.py", MENDED), *report(), review())
    machine.run()
    done = machine.onward("continue", "t", "yes")
    handoff = Path(done["handoff_dir"], "HANDOFF.md").read_text()

    machine.onward("review", "t")

    assert "Question: Drop the old table?\nAnswer: yes" in model.sent()
    assert "yes (in answer to: Drop the old table?)" in handoff
    assert log_of(machine, "question")[0]["answer"] == "yes"
    assert log_of(machine, "answer")[0]["question"] == "Drop the old table?"


def test_a_queued_message_can_be_withdrawn_until_the_agent_is_given_it(machine, model):
    model.plays(hold := Hold(), *report(), *report())
    machine.run("--detach")
    hold.wait()
    assert machine.onward("withdraw", "t")["error"]["kind"] == "no_message"
    machine.onward("continue", "t", "Delete everything.", "--detach")
    [wrong, _] = machine.onward("continue", "t", "Add docs.", "--detach")["queued"]

    left = machine.onward("withdraw", "t", wrong["id"][:6])
    hold.release()
    machine.onward("wait", "t")

    assert [each["text"] for each in left["queued"]] == ["Add docs."]
    assert ("Add docs." in model.sent(), "Delete everything." in model.sent()) == (True, False)
    states = [each["state"] for each in log_of(machine, "message")]
    assert states == ["delivered", "withdrawn", "delivered"]


@pytest.mark.real_agents
@pytest.mark.parametrize(("resets_in", "next_agent"), [(-60, "claude"), (7200, "codex")])
def test_the_task_s_own_agent_returns_once_its_limit_has_reset(
    machine, model, resets_in, next_agent
):
    model.plays(usage_limit("claude", int(time.time()) + resets_in), *report(), *report())

    switched = machine.run("--on-limit", "switch")
    resumed = machine.onward("continue", "t", "More.")

    assert (switched["agent"], resumed["agent"], resumed["state"]) == ("codex", next_agent, "done")
    runs = [(each["agent"], each["state"]) for each in log_of(machine, "run")]
    assert runs == [("claude", "unfinished"), ("codex", "done"), (next_agent, "done")]


@pytest.mark.real_agents
def test_land_and_audit_are_about_the_work_and_not_its_review(machine, model):
    model.plays(
        Shell("echo by-the-implementer"), Write("calc.py", MENDED), *report(summary="Built.")
    )
    built = machine.run("--worktree", *CHECK)
    model.plays(Shell("echo by-the-reviewer"), review())
    machine.onward("review", "t")

    audits = [machine.onward("audit", "t", *flags) for flags in ((), ("--role", "review"))]
    landed = machine.onward("land", "t")

    assert [(each["agent"], each["commands"][0]["command"]) for each in audits] == [
        ("claude", "echo by-the-implementer"),
        ("codex", "echo by-the-reviewer"),
    ]
    assert built["cost_usd"] > 0
    for field in ("summary", "cost_usd", "tools", "agent"):
        assert landed[field] == built[field]


def test_the_table_says_why_a_task_needs_you_and_how_large_its_change_is(machine, model):
    mended_task(machine, task="built")
    model.plays(*report(task="built"), *report("NEEDS_USER_INPUT", task="asks", question="Which?"))
    machine.onward("continue", "built", "Nothing more.")
    machine.run(task="asks")
    model.plays(Refuse(401, {"message": "the key is revoked"}))
    machine.run(task="fails")

    rows = {line.split()[0]: line for line in machine.text("status").out.splitlines()}

    assert ("Asks: Which?" in rows["asks"], "no change" in rows["asks"]) == (True, True)
    assert "the key is revoked" in rows["fails"]
    assert (" app " in rows["built"], "1 file +1 -1" in rows["built"]) == (True, True)


def test_a_withdrawn_answer_starts_no_agent_and_leaves_the_question_open(machine, model):
    gate = machine.root / "gate"
    model.plays(*report("NEEDS_USER_INPUT", question="Drop the table?"))
    machine.run("--check", f"test ! -p {gate} || cat {gate}")
    os.mkfifo(gate)
    requests = len(model.requests)

    machine.onward("continue", "t", "Yes.", "--detach")
    with gate.open("w"):  # opens once the checks before the work have begun
        assert machine.onward("withdraw", "t")["queued"] == []
    ended = machine.onward("wait", "t")

    assert (ended["state"], ended["question"]) == ("needs_input", "Drop the table?")
    assert len(model.requests) == requests


def test_work_does_not_land_unasked_while_a_message_waits(machine, model):
    mended_task(machine)
    model.plays(hold := Hold())
    machine.onward("review", "t", "--detach")
    hold.wait()
    machine.onward("continue", "t", "Also add docs.", "--detach")
    machine.onward("stop", "t")

    refusal = machine.onward("land", "t")["error"]

    assert (refusal["kind"], "Also add docs." in refusal["message"]) == ("not_done", True)
    machine.onward("withdraw", "t")
    assert machine.onward("land", "t").code == 0


def test_after_a_review_the_handoff_is_about_the_work_and_has_the_open_findings(machine, model):
    model.plays(Write("calc.py", MENDED), *report(summary="Built."), review(FINDING))
    handoff = Path(machine.run(*CHECK)["handoff_dir"], "HANDOFF.md")

    machine.onward("review", "t")
    assert "The agent reported DONE: Built." in handoff.read_text()
    assert f"A review found: {FINDING}" in handoff.read_text()

    model.plays(*report(summary="Mended."))
    machine.onward("review", "t", "--fix")
    assert "A review found" not in handoff.read_text()
