"""With the real git-crypt: worktrees have the plain text, and no commit, ref or parcel has."""

import subprocess
from pathlib import Path

import pytest

from tests.rig.machine import MENDED
from tests.rig.parcels import Forgery
from tests.rig.repositories import move_project, shell, succeeds
from tests.rig.worktrees import finished_task, mended_task

pytestmark = [pytest.mark.stand_in_agents, pytest.mark.slow]

OLD, NEW = "the MARKER is under the mat\n", "colour: blue\nthe MARKER is in the shed\n"
WORK = {"calc.py": MENDED, "vault/old.txt": OLD + NEW, "vault/new.txt": NEW}


@pytest.fixture(autouse=True)
def _encrypted(machine, git_crypt):
    (machine.bin / "git-crypt").symlink_to(git_crypt)
    shell(machine, "git-crypt init; git-crypt export-key ../key")
    machine.write({".gitattributes": "vault/** filter=git-crypt diff=git-crypt\n"})
    machine.write({"vault/old.txt": OLD})
    machine.commit()


def has_plain_text(machine):
    """Return whether any object of the repository has it, whether or not a ref leads there."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return b"MARKER" in subprocess.check_output(command, cwd=machine.project, env=machine.env)


def test_work_on_encrypted_files_is_kept_restored_and_landed(machine):
    worktree = finished_task(machine, WORK, check="grep -q mat vault/old.txt")

    succeeds(machine, "task", "close", "t", "--remove")
    succeeds(machine, "task", "reopen", "t")
    finished_task(machine, {}, check=None)
    assert (worktree / "vault/new.txt").read_text() == NEW
    move_project(machine, "shop")
    succeeds(machine, "land", "t")

    assert (machine.project / "vault/old.txt").read_text() == OLD + NEW
    succeeds(machine, "undo", "t")
    assert (machine.project / "vault/old.txt").read_text() == OLD
    assert not has_plain_text(machine)


@pytest.mark.parametrize("is_unlocked", [True, False])
def test_a_parcel_has_no_plain_text_and_opens_with_the_key(alice, bob, git_crypt, is_unlocked):
    (bob.bin / "git-crypt").symlink_to(git_crypt)
    unlock = f"git-crypt unlock {alice.root}/key"
    shell(bob, unlock if is_unlocked else "true")
    mended_task(alice, WORK)

    file = succeeds(alice, "send", "t", "--no-encrypt", "--file", alice.root)["file"]
    folder = Path(succeeds(bob, "take", file, "--trust")["folder"])

    assert b"MARKER" not in Forgery(file).everything
    assert (b"MARKER" in (folder / "vault/new.txt").read_bytes()) == is_unlocked
    shell(bob, "true" if is_unlocked else unlock)
    succeeds(bob, "land", "t", "--anyway")
    assert (bob.project / "vault/old.txt").read_text() == OLD + NEW
    assert (bob.project / "vault/new.txt").read_text() == NEW
    assert not has_plain_text(bob)


def test_a_repository_that_was_locked_meanwhile_commits_nothing(machine):
    mended_task(machine, WORK)
    shell(machine, "git-crypt lock")

    send = ("send", "t", "--no-encrypt", "--file", machine.root)
    for command in (("land", "t"), send, ("task", "close", "t", "--remove")):
        assert "git-crypt is locked" in machine.onward(*command)["error"]["message"]

    shell(machine, "git-crypt unlock ../key")
    succeeds(machine, "land", "t")
    assert (machine.project / "vault/new.txt").read_text() == NEW
    assert not has_plain_text(machine)


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ("rm .gitattributes; echo more >> vault/old.txt", "vault/old.txt"),
        ("mv vault/old.txt open.txt", "open.txt"),
    ],
)
def test_a_file_that_has_lost_its_encryption_does_not_leave(machine, change, path):
    shell(machine, change, mended_task(machine))

    checked = machine.onward("check", "t")
    sent = machine.onward("send", "t", "--no-encrypt", "--file", machine.root)
    removed = machine.onward("task", "close", "t", "--remove")

    [hold] = checked["holds"]
    assert (hold["kind"], hold["message"].split()[0]) == ("secret", path)
    assert (sent["error"]["kind"], path in sent["error"]["message"]) == ("secret_in_source", True)
    assert f"store {path} in plain text" in removed["error"]["message"]
    assert not has_plain_text(machine)
