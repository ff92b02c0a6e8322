"""A git operation that has stopped half way is named, in either format of refs."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.repositories import shell, succeeds
from tests.rig.worktrees import mended_task, tip

pytestmark = pytest.mark.stand_in_agents

SIDE = (
    "git switch -qc side; echo 1 > calc.py; git commit -qam One; echo 2 > calc.py; "
    "git commit -qam Two; git switch -q main"
)
# What the refusal says, how the operation is begun, and how it is ended.
OPERATIONS = [
    ("A cherry-pick is", "git cherry-pick side", "git cherry-pick --abort"),
    ("A revert is", "git revert side", "git revert --abort"),
    ("A rebase is", "git rebase side", "git rebase --abort"),
    ("A `git am` is", "git format-patch -1 --stdout side | git am", "git am --abort"),
    ("A bisect is", "git bisect start; git checkout -q side~", "git bisect reset"),
    ("conflicts in", "git cherry-pick -n side", "git reset --hard"),
    (
        "A cherry-pick is",
        "git cherry-pick side~ side; git commit -qam Mine",
        "git cherry-pick --quit; git reset --hard HEAD~",
    ),
]


def refuses_each(machine, operations):
    shell(machine, SIDE)
    worktree = mended_task(machine)
    machine.git("commit", "-qam", "Mend", cwd=worktree)
    base = tip(machine)
    for said, begin, end in operations:
        machine.execute("bash", "-c", begin, cwd=worktree)
        for command in (("land", "t"), ("send", "t", "--no-encrypt", "--file", machine.root)):
            error = machine.onward(*command)["error"]
            assert (error["kind"], said in error["message"]) == ("operation_in_progress", True)
        shell(machine, end, worktree)
    machine.execute("git", "cherry-pick", "side")
    assert f"A cherry-pick is in progress in {machine.project}" in machine.onward("land", "t").out
    machine.git("cherry-pick", "--abort")
    assert tip(machine) == base
    succeeds(machine, "land", "t")
    assert (machine.project / "calc.py").read_text() == MENDED


def test_an_operation_in_progress_is_named(machine):
    refuses_each(machine, OPERATIONS[-2:])


@pytest.mark.slow
@pytest.mark.usefixtures("reftable")
def test_it_is_named_in_a_reftable_repository_too(machine):
    machine.git("branch", "REVERT_HEAD")
    refuses_each(machine, OPERATIONS)
    succeeds(machine, "undo", "t")
    succeeds(machine, "send", "t", "--no-encrypt", "--file", machine.root)
