"""What `send` asks or refuses before it acts, and offers that must not stay open."""

import pexpect
import pytest

from tests.rig.machine import MENDED
from tests.rig.published_keys import publishing
from tests.rig.script import Hold, Write
from tests.rig.team import kinds, to
from tests.rig.worktrees import mended_task
from tests.transfer.test_secrets_and_encryption import IN_SOURCE

pytestmark = pytest.mark.stand_in_agents

SEND = ("send", "t", "--to", "bob")
QUESTION = "the person you mean\\?"


def send_on_a_terminal(sender, answer, **env):
    """Return the exit code of `send`, and whether it asked."""
    with pexpect.spawn(
        "onward", list(SEND), env=sender.env | env, cwd=sender.project, timeout=60
    ) as person:
        if asked := person.expect([pexpect.EOF, QUESTION]):
            person.sendline(answer)
            person.expect(pexpect.EOF)
    return person.exitstatus, bool(asked)


def refs(team):
    listed = team.alice.git("ls-remote", "origin", "refs/onward/*")
    return [row.split("/")[2] for row in listed.splitlines()]


def recall_offline(team):
    away = team.remote.rename(team.remote.with_name("away"))
    recalled = team.alice.onward("recall", "t", "--force")
    assert team.alice.onward("inbox")["error"]["kind"] == "carrier_failed"
    away.rename(team.remote)
    assert recalled["task_state"] == "active"
    assert "will be withdrawn" in kinds(recalled, "findings")["still_out"]


def test_a_host_s_keys_are_confirmed_by_a_person_until_they_change(alice, bob, team):
    mended_task(alice)
    with publishing(alice, keys := [bob.key]):
        preview, refused = alice.onward(*SEND, "--dry-run"), alice.onward(*SEND)
        assert (refused.code, refused["error"]["kind"]) == (3, "unconfirmed_keys")
        assert preview["recipients"][0] in refused["error"]["message"]
        assert "unconfirmed_keys" in kinds(preview)
        assert send_on_a_terminal(alice, "y", CODEX_THREAD_ID="an-agents") == (3, False)
        assert (send_on_a_terminal(alice, "n"), refs(team)) == ((3, True), [])

        assert send_on_a_terminal(alice, "y") == (0, True)

        alice.onward("recall", "t")
        assert alice.onward(*SEND).code == 0
        alice.onward("recall", "t")
        keys.append(alice.key)
        assert "have changed" in alice.onward(*SEND)["error"]["message"]
        assert refs(team) == []


@pytest.mark.parametrize(
    "command",
    [
        ("inbox",),
        ("recall", "t"),
        pytest.param(("tidy",), marks=pytest.mark.slow),
        pytest.param(("land", "t", "--push"), marks=pytest.mark.slow),
    ],
    ids=lambda command: command[0],
)
def test_an_offer_recalled_offline_is_withdrawn_by_the_next_command(alice, bob, team, command):
    mended_task(alice)
    alice.onward("send", "t", *to(bob))
    recall_offline(team)

    done = alice.onward(*command)

    assert (done.code, "is withdrawn" in done.err, refs(team)) == (0, True, [])
    assert bob.onward("take", "t")["error"]["kind"] == "no_offer"
    assert "still_out" not in kinds(alice.onward("status", "t"), "findings")


def test_the_sender_is_told_if_it_was_taken_before_the_withdrawal(alice, bob, team):
    mended_task(alice)
    alice.onward("send", "t", *to(bob))
    recall_offline(team)
    assert bob.onward("take", "t").code == 0

    assert "bob took t before" in alice.text("inbox").err
    assert "You both have" in kinds(alice.onward("status", "t"), "findings")["still_out"]


@pytest.mark.slow
def test_a_killed_recall_or_withdrawal_is_finished_by_the_next(alice, bob, team):
    mended_task(alice)
    alice.onward("send", "t", *to(bob))
    away = team.remote.rename(team.remote.with_name("away"))
    saved = "onward.actions.transfer._forced_recalls:ForcedRecall.save"
    alice.killed(saved, "recall", "t", "--force")
    away.rename(team.remote)
    alice.onward("inbox")
    assert (alice.onward("status", "t")["task_state"], len(refs(team))) == ("sent", 2)
    recall_offline(team)
    alice.killed("onward.carriers.git:GitCarrier._swap", "inbox")

    assert alice.onward("send", "t", *to(bob)).code == 0

    assert refs(team) == ["offers", "parcels"]


@pytest.mark.parametrize("finisher", [None, "bob", "alice"])
def test_a_declined_offer_loses_its_parcel_and_cannot_be_taken(alice, bob, team, finisher):
    """A killed `decline` leaves the remote as the first release did."""
    mended_task(alice)
    alice.onward("send", "t", *to(bob))
    if finisher:
        bob.killed("onward.carriers.git:GitCarrier._swap", "decline", "t")
        assert "declined by bob" in bob.onward("take", "t")["error"]["message"]

    done = alice.onward("inbox") if finisher == "alice" else bob.onward("decline", "t")

    assert (done.code, refs(team)) == (0, ["offers"])
    assert "declined by bob" in bob.onward("take", "t")["error"]["message"]
    assert [each["state"] for each in alice.onward("inbox").json] == ["declined"]


def test_a_refusal_leaves_a_live_run_going(alice, bob, team):
    leak = Write("config.py", f"KEY = '{IN_SOURCE}'\n")
    alice.model.plays(Write("calc.py", MENDED), leak, hold := Hold())
    alice.run("--worktree", "--detach")
    hold.wait()
    hook, allowed = team.remote / "hooks/pre-receive", ("--allow-secret", "config.py")
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)

    for flags, kind in (((), "secret_in_source"), (allowed, "carrier_failed")):
        assert alice.onward("send", "t", *to(bob), *flags)["error"]["kind"] == kind
        assert alice.onward("status", "t")["state"] == "working"

    hook.unlink()
    sent = alice.onward("send", "t", *to(bob), *allowed)
    assert (sent.code, refs(team)) == (0, ["offers", "parcels"]), sent.out
    assert alice.onward("status", "t")["state"] == "stopped"
