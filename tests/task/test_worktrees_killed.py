"""`run --worktree` gets SIGKILL before it has stored its task, and is run again."""

from pathlib import Path

import pytest

from onward.worktrees.checkouts import branches, checkouts
from tests.rig import stand_in
from tests.rig.worktrees import as_if_git_was_killed_making

pytestmark = pytest.mark.slow

CREATING = "onward.worktrees.creating"


@pytest.fixture
def machine(bare_machine):
    stand_in.install(bare_machine, "finish()")
    bare_machine.write({".gitignore": ".env\n"})
    bare_machine.commit()
    return bare_machine


def orphan_of(machine, after=f"{CREATING}:add_worktree"):
    machine.killed(after, "run", "--worktree", "--task", "t", "Go")
    return checkouts(machine.project)[1].path


@pytest.mark.parametrize(
    "after", [f"{CREATING}:add_worktree", "onward.actions.task._start_run:give_port"]
)
def test_the_retry_gets_the_same_name_and_leaves_no_orphan(machine, after):
    orphan = orphan_of(machine, after)

    done = machine.run("--worktree")

    assert (done["state"], Path(done["folder"])) == ("done", orphan)
    assert branches(machine.project) == ["feature/t", "main"]


def test_a_worktree_that_git_had_half_made_is_made_anew(machine):
    as_if_git_was_killed_making(machine, orphan := orphan_of(machine))

    assert Path(machine.run("--worktree")["folder"]) == orphan


def test_a_branch_that_never_got_its_worktree_is_no_obstacle(machine):
    orphan = orphan_of(machine)
    machine.git("worktree", "remove", orphan)

    assert Path(machine.run("--worktree")["folder"]) == orphan


@pytest.mark.parametrize(
    "work", ["echo >> calc.py", "touch new", "touch .env", "git commit --allow-empty -m Mine"]
)
def test_an_orphan_in_which_somebody_has_worked_is_left_alone(machine, work):
    orphan = orphan_of(machine)
    assert machine.execute("sh", "-c", work, cwd=orphan).code == 0

    assert Path(machine.run("--worktree")["folder"]).name == "t-2"
    assert orphan in [each.path for each in checkouts(machine.project)]


def test_a_name_that_another_task_has_taken_since_is_left_alone(machine):
    machine.git("worktree", "remove", orphan := orphan_of(machine))
    machine.git("branch", "-D", "feature/t")
    other = machine.run("--worktree", "--max-steps", "1", task="t.")
    assert Path(other["folder"]) == orphan

    assert Path(machine.run("--worktree")["folder"]).name == "t-2"
