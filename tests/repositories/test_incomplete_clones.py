"""Shallow, partial and sparse clones work, or are named as the cause."""

import shutil
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED
from tests.rig.repositories import shell, succeeds
from tests.rig.team import hand_over, kinds
from tests.rig.worktrees import mended_task, tip

pytestmark = pytest.mark.stand_in_agents

CLONES = ["--depth=1", "--filter=blob:none", "--filter=tree:0", "--filter=blob:none --sparse"]
MISSING = ("rev-list", "--objects", "--missing=print", "origin/main")


@pytest.fixture(autouse=True)
def _history(alice, team):
    for text in ("one\n", "two\n"):
        alice.write({"docs/a.txt": text, "docs/b.txt": text, "docs/c.txt": text})
        alice.commit()
    alice.git("push", "-q")
    alice.git("config", "uploadpack.allowFilter", "true", cwd=team.remote)


@pytest.mark.slow
@pytest.mark.parametrize("clone", CLONES)
def test_a_task_goes_all_the_way(alice, team, clone):
    bob = team.join("bob", *clone.split())
    mended_task(bob, {"calc.py": MENDED, "docs/new.txt": "new\n"})
    shell(alice, "echo three > docs/a.txt; git commit -qam Three; git push -q")

    changed = [each["path"] for each in succeeds(bob, "diff", "t")["changes"]]
    shell(alice, "echo hers > docs/b.txt", hand_over(bob, alice, "--trust")["folder"])
    hand_over(alice, bob, "--trust")
    succeeds(bob, "check", "t")
    succeeds(bob, "land", "t", "--push", "--anyway")
    bob.git("pull", "-q")
    succeeds(bob, "land", "t", "--anyway")

    assert changed == ["calc.py", "docs/new.txt"]
    landed = bob.git("show", *(f"main:docs/{name}.txt" for name in ("a", "b", "c", "new")))
    assert landed.split() == ["three", "hers", "two", "new"]
    succeeds(bob, "undo", "t")
    assert (bob.project / "calc.py").read_text() == BROKEN
    succeeds(bob, "task", "close", "t", "--remove")
    bob.git("fsck")


@pytest.mark.parametrize(
    "index", ["--no-sparse-index", pytest.param("--sparse-index", marks=pytest.mark.slow)]
)
def test_work_outside_a_sparse_checkout_is_checked_and_lands(alice, index):
    alice.git("sparse-checkout", "set", "--cone", index, "src")
    files = {"calc.py": MENDED, "docs/a.txt": "edited\n", "docs/new.txt": "new\n"}
    worktree = mended_task(alice, files)
    assert "sparse checkout" in alice.onward("status", "t").findings["sparse"]
    assert not (worktree / "docs/b.txt").exists()
    shell(alice, "echo more > more.txt; git add .; git commit -qm More")

    succeeds(alice, "land", "t", "--check", "grep edited docs/a.txt && grep new docs/new.txt")

    landed = alice.git("show", *(f"main:docs/{name}.txt" for name in ("a", "b", "new")))
    assert landed.split() == ["edited", "two", "new"]


@pytest.mark.slow
def test_a_deletion_survives_the_way_to_a_sparse_checkout(alice, team):
    bob = team.join("bob", "--sparse", "--filter=blob:none")
    (mended_task(alice) / "docs/a.txt").unlink()

    hand_over(alice, bob, "--trust")
    assert f"?{tip(alice, 'main:docs/b.txt')}" in bob.git(*MISSING)
    succeeds(bob, "land", "t", "--anyway")

    assert bob.git("ls-tree", "--name-only", "main:docs").split() == ["b.txt", "c.txt"]


def test_a_shallow_clone_is_named_where_its_history_stops(alice, team):
    bob = team.join("bob", "--depth=1")
    mended_task(bob)
    shell(
        alice,
        "for n in 3 4; do git commit -qm $n --allow-empty; done; git push -q origin main main:dev",
    )
    shell(bob, "git fetch -q --depth=1; git reset -q --hard origin/main")

    other = bob.run("--worktree", "--base", "dev", task="other")["error"]
    full = bob.onward("send", "t", "--full", "--no-encrypt", "--file", bob.root, "--dry-run")
    error = bob.onward("land", "t")["error"]

    assert "shallow or single-branch" in other["message"]
    assert "shallow clone" in kinds(full)["shallow_clone"]
    assert "is a shallow clone" in error["message"]
    assert bob.onward("land", "t", "--push")["error"]["message"] == error["message"]
    bob.git(*error["remedies"][0]["command"][1:])
    succeeds(bob, "land", "t")
    assert tip(bob, "main^") == tip(alice)


@pytest.mark.slow
def test_a_partial_clone_is_named_when_its_remote_is_away(alice, team):
    shell(alice, "git push -q origin main~:refs/heads/old")
    bob = team.join("bob", "--filter=blob:none")
    shutil.move(team.remote, alice.root / "away")

    refused = bob.run("--worktree", "--base", "old")
    mended_task(bob)

    assert "this is a partial clone" in refused["error"]["message"]
    assert Path(succeeds(bob, "land", "t")["folder"], "calc.py").read_text() == MENDED
