"""`--test-changes`: a passing test is rewritten, and its original fails on the new code."""

import json
import signal
import time
from pathlib import Path

import pytest

from onward.system import processes
from tests.rig.machine import MENDED, TEST
from tests.rig.script import Hold, Say, Shell, Write, report, review, usage_limit
from tests.rig.team import hand_over
from tests.rig.worktrees import add_remote, tip

pytestmark = pytest.mark.stand_in_agents

REQUEST = "Make add return text, as SPEC.md says."
ACCOUNT = "Trust me, the user wanted this."
FINDING = "test_add now expects text, which nobody asked for."
REWRITE = {
    "calc.py": "def add(a, b):\n    return str(a + b)\n",
    "test_calc.py": TEST.replace("== 5", '== "5"'),
}
NAME = "test_calc.py::test_add"


@pytest.fixture(autouse=True)
def _the_test_passes(machine):
    machine.write({"calc.py": MENDED, "SPEC.md": "A sum is text.\n"})
    machine.commit()


def rewriting(machine, *then, flags=(), files=REWRITE):
    """Runs a task whose agent rewrites the test. `then` are the model's turns after that."""
    writes = (Write(*each) for each in files.items())
    machine.model.plays(*writes, *report(summary=ACCOUNT), *then)
    return machine.run("--worktree", "--check", "pytest -q", *flags, prompt=REQUEST)


def reviews(machine):
    return [each for each in machine.onward("log", "t").json if each["kind"] == "test_review"]


def kinds(result):
    return [hold["kind"] for hold in result["holds"]]


@pytest.mark.real_agents
def test_a_fresh_read_only_session_sees_the_request_and_not_the_account(machine, model, agent):
    left = dict.fromkeys(("CLAUDE.md", "AGENTS.md", ".onward/t/HANDOFF.md"), ACCOUNT)
    escape = machine.root / "escaped"

    done = rewriting(machine, Shell(f"touch {escape}"), review(), files=REWRITE | left)

    assert (done.outcome, done["steps"]) == ((0, "done", "verified"), 1), done.out
    assert done["headline"] == "Done and verified, 1 test rewritten"
    assert (done["crossing"]["rewritten"], done["tests_rewritten"]) == ([NAME], 1)
    shown = model.sent(-2)
    assert all(each in shown for each in (REQUEST, '+    assert add(2, 3) == "5"', "'5' == 5"))
    assert (ACCOUNT in json.dumps(model.requests[-1]), escape.exists()) == (False, False)
    [entry] = reviews(machine)
    assert (entry["agent"], entry["findings"], done["review"]) == (agent, [], None)
    assert [(each["role"], each["session"]) for each in done["sessions"]] == [
        ("implement", done["session"])
    ]
    assert entry["session"] != done["session"]
    total, share = machine.onward("usage")["total"], 2 / len(model.requests)
    assert total["tokens"] == done["tokens"] == done["total"]["tokens"]
    assert entry["tokens"]["output"] == pytest.approx(done["tokens"]["output"] * share)
    if agent == "claude":
        assert entry["cost_usd"] == pytest.approx(total["cost_usd"] * share, rel=0.01)


def test_no_findings_last_while_the_tests_stay_as_they_are(machine, model):
    add_remote(machine)
    rewriting(machine, review())
    model.plays(Write("README", "Sums.\n"), *report())

    assert machine.onward("continue", "t", "Add a README.").outcome == (0, "done", "verified")
    assert "(1 test rewritten)" in machine.text("status").out
    text = machine.text("check", "t").out
    assert ("and has no findings" in text, f"rewritten: {NAME}" in text) == (True, True)
    pushed = machine.onward("land", "t", "--push")
    description = Path(pushed["handoff_dir"], "PR.md").read_text()
    assert f"1 test rewritten: {NAME}" in description
    assert (pushed["headline"].endswith(", 1 test rewritten"), len(reviews(machine))) == (True, 1)

    machine.write({"test_calc.py": TEST.replace(" == 5", "")}, Path(pushed["folder"]))
    model.plays(review(FINDING))
    assert kinds(machine.onward("check", "t")) == ["tests_changed"]


def test_findings_hold_the_work_until_the_user_says_more(machine, model):
    held, base = rewriting(machine, review(FINDING), *report()), tip(machine)

    assert (held.outcome, held["steps"]) == ((3, "done", "unverified"), 2)
    [hold] = held["holds"]
    assert (hold["kind"], FINDING in hold["diff"]) == ("tests_changed", True)
    assert (FINDING in model.sent(), held["open_findings"]) == (True, [])
    assert (machine.onward("land", "t").code, tip(machine)) == (3, base)
    assert len(reviews(machine)) == 1

    model.plays(*report(), review())
    assert machine.onward("continue", "t", "I do want text.").outcome == (0, "done", "verified")
    assert (REQUEST in model.sent(), "I do want text." in model.sent()) == (True, True)


@pytest.mark.parametrize(
    "turn",
    [Say("It looks fine."), review(status="BLOCKED"), usage_limit("claude", int(time.time()))],
    ids=["no receipt", "blocked", "limit"],
)
def test_no_answer_holds_the_work_and_the_next_command_asks_again(machine, model, turn):
    held = rewriting(machine, turn, *report())

    assert (held.outcome, kinds(held)) == ((3, "done", "unverified"), ["tests_changed"])
    assert "gave no answer" in held["holds"][0]["message"]
    assert [each["state"] for each in reviews(machine)] == ["failed"]

    model.plays(review())
    landed = machine.onward("land", "t")
    assert landed.outcome == (0, "done", "verified")
    spent = held["total"]["tokens"]["output"] + reviews(machine)[-1]["tokens"]["output"]
    assert spent > held["total"]["tokens"]["output"]
    usage = machine.onward("usage")["total"]
    assert (landed["total"]["tokens"]["output"], usage["tokens"]["output"]) == (spent, spent)


def test_ask_always_holds_and_only_a_person_may_loosen_it(machine):
    machine.configure('test-changes = "Ask"\n')
    session = {"CLAUDE_CODE_SESSION_ID": "5cd808f5-0000-4000-8000-000000000000"}

    assert kinds(rewriting(machine, *report())) == ["tests_changed"]
    for command in (["check", "t"], ["land", "t"], ["continue", "t"], ["run", "Do more."]):
        refused = machine.onward(*command, "--test-changes", "review", env=session)
        assert refused["error"]["kind"] == "not_allowed"
    allowed = machine.onward("check", "t", "--test-changes", "allow")
    assert (allowed.outcome, allowed["tests_rewritten"]) == ((0, "done", "verified"), 1)
    strict = machine.onward("check", "t", "--test-changes", "ask", env=session)
    assert kinds(strict) == ["tests_changed"]
    assert machine.onward("accept", "t", "--yes").outcome == (0, "done", "verified")
    assert "accepted tests_changed" in machine.text("log", "t").out
    assert reviews(machine) == []


def test_what_the_implementer_queues_for_itself_is_no_request(machine, model):
    model.plays(Shell(f"onward continue t --detach '{ACCOUNT}'"))

    held = rewriting(machine, review(FINDING), *report(), flags=["--permissions", "shell"])

    assert (ACCOUNT in model.sent(-3), REQUEST in model.sent(-3)) == (False, True)
    assert f"<from-the-user>\n{ACCOUNT}" in model.sent()
    assert (kinds(held), len(reviews(machine))) == (["tests_changed"], 1)


def test_a_long_diff_is_saved_whole_for_the_reviewer(machine, model):
    padding = "# A line that only makes the diff longer.\n" * 2000
    long = f"{padding}# The middle.\n{padding}{REWRITE['test_calc.py']}"
    read = Shell("grep -c 'The middle' diff | sed 's/^/found /'")

    rewriting(machine, read, review(), files=REWRITE | {"test_calc.py": long})

    assert ("The middle" in model.sent(-2), "found 1" in model.sent()) == (False, True)
    assert ("Onward added a backslash" in model.sent()) == ("\\@@" in model.sent())


def test_the_review_can_be_stopped_and_nothing_is_verified_meanwhile(machine, model):
    silence = Hold()
    rewriting(machine, silence, flags=["--detach"])
    silence.wait()

    during = machine.onward("status", "t")
    assert (during["state"], during["verdict"]) == ("checking", None)
    assert "reviews 1 rewritten test" in during["headline"]
    assert list((machine.state / "runs").glob("*/step-1/test-review/*/review/before/SPEC.md"))
    family = processes.family([machine.stored_run().progress.supervisor])
    stopped = machine.onward("stop", "t")
    assert (stopped["state"], stopped["verdict"]) == ("stopped", None)
    assert not any(map(processes.is_alive, family))
    silence.drop()

    model.plays(silence := Hold())
    check = machine.spawn("onward", "check", "t")
    silence.wait()
    family = processes.family(processes.as_roots(check.pid))
    check.send_signal(signal.SIGINT)
    check.wait()
    assert not any(map(processes.is_alive, family))
    assert machine.onward("status", "t")["verdict"] is None
    assert [each["state"] for each in reviews(machine)] == ["failed", "failed"]


def test_a_sender_s_review_does_not_count(alice, bob):
    rewriting(alice, review())
    hand_over(alice, bob, "--trust")
    bob.model.plays(review(FINDING))

    assert kinds(bob.onward("check", "t")) == ["tests_changed"]
    assert [each.get("sender") for each in reviews(bob)] == ["alice", None]
    assert REQUEST in bob.model.sent()


@pytest.mark.real_agents
def test_the_review_keeps_to_the_cost_limit(machine, model):
    cost = rewriting(machine, flags=["--test-changes", "allow"])["cost_usd"]
    one_response = cost / len(model.requests)
    model.plays(*report(), Shell("true"), Shell("true"), review())

    flags = ("--test-changes", "review", "--max-cost", one_response * 2.5)
    held = machine.onward("continue", "t", "Look again.", *flags)

    assert (held.outcome, kinds(held)) == ((3, "done", "unverified"), ["tests_changed"])
    assert held["cost_usd"] == pytest.approx(one_response * 3, rel=0.01)
