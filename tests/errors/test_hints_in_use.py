"""The hints that real commands and tools give can be followed as they stand."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.mcp_client import Client
from tests.rig.script import Say, Write, report
from tests.rig.worktrees import mended_task, tip

pytestmark = pytest.mark.stand_in_agents


def test_mcp_does_not_tell_an_agent_to_pass_an_owner(machine, model):
    model.plays(Write("calc.py", MENDED), *report())
    assert machine.run()["state"] == "done"
    assert machine.onward("task", "claim", "t", "--owner", "ada").code == 0

    error = Client(machine)("continue", task="t", prompt="More.")["error"]

    assert (error["kind"], "claimed by ada" in error["message"]) == ("task_held", True)
    assert error["remedies"] == []
    assert error["hint"].splitlines() == [
        "Wait, unless that is you.",
        "Act as its owner: the user must repeat the request in a shell, "
        "with onward continue t --owner ada",
        "End their claim: the user must run onward task release t --force",
    ]


def test_the_pasted_hint_for_a_rewritten_base_runs_only_git(machine):
    base = "release;touch${IFS}ran;$(touch${IFS}ran)`touch${IFS}ran`'"
    machine.git("switch", "-qc", base)
    machine.write({"dropped.txt": "text"})
    machine.commit()
    worktree = mended_task(machine)
    machine.git("reset", "-q", "--hard", "HEAD~")
    refused = machine.onward("land", "t")["error"]
    assert refused["kind"] == "base_rewritten"

    machine.execute("bash", "-c", refused["hint"].partition(": ")[2])

    assert list(machine.root.rglob("ran")) == []
    assert machine.git("rev-parse", "HEAD", cwd=worktree).strip() == tip(machine, "HEAD")
    assert machine.onward("land", "t").code == 0


def test_a_stored_problem_names_its_task_in_its_remedy(machine, model):
    model.plays(Say("I have left no receipt."))
    machine.run("--max-steps", "1")

    problem = machine.onward("status", "t")["problem"]

    assert problem["kind"] == "no_receipt"
    assert [(each["verb"], each["task"]) for each in problem["remedies"]] == [("continue", "t")]
    assert problem["hint"].endswith("Reply to it: onward continue t 'YOUR REPLY'")


def test_a_value_that_an_action_refuses_exits_1_and_a_wrong_flag_exits_2(machine):
    for title in "abcdefghijklmnopq":  # there are 16 digits, so two ids start with the same one
        assert machine.onward("term", "create", "--title", title).code == 0
        starts = [each["uuid"][0] for each in machine.onward("term", "list").json]
        if shared := [start for start in starts if starts.count(start) > 1]:
            break

    ambiguous = machine.onward("term", "read", shared[0])
    unparsed = machine.onward("status", "--no-such-flag")

    assert (ambiguous["error"]["kind"], ambiguous.code) == ("usage", 1)
    assert (unparsed["error"]["kind"], unparsed.code) == ("usage", 2)


def test_the_tool_that_answers_in_words_names_a_tool_in_its_hint(machine, model):
    machine.configure("max_steps = 1")
    model.plays(Say("I have left no receipt."))

    said = Client(machine)("claude_code", prompt="Work", workFolder=str(machine.project))

    assert 'Reply to it: call `continue` with {"task": "work", "prompt": "<YOUR REPLY>"}' in said
    assert "onward continue" not in said
