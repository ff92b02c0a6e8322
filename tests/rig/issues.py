"""Issues at the stages that tests start from."""

import json
from pathlib import Path

from tests.rig.machine import MENDED
from tests.rig.script import Say, Write, receipt, report
from tests.rig.worktrees import QUICK_CHECK

TASK = "mend-add"


def started(project, *turns, flags=()):
    """Alice's agent has done issue 1. Returns its worktree."""
    project.file_issue()
    project.alice.model.plays(*turns, Write("calc.py", MENDED), *report(task=TASK))
    done = project.alice.onward("issue", "start", "1", "--check", QUICK_CHECK, *flags)
    assert done.json.get("state") == "done", done.out
    return Path(done["folder"])


def reviewed(machine, *findings, flags=()):
    machine.model.plays(Say(receipt(issues=findings)))
    done = machine.onward("issue", "review", "1", *flags)
    assert done.code == 0, done.out
    return done


def state_comment(**state):
    return f"<!-- spx-state\n{json.dumps(state)}\n-->"


def board_state(project, number=1):
    newest = [body for body in project.comments(number) if body.startswith("<!-- spx-state\n")][-1]
    return json.loads(newest.split("\n")[1])


def listed(machine, *flags):
    found = machine.onward("issue", "list", *flags)
    assert found.code == 0, found.out
    return {each["number"]: each for each in found.json}


def refusal(result):
    error = result["error"]
    return error["kind"], f"{error['message']} {error['hint']}"
