"""Tasks that have one name are never taken for each other."""

import ast
import re
from pathlib import Path

import pytest

from tests.rig.board import Board
from tests.rig.machine import MENDED
from tests.rig.mcp_client import Client
from tests.rig.script import Write, report
from tests.rig.team import hand_over, to
from tests.rig.worktrees import QUICK_CHECK, mended_task

pytestmark = pytest.mark.stand_in_agents


def other_clone(machine):
    """Returns a second repository, whose folder has the same name as the first."""
    folder = machine.root / "other/app"
    machine.git("clone", "-q", machine.project, folder)
    return folder


def start(machine, folder, *flags):
    machine.model.plays(*report())
    done = machine.run(*flags, cwd=folder)
    assert done.json.get("state") == "done", done.out
    return done


def test_a_name_means_the_task_of_the_repository_that_the_caller_is_in(machine):
    other = other_clone(machine)
    first = start(machine, machine.project)
    assert machine.onward("status", "t", cwd=machine.home)["id"] == first["id"]

    second = start(machine, other, "--worktree")

    (other / "sub").mkdir()
    for folder, meant in ((machine.project, first), (other / "sub", second)):
        assert machine.onward("status", "T", cwd=folder)["id"] == meant["id"]
    assert (second["task"], second["handle"]) == ("t", second["id"])
    assert second["id"] in second["next"].split()
    refusal = machine.onward("task", "close", "t", cwd=machine.home)["error"]
    assert refusal["kind"] == "ambiguous_task"
    assert all(each["id"] in refusal["message"] for each in (first, second))
    assert f"t ({first['id']})" in machine.text("status").out

    machine.onward("task", "close", first["id"], cwd=other)
    assert machine.onward("status", "t", cwd=machine.home)["id"] == second["id"]
    closed = machine.onward("continue", "t", "More")["error"]
    assert (closed["kind"], closed["remedies"][0]["task"]) == ("task_closed", first["id"])


def test_a_landed_task_s_name_is_used_again_and_its_work_stays_its_own(machine, model):
    mended_task(machine)
    old = machine.onward("land", "t")
    handoff = Path(old["handoff_dir"], "HANDOFF.md").read_text()

    worktree = mended_task(machine, {"new.txt": "new\n"})

    new, old = machine.onward("status", "t"), machine.onward("status", old["id"])
    assert (new["worktree"]["branch"], new["next"]) == ("feature/t-2", "onward land t")
    assert old["next"] == f"onward diff {old['id']}"
    assert "calc.py" not in (worktree / ".onward/t/HANDOFF.md").read_text()
    assert machine.onward("land", "t").code == 0
    assert Path(old["handoff_dir"], "HANDOFF.md").read_text() == handoff
    assert "new.txt" in (machine.project / ".onward/t/HANDOFF.md").read_text()
    for task, changed in (("t", "new.txt"), (old["id"], "calc.py")):
        assert [each["path"] for each in machine.onward("diff", task)["changes"]] == [changed]


def test_abandoned_work_comes_back_by_its_id(machine, model):
    ids = []
    for content in ("first\n", "second\n"):
        mended_task(machine, {"calc.py": MENDED, "whose.txt": content})
        ids.append(machine.onward("task", "close", "t", "--remove")["id"])

    machine.onward("task", "reopen", "t")
    machine.onward("task", "reopen", ids[0])
    model.plays(*report(task=f"t@{ids[0]}"))
    first = machine.onward("continue", ids[0], "Go on")

    assert (first["state"], Path(first["folder"], "whose.txt").read_text()) == ("done", "first\n")
    assert machine.onward("status", "t")["error"]["kind"] == "ambiguous_task"
    assert machine.onward("status", "t", cwd=first["folder"])["id"] == ids[0]


def test_a_run_that_is_killed_while_it_moves_the_older_handoff_can_be_run_again(machine):
    old = start(machine, machine.project)
    handoff = Path(old["handoff_dir"], "HANDOFF.md").read_text()
    machine.onward("task", "close", "t")
    machine.killed("onward.system.files:rename_durably", "run", "--task", "t", "Again")

    start(machine, machine.project)

    moved = machine.onward("status", old["id"])["handoff_dir"]
    assert Path(moved, "HANDOFF.md").read_text() == handoff


def test_terminals_belong_to_one_of_the_two(machine):
    ids = [start(machine, folder)["id"] for folder in (machine.project, other_clone(machine))]
    uuids = [machine.onward("term", "create", "true", "--task", each)["uuid"] for each in ids]

    as_second = {"ONWARD_TASK": "t", "ONWARD_TASK_ID": ids[1]}
    assert [e["uuid"] for e in machine.onward("term", "list", env=as_second).json] == uuids[1:]
    machine.onward("task", "close", ids[1])
    assert [each["uuid"] for each in machine.onward("term", "list").json] == uuids[:1]


def test_an_agent_follows_the_task_that_it_delegated(machine, model):
    other, own = other_clone(machine), start(machine, machine.project)
    client = Client(machine)
    assert client("status", task="t")["tasks"][0]["id"] == own["id"]
    model.plays(*report())

    delegated = client("delegate", prompt="Go", task="t", folder=str(other))

    ended = client.until_it_ends("t")
    assert (ended["id"], ended["folder"]) == (delegated["id"], str(other))
    confined = Client(machine, "--root", other)
    assert [each["id"] for each in confined("status")["tasks"]] == [delegated["id"]]
    assert confined.refusal("stop", task=own["id"]) == "not_allowed"


def test_the_board_acts_on_the_task_that_was_meant(machine):
    other = other_clone(machine)
    first, second = start(machine, machine.project), start(machine, other)
    board = Board(machine, ("board", "-C", other))
    try:
        assert board.api("GET", "tasks/t").json()["id"] == second["id"]
        job = board.carry_out(verb="close", task=first["id"])
    finally:
        board.close()

    assert (job["task_id"], job["result"]["task_state"]) == (first["id"], "closed")
    assert machine.onward("status", second["id"])["task_state"] == "active"


def test_a_parcel_keeps_a_name_that_only_a_closed_task_has(alice, bob):
    mended_task(alice)
    mended_task(bob, {"calc.py": MENDED, "bobs.txt": "his\n"})
    old = bob.onward("task", "close", "t", "--remove")

    taken = hand_over(alice, bob, "--trust")

    assert (taken["task"], taken["branch"]) == ("t", "feature/t-2")
    assert bob.onward("status", "t")["id"] == taken["id"] != old["id"]


def test_a_parcel_does_not_replace_a_namesake_s(alice, bob):
    other, file = other_clone(alice), alice.root / "t.onward"
    for folder in (alice.project, other):
        alice.model.plays(Write("calc.py", MENDED), *report())
        alice.run("--check", QUICK_CHECK, cwd=folder)
    assert alice.onward("send", "t", *to(bob), "--file", file).code == 0

    second = alice.onward("send", "t", *to(bob), "--file", file, cwd=other)

    assert second["error"]["kind"] == "path_taken"
    assert alice.onward("send", "t", *to(bob), "--file", file).code == 0


def test_no_hint_or_look_up_uses_a_task_s_bare_name():
    """A hint takes `task.handle`, and a look-up takes `task.id`."""
    takers = ("Remedy.onward", "Remedy.outside", "shell_line", "task_lock", "taking_over")
    takers += ("registry.task", "registry.find_task", "require_no_other_task")
    found = [
        f"{path.name}:{call.lineno}"
        for path in (Path(__file__).parents[2] / "src/onward").rglob("*.py")
        if "task" in (source := path.read_text()) and ".name" in source
        for call in ast.walk(ast.parse(source))
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith((*takers, "_task"))
        if not ast.unparse(call.func).endswith(("new_task", "blank_task"))
        if any(re.search(r"task(\(.*\))?\)?\.name$", ast.unparse(each)) for each in call.args)
    ]
    assert found == []
