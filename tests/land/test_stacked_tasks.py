"""A task that starts from another task's branch."""

import shlex

import pytest

from tests.rig.machine import MENDED
from tests.rig.worktrees import mended_task, tip

pytestmark = pytest.mark.stand_in_agents

BUILT_ON = MENDED.replace("a + b", "b + a")


def stack(machine):
    """t2 rewrites the line that t1 mended, and deletes a file that t1 added."""
    mended_task(machine, {"calc.py": MENDED, "draft.txt": "A plan.\n"}, task="t1")
    assert machine.onward("task", "commit", "t1").code == 0
    files = {"calc.py": BUILT_ON, "two.txt": "2\n"}
    (mended_task(machine, files, "--base", "feature/t1", task="t2") / "draft.txt").unlink()


def test_a_base_with_uncommitted_work_is_refused_with_the_command_that_commits_it(machine):
    first = mended_task(machine, task="t1")

    refused = machine.run("--worktree", "--base", "feature/t1", task="t2")
    from_inside = machine.run("--worktree", task="t2", cwd=first)

    assert (refused.code, "calc.py" in refused["error"]["message"]) == (1, True)
    assert from_inside["error"] == refused["error"]
    assert [each["task"] for each in machine.onward("status").json] == ["t1"]
    assert machine.execute(*shlex.split(refused["error"]["hint"].split(": ")[1])).code == 0
    assert machine.onward("status", "t1")["verdict"] == "verified"
    second = mended_task(machine, {"two.txt": "2\n"}, "--base", "feature/t1", task="t2")
    assert (second / "calc.py").read_text() == MENDED


def test_held_work_is_not_committed(machine):
    worktree = mended_task(machine)
    machine.write({".env": "DB_PASSWORD=kT93mzQ1vLp08x\n"}, worktree)

    refused = machine.onward("task", "commit", "t")

    assert (refused.code, refused["error"]["kind"]) == (3, "held")
    assert tip(machine, "feature/t") == tip(machine)


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_the_upper_task_lands_where_the_lower_one_did(machine, model, flags):
    stack(machine)
    machine.write({"teammate.txt": "Hello.\n"})
    machine.commit("A teammate's")
    lower = tip(machine, "feature/t1")

    first = machine.onward("land", "t1", *flags)
    diff, asked = machine.onward("diff", "t2"), model.sent()
    second = machine.onward("land", "t2")

    assert "t2" in first.findings["restacked"]
    changes = {each["path"]: each["change"] for each in diff["changes"]}
    assert changes == {"calc.py": "modified", "draft.txt": "deleted", "two.txt": "added"}
    assert (second.code, second["landing"]["base"], model.sent()) == (0, "main", asked)
    assert machine.git("show", "main:calc.py") == BUILT_ON
    assert machine.git("ls-files", "*.txt").split() == ["teammate.txt", "two.txt"]
    assert (lower in machine.git("rev-list", "main")) == (not flags)
    assert machine.onward("undo", "t2").code == 0
    assert machine.git("show", "main:calc.py") == MENDED


def test_the_lower_task_is_not_retried_and_the_upper_one_is_undone_where_it_went(machine):
    stack(machine)
    while_open = machine.onward("retry", "t1")["error"]
    assert machine.onward("land", "t2")["landing"]["base"] == "feature/t1"
    once_landed = machine.onward("retry", "t1")["error"]

    assert "onward retry t2 --base main" in while_open["hint"]
    assert "onward undo t2" in once_landed["hint"]
    assert machine.onward("land", "t1").code == 0
    assert machine.git("show", "main:calc.py") == BUILT_ON
    assert machine.onward("undo", "t2")["worktree"]["base"] == "main"
    assert machine.git("show", "main:calc.py") == MENDED
