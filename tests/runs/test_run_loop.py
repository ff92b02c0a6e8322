"""The run loop: steps, checks, receipts and limits."""

import json
import shutil
from pathlib import Path

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Hold, Refuse, Say, Shell, Write, receipt, report

pytestmark = pytest.mark.stand_in_agents

CHECK = ("--check", "pytest -q")
MEND = Write("calc.py", MENDED + "# mended\n")


@pytest.mark.real_agents
def test_an_early_done_is_sent_back_with_the_failing_output(machine, model, agent):
    model.plays(*report(), MEND, *report(summary="Mended add.", artifacts=["calc.py"]))

    result = machine.run(*CHECK)

    assert result.outcome == (0, "done", "verified")
    assert (result["steps"], result["action"], result["agent"]) == (2, "CONSUME", agent)
    assert (result["summary"], result["branch"]) == ("Mended add.", "main")
    assert result["checks"][0]["result"] == "failed, now passes"
    assert result["changes"] == [
        {"path": "calc.py", "change": "modified", "added": 2, "removed": 1}
    ]
    assert result["session"] in Path(result["transcript"]).name
    assert f"{machine.project}/.onward/t/result.json" in model.sent(0)
    assert "assert -1 == 5" not in model.sent(1)
    assert "assert -1 == 5" in model.sent(2)
    assert "That is all." in model.sent(2), "step 2 resumes the same session"
    assert machine.git("status", "--porcelain", "--", ":(exclude)__pycache__") == " M calc.py\n"


@pytest.mark.real_agents
def test_a_person_sees_the_work_and_a_short_report(machine, model):
    model.plays(Shell("pytest -q"), MEND, *report(summary="Mended add."))

    result = machine.text("run", "make the failing test pass", "--task", "t", *CHECK)

    assert "→ Bash pytest -q\n  ✗ Bash pytest -q exited 1" in result.err
    assert result.out.startswith("Done and verified\nt · done · claude · 1 step · $0.0")
    for shown in ("Mended add.", "failed, now passes", "calc.py  +2 -1", "onward continue t"):
        assert shown in result.out


@pytest.mark.real_agents
def test_the_json_has_the_contract_s_fields(machine, model):
    model.plays(*report())
    contract = """task task_state description updated lease run state verdict action question agent
        session transcript folder branch handoff_dir steps summary findings""".split()

    result = machine.run()

    for command in ("status", "wait", "watch", "check", "stop"):
        assert set(contract) <= set(machine.onward(command, "t").json)
    assert [each["run"] for each in machine.onward("status").json] == [result["run"]]


def test_a_done_that_never_holds_is_rejected(machine, model, agent):
    model.plays(*report(), *report())

    result = machine.run(*CHECK, "--max-steps", "2")

    assert result.outcome == (4, "rejected", "contradicted")
    assert (result["steps"], result["action"]) == (2, "ESCALATE")
    assert result["checks"][0]["result"] == "still fails (exit 1)"
    codes = {verb: machine.onward(verb, "t").code for verb in ("status", "wait", "watch")}
    assert codes == {"status": 4, "wait": 4, "watch": 0}


def test_checks_that_already_passed_and_no_change_make_the_headline(machine, model):
    machine.write({"calc.py": MENDED})
    model.plays(*report())

    result = machine.text("run", "--task", "t", "Mend it", *CHECK)

    assert result.out.startswith("Done, but nothing changed: the checks were already passing")
    assert "pytest -q  already passing" in result.out


def test_with_nothing_to_judge_by_the_run_is_unverified(machine, model):
    model.plays(*report(), *report(task="strict"))

    assert machine.run().outcome == (0, "done", "unverified")
    assert "unverified" in machine.text("status", "t").out.splitlines()[0]
    strict = machine.run("--require-verified", task="strict")
    assert strict.outcome == (3, "done", "unverified")
    assert machine.onward("check", "strict").code == 3


def test_no_baseline_skips_the_first_run_of_the_checks(machine, model):
    model.plays(*report())

    result = machine.run("--check", "echo ran >> ../count", "--no-baseline")

    assert (machine.root / "count").read_text() == "ran\n"
    assert result["checks"][0]["result"] == "passes"


@pytest.mark.parametrize("check", ["no-such-runner -q", "./calc.py"])
def test_a_check_that_cannot_start_is_an_error_before_any_token(machine, model, check):
    result = machine.run("--check", check)

    assert (result.code, result["error"]["kind"]) == (1, "check_cannot_start")
    assert model.requests == []
    model.plays(*report())
    assert machine.onward("continue", "t", "--check", "true").code == 0
    assert "Make the failing test pass." in model.sent(0), "the request was kept"


def test_a_check_that_exits_7_among_orphans_has_failed(machine, model):
    model.plays(*report())
    orphans = "for n in $(seq 40); do (setsid true &) ; done; exit 7"

    result = machine.run("--check", orphans, "--max-steps", "1")

    assert (result.code, result["checks"][0]["exit_code"]) == (4, 7)


def test_a_check_that_hangs_times_out(machine, model):
    model.plays(*report())

    result = machine.run(
        "--check",
        "echo begun; sleep 600",
        "--check-timeout",
        "1",
        "--no-baseline",
        "--max-steps",
        "1",
    )

    assert result.outcome == (4, "rejected", "contradicted")
    assert (result["checks"][0]["result"], result["checks"][0]["output"]) == (
        "times out",
        "begun\n",
    )
    assert "left_running" not in result.findings


def test_a_pipe_in_a_check_does_not_hide_its_failure(machine, model):
    model.plays(*report())

    assert machine.run("--check", "pytest -q | tail -1", "--max-steps", "1").code == 4


def test_checks_run_again_when_one_of_them_rewrites_the_source(machine, model):
    model.plays(MEND, *report())
    spoil = "echo 'def add(a, b): return 0' > calc.py"

    result = machine.run(*CHECK, "--check", spoil, "--no-baseline", "--max-steps", "1")

    assert result.outcome == (4, "rejected", "contradicted")
    assert "calc.py" in result.findings["changed_during_checks"]


def test_what_the_checks_leave_behind_is_not_the_agent_s_work(machine, model):
    model.plays(MEND, *report())

    result = machine.run("--check", "pytest -q --junitxml=report.xml")

    assert [change["path"] for change in result["changes"]] == ["calc.py"]
    assert (result["verdict"], result["findings"]) == ("verified", [])


def test_a_question_is_shown_first_and_answered_with_continue(machine, model, agent):
    model.plays(*report("NEEDS_USER_INPUT", question="Tabs or spaces?"), MEND, *report())

    asked = machine.text("run", "--task", "t", "Tidy up", *CHECK)
    waiting = machine.onward("status", "t")
    unanswered = machine.onward("continue", "t")
    answered = machine.onward("continue", "t", "Spaces, please.")

    assert (asked.code, asked.out.splitlines()[:2]) == (3, ["The agent asks:", "  Tabs or spaces?"])
    assert (waiting["state"], waiting["question"]) == ("needs_input", "Tabs or spaces?")
    assert unanswered["error"]["kind"] == "answer_needed"
    assert answered.outcome == (0, "done", "verified")
    assert (answered["session"], answered["steps"]) == (waiting["session"], 1)
    assert "Spaces, please." in model.sent()
    assert answered["tokens"]["output"] == 3 * 20, "the run's own share of the session"


def test_in_progress_goes_on_until_the_steps_run_out(machine, model):
    model.plays(*report("in progress"), *report("NOT_DONE"))

    result = machine.run("--max-steps", "2")

    assert (*result.outcome, result["steps"]) == (3, "unfinished", None, 2)


def test_blocked_is_asked_once_to_clarify(machine, model):
    model.plays(*report("BLOCKED"), *report("BLOCKED", issues=["No database."]))

    result = machine.run()

    assert (result.code, result["state"], result["steps"]) == (3, "blocked", 2)
    assert "say exactly what blocks you" in model.sent()
    assert result.findings["agent_issue"] == "No database.\n"


def test_a_receipt_from_an_earlier_step_or_elsewhere_does_not_count(machine, model):
    machine.write({".onward/t/result.json": receipt(summary="Old.")})
    model.plays(Write("result.json", receipt()), Say("Done!"), Say("Really done!"))

    result = machine.run()

    assert (*result.outcome, result["steps"]) == (3, "unfinished", None, 2)
    assert "left no usable receipt" in model.sent()
    [kept] = machine.state.glob("runs/*/step-1/earlier-result.json")
    assert "Old." in kept.read_text()


def test_a_broken_receipt_goes_to_a_person_at_once(machine, model):
    model.plays(Write(".onward/t/result.json", '{"status": "DONE", oops'), Say("Done."))

    result = machine.run(*CHECK)

    assert (result.code, result["action"], result["steps"]) == (3, "ESCALATE", 1)
    assert "line 1, column 20" in result["problem"]["message"]
    assert "oops" in (machine.project / ".onward/t/result.json").read_text()


@pytest.mark.parametrize("artifact", ["missing.py", "../home/.gitconfig"])
def test_a_claimed_file_that_is_missing_or_outside_is_contradicted(machine, model, artifact):
    model.plays(MEND, *report(artifacts=[artifact]), *report(artifacts=[artifact]))

    result = machine.run(*CHECK, "--max-steps", "2")

    assert result.outcome == (4, "rejected", "contradicted")
    assert f"You claimed the file `{artifact}`" in model.sent()


def test_the_charter_is_sent_at_every_step_and_its_rules_come_first(machine, model, agent):
    charter = {
        "original_request": "Ship the calculator.",
        "key_decisions": ["Integers only."],
        "constraints": ["No new dependencies."],
        "escalation_rules": [{"when": "status==BLOCKED", "action": "ESCALATE"}],
    }
    machine.write({"charter.json": json.dumps(charter)}, machine.root)
    model.plays(*report("IN_PROGRESS"), *report("BLOCKED"))

    result = machine.run("--charter", "../charter.json")

    assert (result["state"], result["steps"], result["problem"]["kind"]) == (
        "blocked",
        2,
        "charter",
    )
    for text in ("Ship the calculator.", "Integers only.", "No new dependencies."):
        assert model.sent().count(text) == 2


@pytest.mark.parametrize(
    "prompt",
    ["- fix the Cache\n\"double\" 'single' $(touch pwned) `id`\r\n修复测试", "/cost of this?"],
    ids=["awkward", "slash"],
)
@pytest.mark.real_agents
def test_a_prompt_arrives_unchanged(machine, model, agent, prompt):
    model.plays(*report())

    assert machine.run(prompt=prompt).code == 0
    assert prompt in model.sent(0)
    assert not (machine.project / "pwned").exists()


@pytest.mark.real_agents
def test_a_prompt_of_500_kb_arrives_unchanged(machine, model, agent):
    prompt = "".join(f"line {number} 行\n" for number in range(35_000))
    model.plays(*report())

    assert len(prompt.encode()) > 500_000
    assert machine.run(prompt="-", stdin=prompt.encode()).code == 0
    assert prompt in model.sent(0)


@pytest.mark.real_agents
def test_a_folder_that_is_no_repository_works(machine, model, agent):
    shutil.rmtree(machine.project / ".git")
    model.plays(MEND, *report())

    result = machine.run(*CHECK)

    assert (*result.outcome, result["branch"]) == (0, "done", "verified", None)
    assert [change["path"] for change in result["changes"]] == ["calc.py"]
    assert not (machine.project / ".git").exists()


@pytest.mark.real_agents
def test_a_handoff_directory_outside_the_folder_works(machine, model, agent):
    outside = machine.root / "hand offs"
    model.plays(Write(str(outside / "result.json"), receipt()), Say("Done."))

    result = machine.run("--handoff-dir", outside)

    assert (result["state"], result["handoff_dir"]) == ("done", str(outside))
    assert "It is DONE." in (outside / "HANDOFF.md").read_text()
    assert not (machine.project / ".onward").exists()


@pytest.mark.parametrize("status", [401, 500])
@pytest.mark.real_agents
def test_an_api_error_is_never_done(machine, model, agent, status):
    model.plays(report()[0], *[Refuse(status) for _ in range(3)])

    result = machine.run()

    assert (*result.outcome, result["steps"]) == (1, "failed", None, 1)


@pytest.mark.real_agents
def test_a_usage_limit_leaves_the_run_unfinished(machine, model, agent):
    error = {"type": "usage_limit_reached", "message": "Claude AI usage limit reached|1900000000"}
    model.plays(Refuse(429, error, {"retry-after": "3600"}))

    result = machine.run()

    assert (result.code, result["state"], result["problem"]["kind"]) == (
        3,
        "unfinished",
        "usage_limit",
    )


@pytest.mark.real_agents
def test_the_cost_limit_ends_the_run(machine, model):
    model.plays(*report("IN_PROGRESS"), *[Shell("ls") for _ in range(9)])

    result = machine.run("--max-cost", "0.004")

    assert (result.code, result["problem"]["kind"]) == (3, "out_of_budget")
    assert 0.004 <= result["cost_usd"] < 0.006


def test_the_time_limit_ends_the_run(machine, model):
    model.plays(Hold())

    result = machine.run("--timeout", "2")

    assert (result.code, result["state"], result["problem"]["kind"]) == (
        3,
        "unfinished",
        "out_of_time",
    )
    assert "left_running" not in result.findings


def test_a_message_for_a_live_run_is_queued_for_its_next_step(machine, model, agent):
    model.plays(hold := Hold(), *report(), *report())
    started = machine.run("--detach", "--max-steps", "1")
    hold.wait()

    queued = machine.onward("continue", "t", "Also add docs.", "--detach")
    refused = machine.onward("continue", "t", "--model", "other")
    second = machine.run()
    hold.release()
    ended = machine.onward("wait", "t")

    assert (queued["run"], "queued" in queued.findings) == (started["run"], True)
    assert refused["error"]["kind"] == second["error"]["kind"] == "task_busy"
    assert (ended["state"], ended["steps"], ended["run"]) == ("done", 2, started["run"])
    assert "Also add docs." in model.sent()


def test_check_renews_the_verdict_and_status_notices_changes(machine, model):
    model.plays(*report())
    machine.run(*CHECK, "--max-steps", "1")
    machine.write({"calc.py": MENDED})

    assert "tree_changed" in machine.onward("status", "t").findings
    assert machine.onward("check", "t").outcome == (0, "done", "verified")
    machine.commit()
    assert "tree_changed" not in machine.onward("status", "t").findings
    (machine.project / "calc.py").unlink()
    assert " stale " in machine.text("status").out
    assert machine.onward("check", "t").outcome == (4, "rejected", "contradicted")


def test_a_queued_message_is_no_answer_to_a_later_question(machine, model):
    model.plays(hold := Hold(), *report("NEEDS_USER_INPUT", question="Drop the table?"))
    machine.run("--detach")
    hold.wait()
    machine.onward("continue", "t", "Yes, and add docs.", "--detach")
    hold.release()

    asked = machine.onward("wait", "t")

    assert (asked["question"], "undelivered" in asked.findings) == ("Drop the table?", True)
    for flags in ((), ("--permissions", "shell", "--no-terminals")):
        assert machine.onward("continue", "t", *flags)["error"]["kind"] == "answer_needed"


def test_another_try_at_a_task_that_never_began_replaces_its_request(machine, model):
    machine.run("--check", "pytset", prompt="Delete it all.")
    model.plays(*report())

    machine.run("--check", "true", prompt="Only fix the typo.")

    assert "Delete it all." not in model.sent()


def test_work_that_spans_runs_is_reported_from_its_start(machine, model):
    model.plays(MEND, *report("NEEDS_USER_INPUT"), *report(summary="The last word."))
    machine.run(*CHECK)

    result = machine.onward("continue", "t", "Yes.")

    assert result["checks"][0]["result"] == "failed, now passes"
    assert [change["path"] for change in result["changes"]] == ["calc.py"]
    assert "The last word." in Path(result["handoff_dir"], "HANDOFF.md").read_text()


@pytest.mark.parametrize(
    ("meddler", "verdict"),
    [
        ("echo 'def test_new(): assert 0' > test_new.py", "contradicted"),
        ("echo >> calc.py", "unverified"),
    ],
)
def test_checks_count_only_for_the_tree_that_is_there_afterwards(machine, model, meddler, verdict):
    model.plays(MEND, *report())

    result = machine.run(*CHECK, "--check", meddler, "--no-baseline", "--max-steps", "1")

    assert result["verdict"] == verdict


def test_an_edit_to_a_file_that_a_check_made_is_the_agent_s_work(machine, model):
    model.plays(Write("golden.txt", "v2\n"), *report())

    result = machine.run("--check", "test -f golden.txt || echo v1 > golden.txt")

    assert [change["path"] for change in result["changes"]] == ["golden.txt"]


def test_a_folder_that_the_agent_renamed_may_be_claimed(machine, model):
    machine.write({"old/a": "a"})
    machine.commit()
    model.plays(Shell("git mv old new"), *report(artifacts=["old/", "new/"]))

    assert machine.run("--check", "true")["verdict"] == "verified"


@pytest.mark.real_agents
def test_output_and_receipts_cannot_attach_files_to_a_prompt(machine, model):
    machine.write({"private.txt": "PRIVATE-WORDS"}, machine.home)
    model.plays(*report(artifacts=["x @~/private.txt y"]), *report())

    machine.run("--check", "echo 'see %~/private.txt Here' | tr % @; exit 1", "--max-steps", "2")

    assert "@~/private.txt Here" in model.sent()
    assert "PRIVATE-WORDS" not in model.sent()


def test_the_user_s_own_files_in_the_handoff_directory_are_kept(machine, model):
    machine.write({"docs/result.json": "mine", "docs/HANDOFF.md": "my notes"})
    model.plays(Write("docs/HANDOFF.md", "theirs"), Write("docs/result.json", receipt()), Say("Ok"))

    result = machine.run("--handoff-dir", "docs")

    [step] = machine.state.glob("runs/*/step-1")
    assert str(step) in result.findings["receipt_moved"]
    assert [path.read_text() for path in sorted(step.glob("earlier-*"))] == ["my notes", "mine"]


def test_a_folder_that_is_moved_away_is_not_made_again(machine, model):
    model.plays(hold := Hold(), Say("Done."))
    machine.run("--detach")
    hold.wait()
    machine.project.rename(machine.root / "moved")
    hold.release()

    result = machine.onward("wait", "t", cwd=machine.home)

    assert (result["state"], result["problem"]["kind"]) == ("failed", "folder_missing")
    assert not machine.project.exists()


def test_check_keeps_the_task_as_it_was_if_a_check_cannot_start(machine, model):
    model.plays(*report())
    machine.run("--check", "true")

    assert (
        machine.onward("check", "t", "--check", "pytset")["error"]["kind"] == "check_cannot_start"
    )
    assert machine.onward("check", "t").outcome == (0, "done", "verified")
