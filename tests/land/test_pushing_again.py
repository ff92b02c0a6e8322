"""`land --push` to a branch that the remote has already."""

import pytest

from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import add_remote, mended_task

pytestmark = pytest.mark.stand_in_agents


def teammate_pushes(machine, files, start="origin/feature/t"):
    clone = machine.root / "teammate"
    machine.git("clone", "-q", machine.root / "remote.git", clone)
    machine.git("switch", "-qC", "feature/t", start, cwd=clone)
    machine.write(files, clone)
    machine.git("add", "-A", cwd=clone)
    machine.git("commit", "-qm", "A teammate's", cwd=clone)
    machine.git("push", "-q", "origin", "feature/t", cwd=clone)
    return on_the_remote(machine, "rev-parse", "feature/t")


def on_the_remote(machine, *arguments):
    return machine.git(*arguments, cwd=machine.root / "remote.git")


@pytest.fixture
def pushed(machine):
    add_remote(machine)
    mended_task(machine)
    assert machine.onward("land", "t", "--push").code == 0


@pytest.mark.usefixtures("pushed")
def test_a_teammates_commit_is_merged_and_the_next_step_is_another_push(machine, model):
    teammate_pushes(machine, {"theirs.txt": "1\n"})
    model.plays(Write("ours.txt", "2\n"), *report())

    assert machine.onward("continue", "t", "More.")["next"] == "onward land t --push"
    assert machine.onward("land", "t", "--push").code == 0

    files = on_the_remote(machine, "ls-tree", "--name-only", "feature/t").split()
    assert {"theirs.txt", "ours.txt"} <= set(files)
    assert machine.git("show", "main:calc.py") == BROKEN


@pytest.mark.usefixtures("pushed")
def test_a_local_landing_brings_a_teammates_commit_that_was_fetched(machine):
    teammate_pushes(machine, {"theirs.txt": "1\n"})
    machine.git("fetch", "-q")

    assert machine.onward("land", "t").code == 0
    assert machine.git("show", "main:theirs.txt") == "1\n"


@pytest.mark.usefixtures("pushed")
def test_a_teammates_commit_is_checked(machine):
    theirs = teammate_pushes(machine, {"calc.py": BROKEN, "theirs.txt": "1\n"})

    assert machine.onward("land", "t", "--push").code == 4
    assert on_the_remote(machine, "rev-parse", "feature/t") == theirs


@pytest.mark.usefixtures("pushed")
@pytest.mark.parametrize("keeps_theirs", [True, False])
def test_a_conflict_with_a_teammates_commit_must_keep_their_work(machine, model, keeps_theirs):
    theirs, ours = "\n\ndef negate(a):\n    return -a\n", "\n\ndef double(a):\n    return 2 * a\n"
    before = teammate_pushes(machine, {"calc.py": MENDED + theirs})
    model.plays(Write("calc.py", MENDED + ours), *report())
    machine.onward("continue", "t", "More.")
    resolved = MENDED + ours + (theirs if keeps_theirs else "")
    model.plays(Write("calc.py", resolved), *report(), *report())

    landed = machine.onward("land", "t", "--push")

    assert "origin/feature/t" in model.sent()
    if keeps_theirs:
        assert (landed.code, on_the_remote(machine, "show", "feature/t:calc.py")) == (0, resolved)
    else:
        assert (landed.code, [each["kind"] for each in landed["holds"]]) == (3, ["undoes_base"])
        assert on_the_remote(machine, "rev-parse", "feature/t") == before


def test_somebody_elses_branch_of_the_same_name_is_left_alone(machine):
    add_remote(machine)
    mended_task(machine)
    theirs = teammate_pushes(machine, {"theirs.txt": "1\n"}, "origin/main")

    refused = machine.onward("land", "t", "--push")

    assert "not this task's" in refused["error"]["message"]
    assert on_the_remote(machine, "rev-parse", "feature/t") == theirs
