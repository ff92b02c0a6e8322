"""What a report tells whoever follows a run."""

import json
import shlex
import time

import pytest
from msgspec.structs import replace

from onward.model.run import State
from onward.runs.stalls import LONG_WAIT, stall_of
from tests.rig.machine import MENDED, eventually
from tests.rig.mcp_client import Client
from tests.rig.script import Hold, Shell, Write, report, usage_limit

pytestmark = pytest.mark.stand_in_agents

MAKE = {"make.py": "open('made', 'w')\n"}


def test_a_stuck_run_is_escalated_and_claude_code_returns(machine, model):
    machine.configure("stuck_after = 1")
    model.plays(Hold())
    client = Client(machine)

    text = client("claude_code", prompt="Mend add.", workFolder=str(machine.project))

    assert "ESCALATE" in text
    assert 'Stop it: call `stop` with {"task": "mend-add"}' in text
    stuck = machine.reaches("stuck", "mend-add")
    assert (stuck.code, stuck["action"], stuck["problem"]["kind"]) == (8, "ESCALATE", "stalled")
    assert "`onward stop mend-add`, then `onward continue mend-add`" in stuck["needs_you"]
    eventually(lambda: client("wait", task="mend-add", timeout_ms=0)["action"] == "ESCALATE")


def test_a_wait_of_hours_for_a_usage_limit_is_escalated(machine, model):
    model.plays(usage_limit("claude", int(time.time()) + 9999))
    machine.run("--on-limit", "wait", "--detach")

    waiting = machine.reaches("limited")

    assert (waiting["action"], waiting["problem"]["kind"]) == ("ESCALATE", "usage_limit")


def test_only_a_long_wait_is_a_stall(machine, model):
    model.plays(hold := Hold())
    machine.run("--detach")
    hold.wait()
    with machine.registry() as registry:
        task, run = registry.task("t"), machine.stored_run()

    def stalls(state, seconds, resets_at=None):
        facts = replace(run.facts, resets_at=resets_at)
        progress = replace(run.progress, state=state, active_at=1, facts=facts)
        return bool(stall_of(task, replace(run, progress=progress, is_alive=True), 1 + seconds))

    for state in (State.IN_TOOL, State.WORKING, State.QUIET):
        assert (stalls(state, LONG_WAIT - 1), stalls(state, LONG_WAIT)) == (False, True)
    assert not stalls(State.CHECKING, LONG_WAIT)
    assert (stalls(State.LIMITED, 0, resets_at=60), stalls(State.LIMITED, 0)) == (False, True)


@pytest.mark.real_agents
def test_a_live_report_has_calls_the_latest_action_and_the_last_receipt(machine, model, agent):
    secret = "hq7Zp2LmX9vTr4Kd"
    machine.write({".env": f"DB_PASSWORD={secret}\n"})
    model.plays(*report("IN_PROGRESS", summary="Half way."), Shell(f"echo {secret}"))
    model.plays(hold := Hold(), *report(next_suggestions=["Add sub."]))
    machine.run("--detach")
    hold.wait()

    def with_both_calls():
        status = machine.onward("status", "t")
        is_there = "echo" in (status["last_action"] or {}).get("what", "")
        return status if is_there and sum(status["tools"].values()) == 2 else None

    live, text = eventually(with_both_calls), machine.text("status", "t").out
    hold.release()
    done = machine.onward("wait", "t")

    assert "echo [REDACTED" in live["last_action"]["what"]
    assert secret not in live.out + text
    assert live["last_receipt"] == {"status": "IN_PROGRESS", "summary": "Half way."}
    assert (live["summary"], live["action"]) == ("Half way.", "POLL")
    assert all(part in text for part in ("echo [REDACTED", " ago)", "IN_PROGRESS: Half way."))
    assert (done["tools"].keys(), done["last_action"]) == (live["tools"].keys(), None)
    assert done["next_suggestions"] == ["Add sub."]
    assert "Add sub." in machine.text("status", "t").out


@pytest.mark.real_agents
def test_done_work_leads_with_the_calls_that_it_was_denied(machine, model, agent):
    machine.write({"make.py": "open('../home/made', 'w')\n"})
    model.plays(*[Shell("python make.py"), *report()] * 2)

    done = machine.run()
    headline, allow, *_ = machine.text("status", "t").out.splitlines()

    assert headline.startswith("Done, but 1 call was denied: ")
    assert "python make.py" in headline
    assert allow == f"To allow what was denied: {done['next']}"
    again = machine.onward(*shlex.split(done["denied"]["allow"])[1:])
    assert (again["denied"], (machine.home / "made").exists()) == (None, True)


@pytest.mark.real_agents
@pytest.mark.parametrize("issues", [[], ["I could not run the generator."]])
def test_verified_work_leads_with_a_denial_only_if_the_agent_complains(machine, model, issues):
    model.plays(Shell("python make.py"), Write("calc.py", MENDED), *report(issues=issues))

    done = machine.run("--check", "pytest -q")

    assert (done["verdict"], "denied" in done.findings) == ("verified", True)
    assert (done["headline"] != "Done and verified") == ("--allow" in done["next"]) == bool(issues)


@pytest.mark.real_agents
def test_one_install_step_lets_claude_code_run_anything(machine, model):
    machine.write(MAKE)
    settings, suggestion = machine.home / ".workbuddy/mcp.json", {"next_suggestions": ["Ship."]}

    def install(*flags):
        return machine.text("install", "workbuddy", *flags).out

    def server():
        return json.loads(settings.read_text())["mcpServers"]["onward"]

    def claude_code(name):
        model.plays(Shell("python make.py"), *report(task=name, **suggestion))
        flags = server()["args"][server()["args"].index("mcp") + 1 :]
        return Client(machine, *flags)("claude_code", prompt=name, workFolder=str(machine.project))

    assert "--permissions shell" in install()
    headline, allow, *rest = claude_code("first").split("\n\n")
    assert headline.startswith("Done, but 1 call was denied: Bash python make.py")
    assert allow.endswith("onward continue first --allow 'Bash(python make.py *)'")
    assert "The agent suggests: Ship." in rest
    capped = server() | {"args": [*server()["args"], "--max-permissions=edit", "--max-runs", "2"]}
    settings.write_text(json.dumps({"mcpServers": {"onward": capped}}))

    install("--permissions", "shell")
    install()

    assert server()["args"][-5:] == ["mcp", "--max-runs", "2", "--permissions", "shell"]
    assert "denied" not in claude_code("second")
    assert (machine.project / "made").exists()
    model.plays(Shell("python make.py"), *report())
    assert machine.run()["denied"], "the command line's default is as it was"
