"""What the command line has, over MCP: limits on a run, leases, checks, reviews and landing."""

import json

import pytest

from tests.rig.machine import MENDED
from tests.rig.mcp_client import Client
from tests.rig.script import Hold, Write, report, review
from tests.rig.worktrees import finished_task, tip

pytestmark = pytest.mark.stand_in_agents

CHARTER = {"escalation_rules": [{"when": "status==BLOCKED", "action": "ESCALATE"}]}


def work(machine, **more):
    return {"prompt": "Make it red.", "folder": str(machine.project), "task": "t", **more}


def hang_up(client):
    client.server.kill()
    client.server.wait()


def finished(client, tool, **arguments):
    result = client(tool, task="t", **arguments)
    while result.get("action") == "POLL":
        result = client("wait", task="t")
    return result


def test_a_run_takes_a_charter_a_handoff_directory_and_limits(machine, model):
    machine.write({"BRIEFING.md": f"# Plan\n\n```json\n{json.dumps(CHARTER)}\n```\n"})
    client, notes = Client(machine), machine.project / "notes"
    for status in ("BLOCKED", "IN_PROGRESS"):
        model.plays(Write("notes/result.json", json.dumps({"status": status})), *report()[-1:])
    briefing = str(machine.project / "BRIEFING.md")

    client("delegate", **work(machine, charter=briefing, handoff_dir=str(notes), max_steps=9))
    first = client.until_it_ends("t")
    client("continue", task="t", prompt="On.", max_steps=1, charter={"constraints": ["Be brief."]})

    assert (first["problem"]["kind"], first["handoff_dir"]) == ("charter", str(notes))
    assert client.until_it_ends("t")["problem"]["kind"] == "out_of_steps"


def test_they_stay_within_the_caller_s_limits_and_the_user_s_caps(machine):
    machine.configure("max-steps = 5\ntimeout = 60\nmax_cost = 1")
    client, outside = Client(machine, "--root", machine.project), str(machine.home / "x")

    for name, value in {
        "max_steps": 6,
        "timeout": 61,
        "max_cost": 1.5,
        "charter": outside,
        "handoff_dir": outside,
    }.items():
        assert client.refusal("delegate", **work(machine, **{name: value})) == "not_allowed"
    assert client.refusal("delegate", **work(machine, max_cost="nan")) == "usage"
    assert client.refusal("delegate", **work(machine, charter={"rules": 1})) == "bad_charter"
    assert client("status")["tasks"] == []


def test_a_live_run_is_its_client_s_until_that_has_gone(machine, model):
    a, b = Client(machine), Client(machine)
    model.plays(hold := Hold(), *report())
    owner = a("delegate", **work(machine))["lease"]["owner"]
    hold.wait()

    assert b.refusal("continue", task="t", prompt="Make it blue.") == "task_held"
    assert b.refusal("continue", task="t", prompt="Make it blue.", owner=owner) == "task_held"
    assert a("continue", task="t", prompt="Dark red.")["findings"][0]["kind"] == "queued"
    assert a("continue", task="t", withdraw=True)["queued"] == []
    assert machine.onward("continue", "t", "From the user.", "--detach")["queued"]
    hang_up(a)
    assert b("task", task="t", action="claim")["lease"]["owner"] != owner
    assert b("continue", task="t", withdraw=True)["queued"] == []
    assert machine.onward("continue", "t", "Again.")["error"]["kind"] == "task_held"
    hold.release()
    assert b.until_it_ends("t")["state"] == "done"


def test_a_named_claim_outlasts_its_client_and_a_task_is_closed_and_reopened(machine, model):
    model.plays(*report())
    machine.run()
    first, client = Client(machine), Client(machine)
    first("task", task="t", action="claim", owner="night")
    hang_up(first)

    for action in ("claim", "release", "close"):
        assert client.refusal("task", task="t", action=action) == "task_held"
    assert client("task", task="t", action="release", owner="night")["lease"] is None
    assert client("task", task="t", action="close")["task_state"] == "closed"
    assert [len(client("status", closed=each)["tasks"]) for each in (False, True)] == [0, 1]
    [remedy] = client("continue", task="t")["error"]["remedies"]
    assert client(remedy["verb"], **remedy["arguments"])["task_state"] == "active"


def test_claude_code_answers_the_question_that_its_own_last_call_left(machine, model):
    a, b, folder = Client(machine), Client(machine), str(machine.project)
    model.plays(*report("NEEDS_USER_INPUT", question="Which?", task="paint"))
    model.plays(*report(task="sweep"), *report(task="paint"))

    assert "Question for the user: Which?" in a("claude_code", prompt="Paint", workFolder=folder)
    assert "Task: sweep (done)" in b("claude_code", prompt="Sweep", workFolder=folder)
    hang_up(b)
    said = a("claude_code", prompt="The door", workFolder=folder)

    assert "used as the answer to: Which?" in said
    assert "Task: paint (done)" in said


def test_work_is_read_checked_and_landed_only_where_that_is_allowed(machine):
    files = {"calc.py": MENDED, "long.txt": "a line of text\n" * 3000}
    worktree = finished_task(machine, files, "--hidden-check", "test ! -e zebra", check="true")
    plain, client, before = Client(machine), Client(machine, "--allow-land"), tip(machine)

    first = client("diff", task="t")
    second = client("diff", task="t", offset=first["next_offset"])
    assert first["patch"] + second["patch"] == machine.onward("diff", "t")["patch"]
    assert (first["files"], second["next_offset"]) == (2, None)
    assert plain.refusal("land", task="t") == client.refusal("land", task="t", anyway=True)
    assert client.refusal("check", task="t", checks=["true"]) == "not_allowed"

    machine.write({"zebra": ""}, worktree)
    checked, refused = finished(client, "check"), finished(client, "land")
    assert (checked["verdict"], refused["error"]["kind"]) == ("contradicted", "did_not_hold")
    seen = str([checked["checks"], refused, client("log", task="t"), client.progress])
    assert ("hidden check 1" in seen, "! -e" in seen, tip(machine)) == (True, False, before)

    (worktree / "zebra").unlink()
    landed = finished(client, "land", squash=True)
    assert (landed["task_state"], landed["landing"]["commit"]) == ("closed", tip(machine))


def test_a_check_outlasts_its_server_and_wait_follows_it(machine):
    gate = machine.root / "gate"
    gate.touch()
    finished_task(machine, check=f"until test -e {gate}; do sleep 0.05; done")
    gate.unlink()
    first, second = Client(machine), Client(machine)
    first.start("check", task="t")
    first.hears_progress()
    hang_up(first)

    waiting = second("wait", task="t", timeout_ms=0)
    gate.touch()

    assert (waiting["action"], waiting["verdict"]) == ("POLL", None)
    assert second.until_it_ends("t")["action"] == "CONSUME"
    assert [each.get("occasion") for each in second("log", task="t")["entries"]].count("check") == 1


def test_a_review_s_findings_go_to_the_worker(machine, model):
    finished_task(machine, check=None)
    client = Client(machine)
    model.plays(review("Handle None."), *report())

    assert client.refusal("review", task="t", fix=True) == "usage"
    assert finished(client, "review", agent="claude")["open_findings"] == ["Handle None."]
    assert finished(client, "review", fix=True)["open_findings"] == []
