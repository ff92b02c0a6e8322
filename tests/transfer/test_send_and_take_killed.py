"""`send` and `take` get SIGKILL, and are run again."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from onward.worktrees.checkouts import checkouts
from tests.rig.machine import eventually
from tests.rig.team import hand_over, state_of, to
from tests.rig.worktrees import as_if_git_was_killed_making
from tests.transfer.test_send_and_take import messy_task, resumed

pytestmark = pytest.mark.slow

CARRIER, UNPACKER = "onward.carriers.git:GitCarrier", "onward.actions.transfer._unpack:Unpacker"
# Each is the function that ends a stage. A test kills `send` after one, and `take` after the other.
STAGES = [
    ("onward.actions.task.stop:stop_runs", f"{CARRIER}.download"),
    ("onward.worktrees.snapshots:take_snapshot", "onward.parcels.archive:unpack"),
    ("onward.actions.transfer._pack:Packer.manifest", f"{UNPACKER}.plan"),
    ("onward.parcels.archive:write_parcel", f"{CARRIER}.change"),
    (
        "onward.tasks.transitions.handovers:begin_sending",
        "onward.worktrees.creating:check_out_at",
    ),
    (f"{CARRIER}.upload", "onward.worktrees.snapshots:_remove"),
    (f"{CARRIER}.post", f"{UNPACKER}.apply_worktree"),
    (
        "onward.actions.transfer._delivery:Delivery.deliver",
        "onward.parcels.sessions_in:IncomingSession._whole",
    ),
    (None, f"{UNPACKER}.apply_sessions"),
    (None, f"{UNPACKER}.record"),
    (None, "onward.actions.transfer._install_parcel:ParcelInstaller._acknowledge"),
]


def assert_it_has_moved(sender, receiver, taken, before):
    assert taken.code == 0, taken.out
    assert state_of(receiver, taken["folder"]) == before
    assert len(receiver.git("worktree", "list").splitlines()) == 2
    assert [each["task_state"] for each in receiver.onward("status").json] == ["active"]
    assert len(list(receiver.home.glob(".claude/projects/*/*.jsonl"))) == 1
    offers = sender.onward("inbox", "--all").json
    assert [(each["state"], each["by"]) for each in offers] == [("taken", receiver.name)]


@pytest.mark.parametrize(("in_send", "in_take"), STAGES)
def test_killed_after_each_stage(alice, bob, in_send, in_take):
    worktree = messy_task(alice)
    before = state_of(alice, worktree)

    if in_send:
        alice.killed(in_send, "send", "t", *to(bob))
    assert alice.onward("send", "t", *to(bob)).code == 0
    bob.killed(in_take, "take", "t")

    assert_it_has_moved(alice, bob, bob.onward("take", "t"), before)
    assert state_of(alice, worktree) == before
    assert list(alice.state.glob("scratch/*/")) + list(bob.state.glob("scratch/*/")) == []
    resumed(bob)
    assert "Make the failing test pass." in bob.model.sent()


def test_killed_while_git_makes_the_worktree_which_breaks_every_fetch(alice, bob):
    before = state_of(alice, messy_task(alice))
    alice.onward("send", "t", *to(bob))
    bob.killed("onward.worktrees.creating:check_out_at", "take", "t")
    as_if_git_was_killed_making(bob, checkouts(bob.project)[1].path)

    assert_it_has_moved(alice, bob, bob.onward("take", "t"), before)


def test_killed_in_the_middle_of_the_upload(alice, bob, team):
    before = state_of(alice, messy_task(alice))
    hook, reached = team.remote / "hooks/pre-receive", team.remote / "reached"
    hook.write_text(f"#!/bin/sh\ntouch {reached}; exec tail -f /dev/null\n")
    hook.chmod(0o755)
    sending = alice.spawn("onward", "send", "t", *to(bob), start_new_session=True)
    eventually(reached.exists)
    os.killpg(sending.pid, signal.SIGKILL)
    hook.unlink()

    assert alice.onward("continue", "t")["error"]["kind"] == "task_sent"
    assert_it_has_moved(alice, bob, hand_over(alice, bob), before)


@pytest.mark.parametrize("command", ["send", "take"])
def test_killed_while_a_remote_in_a_folder_has_the_offer_locked(alice, bob, team, command):
    before = state_of(alice, messy_task(alice))
    send = ("send", "t", *to(bob))
    machine, arguments = (alice, send) if command == "send" else (bob, ("take", "t"))
    if command == "take":
        alice.onward(*send)
    hook, gate = team.remote / "hooks/reference-transaction", team.remote / "gate"
    os.mkfifo(gate)
    hook.write_text(f"#!/bin/sh\n! grep -q offers/ || [ $1 != prepared ] || cat {gate}\n")
    hook.chmod(0o755)

    killed = machine.spawn("onward", *arguments, start_new_session=True)
    with gate.open("w"):  # returns once the hook reads it, which is while the ref is locked
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        hook.unlink()

    eventually(lambda: not list(team.remote.glob("refs/**/*.lock")))
    if command == "send":
        assert alice.onward(*send).code == 0
    assert_it_has_moved(alice, bob, bob.onward("take", "t"), before)


def test_killed_while_writing_a_file_and_while_updating_in_place(alice, bob):
    worktree = messy_task(alice)
    alice.killed("onward.carriers.file:store", "send", "t", *to(bob), "--file", alice.root)
    parcel = alice.onward("send", "t", *to(bob), "--file", alice.root)["file"]
    folder = bob.onward("take", parcel)["folder"]
    bob.write({"staged": "Bob's"}, Path(folder))
    bob.onward("send", "t", *to(alice))
    alice.killed("onward.worktrees.snapshots:_remove", "take", "t")
    alice.write({"typed": "after the crash"}, worktree)

    assert_it_has_moved(bob, alice, alice.onward("take", "t"), state_of(bob, folder))
    assert "after the crash" in alice.git("log", "-p", "--glob=refs/onward/kept")


def killed_at(machine, seconds, *arguments, with_children):
    process = machine.spawn("onward", *arguments, start_new_session=True)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    if process.returncode is None:
        (os.killpg if with_children else os.kill)(process.pid, signal.SIGKILL)
    process.wait()


@pytest.mark.parametrize("seed", range(4))
def test_killed_at_five_random_moments_each(alice, bob, seed):
    """The task goes back and forth. A dry run first says how long there is to kill in."""
    chance, folder = random.Random(seed), messy_task(alice)
    sender, receiver, seconds = alice, bob, {}
    for turn in range(5):
        sender.write({f"turn-{turn}": chance.randbytes(2000), "staged": f"{turn}"}, Path(folder))
        before = state_of(sender, folder)
        for machine, command in ((sender, ("send", "t", *to(receiver))), (receiver, ("take", "t"))):
            if turn == 0:
                started = time.monotonic()
                machine.onward(*command, "--dry-run", cold=True)  # as the one that is killed starts
                seconds[command[0]] = time.monotonic() - started
            moment = chance.uniform(0.3, 1.4) * seconds[command[0]]
            killed_at(machine, moment, *command, with_children=chance.random() < 0.5)
            again = machine.onward(*command)
            assert again.code == 0, again.out
        assert state_of(sender, folder) == before
        assert_it_has_moved(sender, receiver, again, before)
        sender, receiver, folder = receiver, sender, again["folder"]
    resumed(sender)
    assert "Make the failing test pass." in sender.model.sent()
