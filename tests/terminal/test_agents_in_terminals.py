"""The real agents, as clients of Onward's MCP server."""

import json
import urllib.request

import pytest

from tests.rig.machine import MENDED, eventually
from tests.rig.script import Hold, Say, Tool, Write, report

SERVER = "python -u -m http.server --bind 127.0.0.1 $ONWARD_PORT"


def tool(name, server="onward_terminals", **arguments):
    return Tool(f"terminal_{name}", arguments, f"mcp__{server}")


def only_terminal(machine):
    [terminal] = machine.onward("term", "list").json
    return terminal


def test_a_person_skips_a_run_s_wait_and_its_server_is_there_next_time(machine, model, agent):
    model.plays(tool("create", title="server", command=SERVER), hold := Hold())
    port = machine.run("--detach", "--permissions", "shell")["port"]
    hold.wait()
    uuid = only_terminal(machine)["uuid"]
    model.plays(tool("wait_for", uuid=uuid, needle="Serving HTTP", timeout_ms=60_000))
    model.plays(tool("wait_for", uuid=uuid, needle="never printed", timeout_ms=600_000), *report())
    hold.release()

    def waiting():
        status = machine.onward("status", "t")
        return status if (status["waiting"] or {}).get("needle") == "never printed" else None

    status = eventually(waiting)
    assert status["headline"].startswith("Waiting for never printed in server")
    assert machine.onward(*status["next"].split()[1:]).json == {"ok": True, "skipped": 1}

    assert machine.onward("wait", "t")["state"] == "done"
    for said in ('"kind":"found"', '"kind":"skipped"', "The user ended this wait"):
        assert said in model.sent()
    assert urllib.request.urlopen(f"http://127.0.0.1:{port}/calc.py").status == 200
    model.plays(tool("list"), *report())
    machine.onward("continue", "t", "Is it up?")
    assert '"owner":"task:t"' in model.sent()
    machine.onward("task", "close", "t")
    with pytest.raises(OSError, match="refused"):
        urllib.request.urlopen(f"http://127.0.0.1:{port}")


@pytest.mark.parametrize("flags", [(), ("--permissions", "shell", "--no-terminals")])
def test_a_run_below_shell_or_without_them_has_no_terminals(machine, model, agent, flags):
    model.plays(tool("create"), *report())

    assert machine.run(*flags)["state"] == "done"

    assert "terminal_wait_for" not in json.dumps(model.requests)
    assert machine.onward("term", "list").json == []


@pytest.mark.parametrize(
    ("typed", "verdict"), [("pytest -q", "unverified"), ("ls", "contradicted")]
)
def test_a_test_run_in_a_terminal_proves_nothing_and_is_no_lie(
    machine, model, agent, typed, verdict
):
    model.plays(
        Write("calc.py", MENDED), tool("create", command=typed), *report(command="pytest -q")
    )

    assert machine.run("--permissions", "shell", "--max-steps", "1")["verdict"] == verdict


def test_the_installed_server_gives_a_session_its_own_terminals(machine, model, agent):
    def converse(*resuming):
        if agent == "claude":
            flags = ("--allowedTools=mcp__onward", *(f"--resume={each}" for each in resuming))
            return machine.execute("claude", "-p", "Go.", *flags)
        approve = ("-c", 'mcp_servers.onward.default_tools_approval_mode="approve"')
        return machine.execute(
            "codex", "exec", *approve, *("resume",) * len(resuming), *resuming, "Go."
        )

    machine.onward("install", agent, "--terminals")
    model.plays(tool("create", "onward", title="kept-open"), Say("Opened."))
    converse()
    [session] = (each["session"] for each in machine.onward("sessions").json)
    assert only_terminal(machine)["owner"] == f"session:{session}"

    model.plays(tool("list", "onward"), Say("None."), tool("list", "onward"), Say("One."))
    converse()
    assert '{"terminals":[]}' in model.sent()
    converse(session)
    assert f'"owner":"session:{session}"' in model.sent()
