"""Reading a task's terminal and skipping its wait, and what an agent's terminal never waits in."""

import pytest

from tests.rig.machine import eventually
from tests.rig.mcp_client import Client
from tests.rig.script import report
from tests.rig.terminals import Term, as_release_1_announced_it

pytestmark = pytest.mark.stand_in_agents

SESSION = {"CLAUDE_CODE_SESSION_ID": "orchestrator"}


@pytest.fixture
def server(machine, model):
    """A terminal of the task `t`, which also has a newer one."""
    model.plays(*report())
    machine.run("--permissions", "shell")
    term = Term(machine, "echo list''ening", env={"ONWARD_TASK": "t"})
    term.finds("listening")
    machine.onward("term", "create", "--task", "t", "--title", "newer")
    return term


def test_a_task_s_name_reads_and_skips_and_the_note_reaches_the_agent(machine, server):
    agent = Client(machine, "--only-terminals", env={"ONWARD_TASK": "t"})
    for name, env in (("t", None), ("t", SESSION), (server.uuid[:8], SESSION)):
        wait = agent.start("terminal_wait_for", uuid=server.uuid, needle="no", timeout_ms=99_000)
        eventually(lambda: server.listed().waiting)

        assert "listening" in machine.onward("term", "read", name, env=env)["text"]
        assert machine.onward("term", "skip", name, "--note", "端口 3001", env=env)["skipped"] == 1
        assert agent.reply(wait)["structuredContent"]["note"].endswith("Their note: 端口 3001")

    typed = machine.onward("term", "send", server.uuid, "ls", env=SESSION)
    assert typed["error"]["kind"] == "unknown_terminal"
    assert "note was not delivered" in machine.text("term", "skip", "t", "--note", "Late.").out


def test_a_host_from_before_an_upgrade_is_given_no_note_to_drop(machine, server):
    wait = server.waiting_for("never")
    as_release_1_announced_it(machine)

    for name in ("t", server.uuid):
        refused = machine.onward("term", "skip", name, "--note", "It is up.")
        assert "earlier version" in refused["error"]["message"]

    assert machine.onward("term", "skip", "t")["skipped"] == 1
    assert wait.result(45).kind == "skipped"


def test_an_orchestrator_reads_and_skips_within_its_limits(machine, server):
    plain, shell = Client(machine), Client(machine, "--max-permissions", "shell")
    elsewhere = Client(machine, "--root", str(machine.home))
    wait = server.waiting_for("never")

    seen = plain("terminal", task="t")

    assert ("listening" in seen["text"], seen["skipped"]) == (True, 0)
    assert elsewhere.refusal("terminal", task="t", skip=True) == "not_allowed"
    assert plain.refusal("terminal", task="t", skip=True, note="Run this.") == "not_allowed"
    assert shell.refusal("terminal", task="t", note="It is up.") == "usage"
    assert shell("terminal", task="t", skip=True, note="It is up.")["skipped"] == 1
    assert (wait.result().kind, wait.result().note) == ("skipped", "It is up.")
    assert plain("terminal", task="t", skip=True)["title"] == "newer"


def test_only_a_person_s_terminal_has_a_pager_and_an_editor(machine):
    hangs = "sleep 999;:"
    for key in ("core.pager", "pager.log", "core.editor", "sequence.editor"):
        machine.git("config", key, hangs)
    machine.git("config", "alias.paged", "!seq 99 | less -R")
    own = dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "EDITOR", "GIT_EDITOR"), hangs)
    term = Term(machine, env=own | SESSION)

    for line, code in (
        ("git log", 0),
        ("git paged", 0),
        ("seq 99 > long; less +G long", 0),
        ("git commit --allow-empty", 1),
        ("git rebase -i --root", 1),
        ('test "$PAGER $MANPAGER $AWS_PAGER $EDITOR" = "cat cat cat false"', 0),
    ):
        assert (line, term.send(line).finishes()) == (line, code)
    Term(machine, 'echo "$GIT_PAGER|$EDITOR|$PATH|"', size=(1000, 24), env=own).finds(
        f"{hangs}|{hangs}|{machine.env['PATH']}|", mode="literal"
    )


def test_only_the_task_s_owner_can_give_a_note_over_mcp(machine, server):
    client = Client(machine, "--max-permissions", "shell")
    client("task", task="t", action="claim", owner="night")
    wait, noted = server.waiting_for("never"), {"task": "t", "skip": True, "note": "Blue."}

    assert client.refusal("terminal", **noted) == "task_held"
    assert "warning" not in client("terminal", **noted, owner="night")
    assert wait.result().note == "Blue."
    assert "not delivered" in client("terminal", **noted, owner="night")["warning"]
