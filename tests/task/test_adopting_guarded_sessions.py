"""A guarded session is no task until it is adopted, and then keeps what the guard found."""

import json

import pytest

from tests.rig.guard import HOOK, Session
from tests.rig.guarded_work import guarded, held_session
from tests.rig.machine import MENDED
from tests.rig.script import Say, Write, report, review

__all__ = ["guarded"]
pytestmark = pytest.mark.stand_in_agents

SEND = ("send", "t", "--no-encrypt", "--file", "../t.parcel")
DOCUMENTED = f"# Mine.\n{MENDED}# Adds.\n"


def paths(result):
    return [each["path"] for each in result["changes"]]


def verdicts(machine):
    return [each for each in machine.onward("log", "t").json if each["kind"] == "verdict"]


def test_the_task_has_the_verdict_and_only_the_sessions_changes(guarded, model, agent):
    guarded.write({"calc.py": f"# Mine.\n{MENDED}"})
    session = Session(guarded, agent).prompt("Document add.").write({"calc.py": DOCUMENTED})
    session.stop()
    guarded.write({"notes.txt": "Mine too.\n"})
    assert guarded.onward("status").json == []

    adopted = guarded.onward("task", "adopt", session.id, "--task", "t")
    guarded.onward("task", "adopt", session.id, "--task", "t")
    guarded.onward("gc", "--older-than", "0")

    diff = guarded.onward("diff", "t")
    assert (paths(diff), "+# Mine." in diff["patch"]) == (["calc.py"], False)
    assert adopted["verdict"] == "stale"
    assert [(v["occasion"], v["verdict"]) for v in verdicts(guarded)] == [("turn", "verified")]
    model.plays(review())
    assert guarded.onward("review", "t").code == 0
    assert "+# Adds." in model.sent()
    assert paths(guarded.onward(*SEND)) == ["calc.py"]


def test_a_hold_stands_after_adoption_until_it_is_accepted(guarded):
    session = held_session(guarded)
    session.prompt("What is left?").shell("pytest -q").stop("All tests pass.")

    adopted = guarded.onward("task", "adopt", session.id, "--task", "t")
    checked = guarded.onward("check", "t")

    assert [hold["kind"] for hold in adopted["holds"]] == ["tests_disabled"]
    assert (checked.code, checked["holds"]) == (3, adopted["holds"])
    assert guarded.onward("accept", "t")["holds"] == []


def test_a_hold_on_an_ignored_file_outlasts_the_tasks_first_check(guarded):
    guarded.write({".gitignore": "local.py\n"})
    session = Session(guarded).prompt()
    session.write({"local.py": MENDED, "calc.py": "from local import add\n"}).stop()

    adopted = guarded.onward("task", "adopt", session.id, "--task", "t")

    assert [hold["kind"] for hold in adopted["holds"]] == ["ignored_input"]
    assert guarded.onward("check", "t")["holds"] == adopted["holds"]


def test_a_session_that_sends_itself_keeps_its_hold(guarded):
    session = held_session(guarded)

    sent = guarded.onward(*SEND, env={"CLAUDE_CODE_SESSION_ID": session.id})

    assert paths(sent) == ["calc.py", "test_calc.py"]
    assert [hold["kind"] for hold in guarded.onward("status", "t")["holds"]] == ["tests_disabled"]


def test_quicker_checks_do_not_verify_the_task(guarded):
    guarded.write({".onward.toml": 'checks = ["pytest -q"]\nguard_checks = ["true"]\n'})
    with guarded.registry() as registry:
        registry.trust(guarded.project / ".onward.toml", ("[guard checks]", "true"))
    session = Session(guarded).prompt().write({"calc.py": DOCUMENTED})
    session.stop()

    adopted = guarded.onward("task", "adopt", session.id, "--task", "t")

    assert adopted["verdict"] == "unverified"
    assert "did not run all of the task's checks" in adopted["reason"]


def test_gc_clears_idle_sessions_and_they_can_still_be_adopted(guarded):
    session = held_session(guarded)
    Session(guarded).prompt("Only a question.").stop("An answer.")
    assert guarded.onward("gc")["removed"] == []
    planned = guarded.onward("gc", "--older-than", "0", "--dry-run")["removed"]

    removed = guarded.onward("gc", "--older-than", "0")["removed"]

    assert removed == planned
    left = sorted(path.name for path in guarded.state.glob("tasks/*/*"))
    assert left == ["hook.lock", "spending.json"]
    adopted = guarded.onward("task", "adopt", session.id, "--task", "t")
    assert [hold["kind"] for hold in adopted["holds"]] == ["tests_disabled"]
    assert paths(guarded.onward("diff", "t")) == ["calc.py", "test_calc.py"]


@pytest.mark.real_agents
def test_usage_counts_a_session_once_though_a_run_resumes_it(guarded, model):
    hook = [{"hooks": [{"type": "command", "command": str(HOOK)}]}]
    settings = json.dumps({"hooks": {"UserPromptSubmit": hook, "Stop": hook}})
    model.plays(Write("new.py", "A = 1\n"), Say("Added."))
    flags = ("--settings", settings, "--allowedTools", "Write", "--output-format", "json")
    own = guarded.execute("claude", "-p", "Add A.", *flags).json
    before = guarded.onward("usage")["total"]
    assert (before["sessions"], before["runs"], before["dones"]) == (1, 0, 1)
    assert before["cost_usd"] == pytest.approx(own["total_cost_usd"], abs=1e-4)
    assert before["tokens"]["output"] == own["usage"]["output_tokens"]
    assert "GUARDED SESSIONS" in guarded.text("usage").out

    guarded.onward("task", "adopt", own["session_id"], "--task", "t")
    assert guarded.onward("usage")["total"] == before
    model.plays(Write("new.py", "A = 2\n"), *report())
    run = guarded.onward("continue", "t", "Make it 2.")

    after = guarded.onward("usage")["total"]
    assert after["cost_usd"] == pytest.approx(before["cost_usd"] + run["cost_usd"], abs=2e-4)
    assert after["tokens"] == {k: n + run["tokens"][k] for k, n in before["tokens"].items()}
    assert (after["sessions"], after["runs"], after["dones"]) == (1, 1, 2)
    assert after["unknown_cost_sessions"] == 0
    for transcript in guarded.home.glob(".claude/projects/*/*.jsonl"):
        transcript.unlink()
    assert guarded.onward("usage")["total"] == after
    assert guarded.onward("usage", "--since", "0")["total"]["sessions"] == 0
