"""Bare clones, moved repositories, relative remotes, and files that are named like revisions."""

import shutil
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED
from tests.rig.repositories import add_submodule, move_project, shell, succeeds
from tests.rig.worktrees import add_remote, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

SEND = ("send", "t", "--no-encrypt", "--file")


@pytest.mark.parametrize(
    "bare", ["shop/.bare", "shop/.git", pytest.param("shop.git", marks=pytest.mark.slow)]
)
def test_a_bare_clone_is_named_after_its_project(machine, bare):
    clone = f"git clone -q --bare app {bare}; git -C {bare} worktree add -q $PWD/shop/main main"
    shell(machine, clone, machine.root)
    machine.project = machine.root / "shop/main"

    worktree = mended_task(machine)

    assert worktree == machine.home / "Sources/worktree/shop/t"
    assert succeeds(machine, "land", "t")["repository"] == "shop"
    assert (machine.project / "calc.py").read_text() == MENDED


def test_files_may_be_named_like_revisions(machine):
    names = ("HEAD", "main", "ORIG_HEAD", "MERGE_HEAD", "feature/t", "refs/heads/feature/t")
    machine.write(dict.fromkeys((*names, "refs/stash", tip(machine)), "text\n"))
    machine.commit()
    add_remote(machine)
    mended_task(machine)
    shell(machine, "echo more >> main; git commit -qam More; git push -q")

    assert [each["path"] for each in succeeds(machine, "diff", "t")["changes"]] == ["calc.py"]
    succeeds(machine, "land", "t", "--push")
    succeeds(machine, "land", "t")
    assert (machine.project / "calc.py").read_text() == MENDED
    succeeds(machine, "undo", "t")
    assert (machine.project / "calc.py").read_text() == BROKEN


@pytest.mark.parametrize(
    "address", ["../remote.git", pytest.param("mirrors/remote", marks=pytest.mark.slow)]
)
def test_a_remote_may_be_a_relative_path(machine, address):
    remote = add_remote(machine)
    machine.write({".git/info/exclude": "mirrors"})
    (machine.project / "mirrors").symlink_to(machine.root)
    machine.git("remote", "set-url", "origin", address)
    mended_task(machine)

    succeeds(machine, "land", "t", "--push")
    sent = succeeds(machine, "send", "t", "--no-encrypt")

    assert machine.git("show", "feature/t:calc.py", cwd=remote) == MENDED
    assert sent["parcel"] in machine.git("for-each-ref", "refs/onward", cwd=remote)
    assert machine.git("config", "remote.origin.url").strip() == address


def test_land_follows_a_moved_repository_with_its_submodule(machine):
    add_submodule(machine)
    worktree = mended_task(machine)
    move_project(machine, "shop")

    succeeds(machine, "land", "t")

    assert ((machine.project / "calc.py").read_text(), worktree.exists()) == (MENDED, False)
    move_project(machine, "store")
    succeeds(machine, "undo", "t")
    assert (machine.project / "calc.py").read_text() == BROKEN


def test_from_elsewhere_the_one_command_that_repairs_it_is_named(machine):
    worktree = mended_task(machine)
    move_project(machine, "shop")
    machine.git("clone", "-q", machine.project, machine.root / "other")

    refused = machine.onward("land", "t", cwd=machine.root / "other")

    [remedy] = refused["error"]["remedies"]
    assert remedy["command"] == ["git", "-C", "NEW_PLACE", "worktree", "repair", str(worktree)]
    machine.git("-C", machine.project, *remedy["command"][3:])
    succeeds(machine, "land", "t", cwd=machine.home)
    assert (machine.project / "calc.py").read_text() == MENDED


@pytest.mark.slow
def test_a_worktree_inside_the_repository_moves_with_it(machine):
    machine.configure('worktree_template = "$project_root/.worktrees/$feature_name"')
    mended_task(machine)
    move_project(machine, "shop")

    assert [each["path"] for each in succeeds(machine, "diff", "t")["changes"]] == ["calc.py"]
    assert Path(succeeds(machine, "check", "t")["folder"]) == machine.project / ".worktrees/t"
    succeeds(machine, "land", "t")
    assert (machine.project / "calc.py").read_text() == MENDED


@pytest.mark.slow
def test_a_copy_of_the_repository_does_not_take_the_task_over(machine):
    mended_task(machine)
    copy = shutil.copytree(machine.project, machine.root / "copy")

    succeeds(machine, "land", "t", cwd=copy)

    assert [(each / "calc.py").read_text() for each in (machine.project, copy)] == [MENDED, BROKEN]
