"""A task with no worktree does not follow the user to another branch."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Shell, Write, report

pytestmark = pytest.mark.stand_in_agents

SEND = ("send", "t", "--no-encrypt", "--file", "../t.parcel")


def test_every_verb_stops_on_another_branch_until_that_is_meant(machine, model):
    machine.git("switch", "-qc", "feat")
    model.plays(Write("calc.py", MENDED), *report())
    machine.run()
    machine.git("switch", "-q", "main")
    log = machine.onward("log", "t").json

    verbs = [(verb, "t") for verb in ("continue", "open", "check", "review")]
    for words in (*verbs, ("run", "--task", "t", "More."), SEND):
        error = machine.onward(*words)["error"]
        assert error["kind"] == "wrong_branch"
        assert "was on feat" in error["message"]
        assert ("git switch feat" in error["hint"], "--this-branch" in error["hint"]) == (
            True,
            True,
        )

    assert machine.onward("log", "t").json == log
    assert machine.onward(*SEND, "--dry-run", "--this-branch").code == 0
    model.plays(*report())
    assert machine.onward("continue", "t", "More.", "--this-branch")["branch"] == "main"
    assert machine.onward("check", "t").code == 0


def test_a_branch_that_the_agent_made_is_the_tasks_and_a_detached_head_is_not(machine, model):
    model.plays(Shell("git switch -qc agents"), *report())
    machine.run()
    assert machine.onward("check", "t").code == 0

    machine.git("switch", "-q", "--detach")
    assert machine.onward("check", "t")["error"]["kind"] == "wrong_branch"
    assert machine.onward("check", "t", "--this-branch").code == 0

    machine.git("switch", "-q", "main")
    assert "was on no branch" in machine.onward("continue", "t")["error"]["message"]
