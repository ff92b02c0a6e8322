"""TASK may be left out inside a worktree, and some commands take several."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Hold, report, review
from tests.rig.worktrees import mended_task

pytestmark = pytest.mark.stand_in_agents


def test_inside_a_worktree_no_task_is_needed(machine, model):
    inside = mended_task(machine, {"calc.py": MENDED, "sub/a.txt": "a\n"}) / "sub"
    mended_task(machine, task="newer")
    model.plays(review())

    for command in ("diff", "check", "review"):
        assert machine.onward(command, cwd=inside)["task"] == "t"
    assert machine.onward("accept", "--dry-run", cwd=inside)["task"] == "t"
    assert machine.onward("log", cwd=inside).json == machine.onward("log", "t").json
    outside = machine.onward("land")
    assert (outside.code, outside["error"]["kind"]) == (2, "usage")

    landed = machine.onward("land", cwd=inside)

    assert (landed.code, landed["task"], landed["task_state"]) == (0, "t", "closed")
    assert f"cd {machine.project}" in landed.err
    assert not inside.exists()


def test_a_task_that_cannot_land_does_not_stop_the_others(machine):
    inside = mended_task(machine, task="a")
    mended_task(machine, {"calc.py": MENDED, "b.txt": "b\n"}, task="b")
    machine.model.plays(*report(task="here"))
    machine.run(task="here")
    assert machine.onward("land", "a", "typo")["error"]["kind"] == "unknown_task"
    assert inside.exists()

    landed = machine.onward("land", "a", "here", "b", cwd=inside)

    assert landed.code == 1
    assert [(e["task"], e["task_state"], e["exit_code"]) for e in landed.json] == [
        ("a", "closed", 0),
        ("here", "active", 1),
        ("b", "closed", 0),
    ]
    assert landed.json[1]["problem"]["kind"] == "no_worktree"
    assert (machine.project / "b.txt").exists()


def test_stop_and_close_take_several_tasks(machine, model):
    model.plays(*report(task="idle"))
    machine.run(task="idle")
    for name in ("a", "b", "c"):
        model.plays(held := Hold())
        machine.run("--detach", task=name)
        held.wait()
    assert machine.onward("stop").code == machine.onward("stop", "a", "--all").code == 2

    closed = machine.onward("task", "close", "a", "idle")
    named = machine.onward("stop", "a", "idle")
    rest = machine.onward("stop", "--all")

    assert (closed.code, [each["task_state"] for each in closed.json]) == (1, ["active", "closed"])
    assert (named.code, [each["state"] for each in named.json]) == (0, ["stopped", "done"])
    assert rest.code == 0
    assert [(e["task"], e["state"]) for e in rest.json] == [("b", "stopped"), ("c", "stopped")]
    assert machine.onward("stop", "--all").json == []
