"""`onward mcp`, as an orchestrator uses it."""

import json
from pathlib import Path

import pytest

from tests.rig.machine import MENDED, eventually
from tests.rig.mcp_client import Client
from tests.rig.script import Hold, Shell, Tool, Write, report
from tests.rig.terminals import Term
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents

TASK_TOOLS = """delegate continue status wait stop audit claude_code terminal handoff_write
handoff_check send take inbox task check diff review log
plan_run plan_wait plan_stop plan_resume""".split()
TERMINAL_TOOLS = [
    f"terminal_{verb}" for verb in "create list send read wait_for resize signal close".split()
]


def work(machine, prompt="Mend add.", **more):
    return {"prompt": prompt, "folder": str(machine.project), **more}


def test_terminals_are_off_unless_asked_for_and_tools_say_what_they_are(bare_machine):
    plain, tools = Client(bare_machine), Client(bare_machine, "--terminals").tools

    assert (list(plain.tools), list(tools)) == (TASK_TOOLS, TASK_TOOLS + TERMINAL_TOOLS)
    assert plain.refusal("terminal_create") == "usage"
    readers = [name for name, tool in tools.items() if tool["annotations"]["readOnlyHint"]]
    assert readers == [
        *"status wait audit handoff_check inbox diff log plan_wait".split(),
        "terminal_list",
        "terminal_read",
        "terminal_wait_for",
    ]
    for name in ("terminal_create", "terminal_send", "delegate"):
        assert (
            tools[name]["annotations"]["destructiveHint"]
            is tools[name]["annotations"]["openWorldHint"]
            is True
        )
    assert [name for name, tool in tools.items() if "outputSchema" not in tool] == ["claude_code"]
    assert list(tools["claude_code"]["inputSchema"]["properties"]) == ["prompt", "workFolder"]


def test_delegating_returns_at_once_and_a_question_is_answered(machine, model):
    client, asked = (
        Client(machine, "--max-permissions", "shell"),
        {"task": "t", "checks": ["pytest -q"]},
    )
    model.plays(hold := Hold(), *report("NEEDS_USER_INPUT", question="Which?"))
    model.plays(Write("calc.py", MENDED), Shell("pytest -q"), *report(command="pytest -q"))

    started = client("delegate", **work(machine, **asked))
    hold.wait()

    assert (started["action"], client("wait", task="t", timeout_ms=0)["action"]) == ("POLL", "POLL")
    assert client("delegate", **work(machine, **asked))["findings"][0]["kind"] == "joined"
    hold.release()
    assert [client.until_it_ends("t")[key] for key in ("action", "question")] == [
        "ESCALATE",
        "Which?",
    ]
    client("continue", task="t", prompt="The sum.", agent=None)
    assert [client.until_it_ends("t")[key] for key in ("action", "verdict")] == [
        "CONSUME",
        "verified",
    ]
    assert client("audit", target="t")["commands"][0]["outcome"] == "passed"
    assert [each["task"] for each in client("status")["tasks"]] == ["t"]


@pytest.mark.parametrize("gives_up", ["cancels", "is killed"])
def test_claude_code_joins_its_run_until_the_result_is_delivered(machine, model, gives_up):
    call = {"prompt": "Mend add.", "workFolder": str(machine.project)}
    model.plays(
        hold := Hold(), Shell("git status"), *report(task="mend-add"), *report(task="mend-add-2")
    )
    first, second = Client(machine), Client(machine)
    requests = [(client, client.start("claude_code", **call)) for client in (first, second)]
    hold.wait()
    for client, request in requests:
        client.hears_progress()
        if gives_up == "cancels":
            client.cancel(request)
            client("status")  # so it has been heard
        else:
            client.server.kill()
    hold.release()
    assert machine.onward("wait", "mend-add").code == 0
    client = Client(machine)

    text = client("claude_code", **call)

    assert all(
        part in text for part in ("It is DONE.", "Verdict: unverified", "No other was started")
    )
    assert len(machine.onward("status").json) == 1
    assert "Task: mend-add-2 (done)" in client("claude_code", **call)


def test_a_folder_is_never_guessed(machine):
    client = Client(machine)

    for folder, kind in [
        ("", "usage"),
        ("app", "usage"),
        ("E:\\x", "usage"),
        ("/no/such", "folder_missing"),
    ]:
        assert client.refusal("claude_code", prompt="Work.", workFolder=folder) == kind
    assert client.refusal("claude_code", prompt="Work.") == "usage"
    assert machine.onward("status").json == []


def test_the_server_s_flags_cap_folders_and_permissions(machine, model):
    machine.configure('permissions = "full"')
    model.plays(*report(task="outside"), *report(task="wide"), *report(task="ruled"), *report())
    machine.run("-C", machine.home, "--permissions", "edit", task="outside")
    machine.run("--permissions", "shell", task="wide")
    machine.run("--permissions", "edit", "--allow", "Bash", task="ruled")
    (machine.project / "link").symlink_to(machine.home)
    client = Client(machine, "--root", machine.project)

    for tool, arguments in [
        ("delegate", work(machine, folder=str(machine.project / "link"))),
        ("delegate", work(machine, folder=f"{machine.project}/..")),
        ("delegate", work(machine, permissions="shell")),
        ("delegate", work(machine, checks=["touch x"])),
        ("delegate", work(machine, task="wide")),
        ("continue", {"task": "wide"}),
        ("continue", {"task": "wide", "permissions": "read"}),
        ("continue", {"task": "ruled"}),
        *((tool, {"task": "outside"}) for tool in ("continue", "status", "wait", "stop", "send")),
        ("audit", {"target": "outside"}),
        ("audit", {"target": machine.onward("status", "outside")["transcript"]}),
        ("handoff_write", {"folder": str(machine.home)}),
        ("handoff_check", {"file": str(machine.home / "HANDOFF.md")}),
        ("send", {"task": "wide", "file": str(machine.home / "p.zip")}),
        ("take", {"file": str(machine.home / "p.zip")}),
    ]:
        assert client.refusal(tool, **arguments) == "not_allowed", (tool, arguments)
    assert [each["task"] for each in client("status")["tasks"]] == ["ruled", "wide"]
    client("delegate", **work(machine, task="t"))
    assert client.until_it_ends("t")["state"] == "done"
    with machine.registry() as registry:
        assert registry.latest_run(registry.task("t")).spec.permissions == "edit"


def test_a_caller_cannot_grant_trust_or_send_in_clear(alice, bob):
    alice.write({".mcp.json": "{}"}, finished_task(alice, check="true"))
    alice.write({".onward.toml": 'checks = ["touch ran"]'})
    sender, receiver = Client(alice), Client(bob)

    assert sender.refusal("delegate", **work(alice)) == "untrusted_commands"
    assert sender.refusal("delegate", **work(alice, trust=True)) == "usage"
    assert sender.refusal("send", task="t", no_encrypt=True) == "usage"
    assert sender.refusal("send", task="t") == "no_recipient"
    assert sender("send", task="t", keys=[bob.key])["encrypted"]
    assert [each["task"] for each in receiver("inbox")["offers"]] == ["t"]
    assert receiver.refusal("take", task="t") == "untrusted_commands"
    assert receiver.refusal("take", task="t", trust=True) == "usage"


def test_a_task_and_a_handoff_go_over_mcp(alice, bob):
    finished_task(alice, check="true")
    sender, receiver, notes = Client(alice), Client(bob), "## Next Steps\n1. Mend add.\n"

    assert not sender("handoff_write", notes=notes)["written"]
    assert not (alice.project / "docs").exists()
    sender("handoff_write", notes=notes, approved=True)
    assert sender("handoff_check", file=str(alice.project / "docs/HANDOFF.md"))["next_steps"] == [
        "Mend add."
    ]
    sent = sender("send", task="t", keys=[bob.key], file=str(alice.root))
    taken = receiver("take", file=sent["file"])

    assert Path(taken["folder"], "calc.py").read_text() == MENDED
    assert ("Packing" in sender.progress, receiver.refusal("continue", task="t")) == (
        True,
        "untrusted_commands",
    )


def test_only_so_many_runs_are_live_at_once(machine, model):
    model.plays(hold := Hold(), Hold())
    client = Client(machine, "--max-runs", "1")
    client("delegate", **work(machine, task="t"))
    hold.wait()

    assert client.refusal("delegate", **work(machine, "Other work.")) == "too_many_runs"
    assert client("continue", task="t", prompt="And this.")["findings"][0]["kind"] == "queued"
    assert client("continue", task="t", prompt="And this.")["findings"][0]["kind"] == "joined"
    assert client("stop", task="t")["state"] == "stopped"
    assert client("delegate", **work(machine, "Other work."))["action"] == "POLL"


@pytest.mark.real_agents
def test_an_agent_cannot_delegate_deeper_or_wider_than_it_was_given(machine, model, agent):
    machine.onward("install", agent, "--terminals")
    for asked in (
        work(machine, permissions="shell"),
        work(machine, folder=str(machine.home)),
        work(machine),
    ):
        model.plays(Tool("delegate", asked, "mcp__onward"))
    model.plays(Tool("terminal_create", {}, "mcp__onward"), *report())
    client = Client(machine, "--max-depth", "1")

    client("delegate", **work(machine, task="t"))

    assert client.until_it_ends("t")["state"] == "done"
    for refusal in ("needs `shell`", "outside the folders", "too_deep"):
        assert refusal in model.sent()
    assert (len(machine.onward("status").json), machine.onward("term", "list").json) == (1, [])


@pytest.mark.real_agents
def test_a_run_s_own_server_keeps_to_the_first_one_s_limits(machine, model):
    machine.write({"sub/x": ""})
    machine.commit()
    machine.onward("install", "claude")
    for folder in (machine.project, machine.project / "sub"):
        model.plays(Tool("delegate", work(machine, folder=str(folder)), "mcp__onward"))
    model.plays(*report())
    limits = ("--root", machine.project / "sub", "--max-runs", "1", "--max-permissions", "shell")
    client = Client(machine, *limits)

    asked = {"task": "t", "worktree": True, "permissions": "shell"}
    client("delegate", **work(machine, folder=str(machine.project / "sub"), **asked))

    assert client.until_it_ends("t")["state"] == "done"
    assert ("outside the folders" in model.sent(), "too_many_runs" in model.sent()) == (True, True)
    assert client.refusal("send", task="t", dry_run=True) == "not_allowed"


def test_terminals_outlive_a_connection_and_its_waits_do_not(bare_machine):
    session, person = {"CLAUDE_CODE_SESSION_ID": "s1"}, Term(bare_machine).all
    client = Client(bare_machine, "--terminals", env=session)
    uuid = client("terminal_create", title="server", command="echo list''ening; cat")["uuid"]
    for give_up in (client.cancel, lambda _: client.server.kill()):
        request = client.start("terminal_wait_for", uuid=uuid, needle="never", timeout_ms=99_000)
        eventually(lambda: person.listed()[1].waiting)
        give_up(request)
        eventually(lambda: person.listed()[1].waiting is None)

    again = Client(bare_machine, "--terminals", env=session)

    assert [each["title"] for each in again("terminal_list")["terminals"]] == ["server"]
    assert again("terminal_wait_for", uuid=uuid, needle="listening")["kind"] == "found"
    assert again("terminal_send", uuid=uuid, text="é", submit=True)["bytes"] == 3
    assert "listening" in again("terminal_read", uuid=uuid)["text"]
    assert again("terminal_resize", uuid=uuid, cols=90, rows="30")["rows"] == 30
    assert again("terminal_signal", uuid=uuid, signal="SIGINT")["signal"] == "SIGINT"
    assert again.refusal("terminal_wait_for", uuid=uuid, needle="") == "usage"
    assert Client(bare_machine, "--terminals")("terminal_list") == {"terminals": []}
    assert again("terminal_close", uuid=uuid) == {"uuid": uuid, "closed": True}


def test_the_server_exits_when_its_client_hangs_up_during_a_wait(bare_machine):
    client, person = Client(bare_machine, "--terminals"), Term(bare_machine).all
    uuid = client("terminal_create")["uuid"]
    client.start("terminal_wait_for", uuid=uuid, needle="never", timeout_ms=999_000)
    eventually(lambda: person.listed()[1].waiting)

    _, complaints = client.server.communicate(timeout=60)

    assert (client.server.returncode, complaints) == (0, "")
    client.server.stdin = None
    assert json.dumps(person.listed()[1].waiting) == "null"
