"""A repository that has moved is still one project, with its refs, its costs and its names."""

import pytest

from tests.rig.repositories import move_project
from tests.rig.worktrees import mended_task

pytestmark = pytest.mark.stand_in_agents


def refs_and_projects(machine, folder):
    kept = machine.onward("gc", cwd=folder)["kept"]
    spent = machine.onward("usage", cwd=folder)["repositories"]
    return (
        [(each["name"], each["task"], each["repository"]) for each in kept if each["repository"]],
        [(each["folder"], each["runs"]) for each in spent],
    )


def test_gc_and_usage_follow_it(machine):
    mended_task(machine, task="old")
    ref = machine.onward("task", "close", "old", "--remove")["worktree"]["kept_ref"]
    worktree = mended_task(machine)
    move_project(machine, "shop")
    expected = [(ref, "old", str(machine.project))], [(str(machine.project), 2)]

    assert refs_and_projects(machine, machine.project) == expected
    machine.git("worktree", "repair", worktree)
    assert refs_and_projects(machine, machine.home) == expected
    assert machine.onward("land", "t").code == 0
    assert refs_and_projects(machine, machine.home) == expected
    assert machine.onward("gc", "--remove", ref).code == 0
    assert machine.git("for-each-ref", ref) == ""


@pytest.mark.parametrize("is_inside", [False, True])
def test_an_open_task_keeps_its_name(machine, is_inside):
    if is_inside:
        machine.configure('worktree_template = "$project_root/.worktrees/$feature_name"')
    mended_task(machine)
    first = machine.onward("status", "t")["id"]
    move_project(machine, "shop")
    machine.git("clone", "-q", machine.project, machine.root / "other")

    for _ in ("before the links are repaired", "and after"):
        with machine.registry() as registry:
            assert registry.task_using("t", machine.project).id == first
            assert registry.task_using("t", machine.root / "other") is None
        assert machine.onward("diff", "t").code == 0

    mended_task(machine)
    assert [each["id"] for each in machine.onward("status").json] == [first]
