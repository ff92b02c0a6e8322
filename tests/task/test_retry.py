"""`retry` starts again from the base, and loses nothing of the earlier attempt."""

import json
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Hold, Shell, Write, report, review
from tests.rig.team import hand_over
from tests.rig.worktrees import QUICK_CHECK, add_remote, mended_task

pytestmark = pytest.mark.stand_in_agents
FIRST = {"calc.py": MENDED, "first.txt": "first\n"}


def retry(machine, *flags, **options):
    """The agent mends the sum again. Returns the report, and all that the model was sent."""
    seen = len(machine.model.requests)
    machine.model.plays(Write("calc.py", MENDED), *report(summary="The new way."))
    result = machine.onward("retry", "t", *flags, **options)
    assert result.json.get("state") == "done", result.out
    return result, json.dumps(machine.model.requests[seen:])


def kept_refs(machine):
    return [e.get("kept_ref") for e in machine.onward("log", "t").json if e["kind"] == "retry"]


def test_it_starts_from_the_base_with_the_same_requests_and_keeps_each_attempt(machine, model):
    machine.write({".gitignore": "*.db\n"})
    machine.commit()
    model.plays(Write("first.txt", "committed\n"), Shell("git add -A && git commit -m First"))
    model.plays(Write("loose.txt", "loose\n"), Write("data.db", "rows"))
    model.plays(Write(".onward/t/HANDOFF.md", "OLD-HANDOFF"))
    model.plays(*report("NEEDS_USER_INPUT", question="Which way?"))
    long_request = "Mend it. " + "x" * 15_000 + " MIDDLE " + "y" * 25_000
    first = machine.run("--worktree", "--check", QUICK_CHECK, prompt=long_request)
    model.plays(*report("NEEDS_USER_INPUT", question="Are you sure?"))
    machine.onward("continue", "t", "The short one.")
    machine.write({"newer.txt": ""})
    machine.commit()
    worktree = Path(first["folder"])

    second, sent = retry(machine, "--agent", "codex", cwd=worktree)

    assert (second.outcome, second["question"]) == ((0, "done", "verified"), None)
    assert (second["agent"], second["folder"]) == ("codex", str(worktree))
    assert all(text in sent for text in (long_request, "Which way?", "The short one."))
    assert not any(text in sent for text in ("OLD-HANDOFF", "Are you sure?", "loose.txt"))
    assert {path.name for path in worktree.glob("*.txt")} == {"newer.txt"}
    [ref] = kept_refs(machine)
    assert ref in second.findings["kept"]
    assert machine.git("show", f"{ref}:first.txt", f"{ref}:loose.txt") == "committed\nloose\n"
    [saved] = machine.state.glob("tasks/*/saved/*")
    assert (saved / "data.db").read_text() == "rows"
    assert "OLD-HANDOFF" in (saved / ".onward/t/HANDOFF.md").read_text()

    third, sent = retry(machine)

    assert (third["agent"], third["queued"]) == ("codex", [])
    assert third["session"] != second["session"]
    assert "The short one." in sent
    assert kept_refs(machine) == [ref, ref.removesuffix("1") + "2"]
    assert machine.git("show", f"{kept_refs(machine)[1]}:calc.py") == MENDED


def test_findings_holds_and_summaries_stay_with_the_earlier_attempt(machine, model):
    secret = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "b3BlbnNzaC1rZXk" * 20
    secret += "\n-----END OPENSSH PRIVATE KEY-----\n"
    model.plays(Write("calc.py", MENDED), Write("id_ed25519", secret), *report(), *report())
    assert machine.run("--worktree", "--check", QUICK_CHECK)["holds"]
    model.plays(review("It is ugly."))
    assert machine.onward("review", "t")["open_findings"]

    result, sent = retry(machine)

    assert (result["holds"], result["open_findings"], result["review"]) == ([], [], None)
    assert "ugly" not in sent
    assert machine.onward("land", "t").code == 0
    assert machine.git("log", "-1", "--format=%b").strip() == "The new way."

    refused = machine.onward("retry", "t")["error"]
    assert (refused["kind"], refused["remedies"][0]["verb"]) == ("already_landed", "undo")
    machine.onward("undo", "t")
    assert retry(machine)[0]["checks"][0]["result"] == "failed, now passes"


def test_a_plan_that_came_before_the_work_is_kept(machine, model):
    model.plays(Write(".onward/t/HANDOFF.md", "THE-PLAN"), *report())
    machine.run("--role", "brainstorm")
    model.plays(Write(".onward/t/HANDOFF.md", "THE-ATTEMPT"), *report())
    machine.onward("continue", "t", "Build that.", "--role", "implement", "--worktree")

    _, sent = retry(machine)

    assert [text in sent for text in ("THE-PLAN", "Build that.", "THE-ATTEMPT")] == [1, 1, 0]


def test_a_task_with_no_worktree_gets_one_and_the_checkout_is_left_alone(machine, model):
    model.plays(*(Write(*each) for each in FIRST.items()), *report())
    machine.run("--check", QUICK_CHECK)
    machine.write({"mine.txt": "mine"})
    status = machine.git("status", "--porcelain")

    result, _ = retry(machine)

    assert machine.git("status", "--porcelain") == status
    assert not Path(result["worktree"]["path"], "first.txt").exists()
    assert machine.git("show", f"{kept_refs(machine)[0]}:first.txt") == "first\n"


def test_a_task_that_changed_nothing_starts_again_in_place_unless_it_is_live(machine, model):
    model.plays(hold := Hold())
    machine.run("--check", QUICK_CHECK, "--detach")
    hold.wait()
    assert machine.onward("retry", "t")["error"]["kind"] == "task_busy"
    stopped = machine.onward("stop", "t")
    hold.drop()

    result, _ = retry(machine)

    assert (result["worktree"], result["folder"]) == (None, str(machine.project))
    assert result["session"] != stopped["session"]
    machine.commit()
    assert machine.onward("retry", "t")["error"]["kind"] == "bad_base"


def test_a_taken_task_is_retried_by_its_receiver_alone(alice, bob):
    mended_task(alice, FIRST)
    hand_over(alice, bob, "--trust")

    assert alice.onward("retry", "t")["error"]["kind"] == "task_sent"
    assert bob.onward("usage")["total"]["runs"] == 0
    result, sent = retry(bob, "--trust")

    assert "Make the failing test pass." in sent
    assert "first.txt" not in sent
    assert [each["path"] for each in result["changes"]] == ["calc.py"]
    assert bob.git("show", f"{kept_refs(bob)[0]}:first.txt") == "first\n"
    assert [each.onward("usage")["total"]["runs"] for each in (alice, bob)] == [1, 1]


def test_after_a_push_the_new_attempt_has_another_branch(machine):
    add_remote(machine)
    mended_task(machine, FIRST)
    machine.onward("land", "t", "--push")

    result, _ = retry(machine)

    assert (result["branch"], result["landing"]) == ("feature/t-2", None)


def test_a_refusal_changes_nothing(machine):
    worktree = mended_task(machine, FIRST)
    log = machine.onward("log", "t").json

    assert machine.onward("retry", "t", "--base", "nope")["error"]["kind"] == "bad_base"
    machine.git("worktree", "lock", worktree)
    assert machine.onward("retry", "t")["error"]["kind"] == "worktree_in_use"

    assert machine.onward("log", "t").json == log
    assert (worktree / "first.txt").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "after",
    [
        "onward.actions.task._earlier_attempt:_put_in_ref",
        "onward.tasks.transitions.lifecycle:configure",
        "onward.worktrees.removing:delete_worktree",
        "onward.tasks.transitions.lifecycle:update_worktree",
        "onward.worktrees.creating:add_worktree",
        "onward.tasks.transitions.attempts:start_again",
    ],
)
def test_a_killed_retry_can_be_run_again(machine, after):
    worktree = mended_task(machine, FIRST)

    machine.killed(after, "retry", "t")
    assert "error" not in machine.onward("status", "t").json
    result, _ = retry(machine)

    [ref] = kept_refs(machine)
    assert machine.git("show", f"{ref}:first.txt") == "first\n"
    assert (result["branch"], list(worktree.parent.iterdir())) == ("feature/t", [worktree])
    assert not (worktree / "first.txt").exists()
    assert (machine.project / "calc.py").read_text() == BROKEN
