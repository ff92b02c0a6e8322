"""What release 1 really stored gives the right results. tests/fixtures/README.md has the tasks."""

import fcntl
import json
import select
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.rig import released
from tests.rig.machine import MENDED, Machine
from tests.rig.released import FINDING, QUESTION, RELEASE
from tests.rig.script import Write, report

pytestmark = pytest.mark.stand_in_agents

UNCHANGED = """task task_state description folder handoff_dir branch port worktree issue landing
    question run steps role agent session transcript sessions cost_usd tokens tools skills
    resets_at""".split()
OUTCOME = ("exit_code", "state", "verdict", "action")
VERIFIED = (0, "done", "verified", "CONSUME")
# Release 1 reported these wrongly. Every other task keeps its outcome.
CORRECTED = {
    "unfinished-reviewed": (3, "unfinished", None, "ESCALATE"),
    "review-failed": VERIFIED,
    "finding-then-failed": VERIFIED,
}
KINDS = {"run", "question", "answer", "verdict", "review", "conflict", "landing", "handover"}
HISTORIES = {
    "verified": "run verdict",
    "asks": "run question",
    "answered": "run question answer run verdict",
    "unfinished-reviewed": "run run review",
    "finding": "run verdict run review",
    "finding-then-failed": "run verdict run review run",
    "finding-fixed": "run verdict run review run verdict",
    "fails-merged": "run verdict run review verdict landing",
    "conflict-asks": "run verdict conflict run question",
    "sent": "run verdict handover",
    "taken": "handover",
    "adopted": "",
    "lost": "run",
}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """One machine for the tests that only read. `before` and `after` are reports by task name."""
    with closing(Machine(tmp_path_factory.mktemp("m"), stand_in_agents=True)) as machine:
        machine.before = released.restore(machine)
        machine.rows = rows_in(machine.state / "onward.db")
        machine.after = reports(machine)
        yield machine


def reports(machine):
    return {each["task"]: each for each in machine.onward("status", "--all").json}


def pick(found, names):
    return tuple(found[name] for name in names)


def log(machine, task, *kinds):
    return [entry for entry in machine.onward("log", task).json if entry["kind"] in kinds]


def version_of(file):
    with closing(sqlite3.connect(file)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def rows_in(file):
    with closing(sqlite3.connect(file)) as database:
        return list(database.iterdump())


def go_on(machine, task, *arguments, edits=()):
    """Continue the task with an agent that makes these edits and says that it is done."""
    machine.model.plays(*edits, *report(task=task))
    return machine.onward("continue", task, *arguments)


def test_every_task_opens_with_the_fields_that_it_had(upgraded):
    def fields(found):
        return {task: {name: each[name] for name in UNCHANGED} for task, each in found.items()}

    assert fields(upgraded.after) == fields(upgraded.before)
    assert upgraded.after["leased"]["lease"]["owner"] == "carol"
    assert [task for task, each in upgraded.after.items() if each["lease"]] == ["leased"]


def test_outcomes_change_only_where_they_were_wrong(upgraded):
    expected = {task: pick(each, OUTCOME) for task, each in upgraded.before.items()} | CORRECTED
    found = {task: pick(each, OUTCOME) for task, each in upgraded.after.items()}

    del expected["broken-since"]
    assert found.pop("broken-since")[2] == "stale"
    assert found == expected
    assert upgraded.onward("status", "unfinished-reviewed").code == 3


def test_the_evidence_of_work_that_nobody_reviewed_is_as_it_was(upgraded):
    evidence = ("summary", "checks", "claims", "changes")
    new_fields = {"tests": None, "excuse": None, "hidden": False}
    for task in ("verified", "by-codex", "in-place", "second-try", "missing-file", "answered"):
        before = upgraded.before[task]
        expected = before | {"checks": [check | new_fields for check in before["checks"]]}
        expected["claims"] = [claim | {"about": []} for claim in before["claims"]]
        assert pick(upgraded.after[task], evidence) == pick(expected, evidence), task
    for task in ("limited", "lost", "failed"):
        assert upgraded.after[task]["problem"]["kind"] == upgraded.before[task]["problem"]["kind"]


def test_a_review_no_longer_hides_the_work(upgraded):
    found = upgraded.after["five-steps"]

    work = pick(found["work"], ("agent", "state", "verdict", "summary"))
    assert work == ("claude", "done", "verified", "Did the work of five-steps.")
    assert (found["agent"], found["cost_usd"]) == ("codex", None)
    assert found["total"]["cost_usd"] > 0
    assert found["total"]["tokens"]["output"] > found["tokens"]["output"]
    assert upgraded.onward("audit", "five-steps")["commands"][0]["command"] == "echo step 1"
    assert upgraded.onward("audit", "five-steps", "--role", "review")["agent"] == "codex"


def test_a_finding_outlasts_a_review_that_failed(upgraded):
    for task in ("finding", "finding-then-failed", "issue-review"):
        assert upgraded.after[task]["review"]["findings"] == [FINDING], task
    assert upgraded.after["review-failed"]["review"] is None


def test_each_history_has_what_happened_in_order(upgraded):
    found = {task: [entry["kind"] for entry in log(upgraded, task, *KINDS)] for task in HISTORIES}

    assert found == {task: kinds.split() for task, kinds in HISTORIES.items()}


def test_histories_keep_what_was_said_and_found(upgraded):
    def texts(task, *kinds):
        return [entry["text"] for entry in log(upgraded, task, *kinds)]

    question, answer = texts("answered", "question", "answer")
    assert (QUESTION in question, "yes" in answer) == (True, True)
    assert QUESTION in texts("taken-asks", "question")[0]
    assert "Also add docs." in texts("queued", "message")[-1]
    assert "motto.txt" in texts("conflict-asks", "conflict")[0]
    assert "bob" in texts("sent", "handover")[0]
    verdicts = [entry["verdict"] for entry in log(upgraded, "fails-merged", "verdict")]
    assert verdicts == ["verified", "contradicted"]
    for task in ("landed", "reopened", "conflict-landed", "pushed", "issue-done"):
        [landing] = texts(task, "landing")
        assert upgraded.before[task]["landing"]["commit"][:7] in landing, task


def test_the_backup_is_the_whole_old_database(upgraded):
    [backup] = upgraded.state.glob("backups/onward-1-*.db")

    assert (version_of(backup), version_of(upgraded.state / "onward.db")) == (1, 2)
    assert rows_in(backup) == upgraded.rows


def test_the_upgrade_waits_for_a_live_run_of_the_old_version(machine):
    before, database = released.restore(machine), machine.state / "onward.db"
    # This run is stored as `working`, so with its lock taken it is live.
    with (machine.state / "runs" / before["lost"]["run"] / "alive.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        status = machine.spawn("onward", "status", "verified", "--json")

        assert select.select([status.stderr], [], [], 60)[0], "it never said why it waits"
        assert "older Onward is still busy with the task lost." in status.stderr.readline()
        assert "busy with the task lost" in machine.onward("doctor").out
        assert (status.poll(), version_of(database)) == (None, 1)

    printed, _ = status.communicate(timeout=60)
    assert (status.returncode, json.loads(printed)["verdict"]) == (0, "verified")
    assert version_of(database) == 2


def test_the_upgrade_needs_no_run_s_folder(machine, upgraded):
    """The release's docs let a user delete the folders of runs that have ended."""
    released.restore(machine)
    shutil.rmtree(machine.state / "runs")

    def outcomes(found):
        return {task: pick(each, (*OUTCOME, "work", "review")) for task, each in found.items()}

    assert outcomes(reports(machine)) == outcomes(upgraded.after)


@pytest.mark.real_agents
def test_both_real_agents_resume_their_sessions(machine, model):
    before = released.restore(machine)
    Path(before["verified"]["transcript"]).unlink()  # so Onward's own copy has to serve

    for task in ("verified", "by-codex"):
        resumed = go_on(machine, task, "Go on.")

        assert resumed.outcome == (0, "done", "verified")
        assert resumed["session"] == before[task]["session"]
        assert f"Did the work of {task}." in model.sent()


def test_what_waited_for_the_implementer_reaches_it(machine, model):
    before = released.restore(machine)

    assert machine.onward("continue", "asks")["error"]["kind"] == "answer_needed"
    answered = go_on(machine, "asks", "Floats too.")
    assert (answered["verdict"], answered["session"]) == ("verified", before["asks"]["session"])
    assert "Floats too." in model.sent()

    assert go_on(machine, "queued", edits=[Write("calc.py", MENDED)]).code == 0
    assert "Also add docs." in model.sent()

    mended = go_on(machine, "fails-merged", edits=[Write("welcome.py", "from greet import hi\n")])
    assert (mended["role"], mended["verdict"]) == ("implement", "verified")
    assert "cannot import name 'hello'" in model.sent()

    told = go_on(machine, "review-failed", "Rename it.")
    assert (told["role"], told["agent"], "Rename it." in model.sent()) == (
        "implement",
        "claude",
        True,
    )


def test_a_task_goes_on_with_its_own_agent_model_and_worktree(machine, model):
    released.restore(machine)

    assert go_on(machine, "switched", "More.")["agent"] == "claude"
    # The release overwrote the task's model. Only the session still names it.
    assert go_on(machine, "review-model", "More.")["role"] == "implement"
    assert model.requests[-1]["model"] != "model-of-the-review"
    reopened = go_on(machine, "reopened", "More.", edits=[Write("more.txt", "More.\n")])
    assert Path(reopened["worktree"]["path"], "more.txt").exists()
    assert not (machine.project / "more.txt").exists()


def test_only_finished_and_checked_work_lands(machine):
    released.restore(machine)

    refused = {
        task: machine.onward("land", task).code for task in ("missing-file", "stopped", "asks")
    }
    landed = machine.onward("land", "five-steps")

    assert refused == {"missing-file": 4, "stopped": 3, "asks": 3}
    assert (landed.code, landed["verdict"], landed["task_state"]) == (0, "verified", "closed")
    assert landed["work"]["summary"] == "Did the work of five-steps."
    assert machine.git("show", "main:calc.py") == MENDED


def test_a_conflict_s_question_is_answered_and_the_work_lands(machine):
    released.restore(machine)

    answered = go_on(
        machine, "conflict-asks", "Both.", edits=[Write("motto.txt", "Quick, sure.\n")]
    )

    # Format 1 did not record how the landing was asked for, so a person may have to ask again.
    assert (answered.code, machine.onward("land", "conflict-asks").code) == (0, 0)
    assert machine.git("show", "main:motto.txt") == "Quick, sure.\n"


def test_offers_leases_trust_and_kept_work_still_count(machine, model):
    released.restore(machine)

    assert machine.onward("continue", "sent", "More.")["error"]["kind"] == "task_sent"
    assert machine.onward("recall", "sent")["task_state"] == "active"
    assert machine.onward("continue", "leased", "More.")["error"]["kind"] == "task_held"
    untrusted = machine.onward("continue", "taken", "More.")["error"]
    assert (untrusted["kind"], "checked by bob" in untrusted["message"]) == (
        "untrusted_commands",
        True,
    )
    model.plays(Write("calc.py", MENDED), *report(task="new"))
    assert machine.run("--worktree", task="new").outcome == (0, "done", "verified")
    machine.onward("task", "reopen", "removed")
    assert go_on(machine, "removed", "More.").outcome == (0, "done", "verified")


def test_the_release_s_parcels_are_taken_and_go_on(machine, model):
    machine.git("checkout", "-q", "--orphan", "empty")
    tasks = ("parcel-asks", "parcel-answered", "parcel-finding")
    for task in tasks:
        assert machine.onward("take", RELEASE / f"{task}.zip", "--trust")["sender"] == "bob"

    taken = reports(machine)

    assert pick(taken["parcel-asks"], ("state", "question")) == ("needs_input", QUESTION)
    for task in tasks[1:]:
        assert pick(taken[task], ("state", "question", "verdict")) == ("idle", None, None)
    for task in tasks:
        resumed = go_on(machine, task, "Go on.")
        assert (resumed["role"], resumed["verdict"]) == ("implement", "verified")
        assert f"Mend add, for {task}." in model.sent()


def test_the_release_s_issues_are_listed_and_its_offer_is_taken(project):
    before, bob = released.restore_issues(project), project.join("bob")

    listed = bob.onward("issue", "list", "--all").json
    taken = bob.onward("take", "3", "--trust")

    # The tasks were on Alice's machine.
    assert [{name: now[name] for name in before[0]} for now in listed] == [
        each | {"task": None} for each in before
    ]
    assert {each["column"] for each in listed} == {"todo", "in-progress", "review", "done"}
    assert Path(taken["folder"], "sent.txt").read_text() == "Written.\n"
    assert bob.onward("status", "issue-sent")["issue"] == 3
