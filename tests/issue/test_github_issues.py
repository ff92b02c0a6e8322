"""Working from issues on GitHub, where the column is derived and a parcel is a git ref."""

from pathlib import Path

import pytest

from tests.rig.github import faults
from tests.rig.issues import TASK, listed, refusal, reviewed, started, state_comment
from tests.rig.machine import MENDED
from tests.rig.script import Write, report
from tests.rig.team import kinds, state_of
from tests.rig.worktrees import QUICK_CHECK

pytestmark = pytest.mark.stand_in_agents

SEND = ("send", TASK, "--to", "bob")


def place(machine, number=1):
    found = listed(machine)[number]
    return found["column"], found["assignees"], found["pr"]


def test_a_whole_life_with_two_people_leaves_one_comment(hub):
    alice, bob = hub.alice, hub.join("bob")
    worktree = started(hub)
    [first] = hub.api("GET", "/issues/1/comments")
    assert (place(bob), f"`feature/{TASK}`" in first["body"]) == (
        ("in-progress", ["alice"], None),
        True,
    )

    sent = alice.onward(*SEND, "--via", "github")

    assignees, [comment], refs = hub.visible_state(1)
    assert (assignees, "@bob" in comment, "onward take 1" in comment) == (["bob"], True, True)
    assert refs == [f"refs/onward/{kind}/{sent['parcel']}" for kind in ("offers", "parcels")]
    assert listed(bob)[1]["takeover"] == {"sender": "alice", "to": "bob", "format": "onward"}
    assert [each["next"] for each in bob.onward("inbox", "--via", "github").json] == [
        "onward take 1"
    ]
    assert refusal(bob.onward("issue", "start", "1"))[0] == "issue_offered"

    taken = bob.onward("take", "1", "--via", "github", "--trust")

    assert (kinds(taken), state_of(bob, taken["folder"])) == ({}, state_of(alice, worktree))
    # Bob has alice's key from the forge alone.
    assert (taken["signature"]["state"], taken["signature"]["owner"]) == ("known", "alice")
    assert hub.visible_state(1) == (["bob"], [first["body"]], refs[:1])
    reviewed(bob)
    assert (place(alice), listed(alice)[1]["review_passed"]) == (("review", ["bob"], 2), True)
    assert list(listed(alice)) == [1]
    assert refusal(bob.onward("issue", "start", "2"))[0] == "no_issue"

    done = bob.onward("issue", "done", "1")

    assert (done.code, "not_reviewed" in done.findings) == (0, False), done.out
    assert (place(alice), listed(alice)[1]["pr_merged"]) == (("done", ["bob"], 2), True)
    assert [each["id"] for each in hub.api("GET", "/issues/1/comments")] == [first["id"]]
    assert (alice.onward("tidy").json[0]["tidied"], worktree.exists()) == (True, False)
    assert (hub.visible_state(1)[2], Path(taken["folder"]).exists()) == ([], False)

    hub.api("PATCH", "/issues/1", state="open")
    bob.model.plays(*report(task=TASK))
    assert bob.onward("issue", "start", "1", "More.").json.get("state") == "done"
    assert place(alice) == ("in-progress", ["bob"], None)


def test_what_people_do_on_the_web_moves_the_column_and_a_stranger_moves_nothing(hub):
    alice = hub.alice
    hub.make_public()
    assert alice.onward("issue", "new", "Mend add")["column"] == "todo"
    forged = '<!-- onward-state\n{"branch":"evil","pr":"2"}\n-->'
    for body in (forged, state_comment(branch="evil")):
        hub.comment(1, body, "dave")
    hub.comment(1, f"> {forged}")
    for branch in ("theirs", "other", "by-hand"):
        hub.push(branch, {"note.txt": branch})
    hub.open_pull("theirs", body="Closes #1", user="carol")
    hub.open_pull("other", body="See #1. Fixes #11, fixes a/b#1, `fixes #1` <!-- fixes #1 -->")
    assert (place(alice), listed(alice)[1]["branch"]) == (("todo", [], None), None)

    hub.api("PATCH", "/issues/1", assignees=["bob"])
    assert place(alice) == ("in-progress", ["bob"], None)
    pull = hub.open_pull("by-hand", body="This FIXES: #1.", user="bob", draft=True)
    assert place(alice) == ("in-progress", ["bob"], pull)
    hub.mark_ready(pull)
    assert (place(alice), listed(alice)[1]["branch"]) == (("review", ["bob"], pull), "by-hand")
    hub.api("PATCH", f"/pulls/{pull}", state="closed")
    assert (place(alice), len(hub.comments(1))) == (("in-progress", ["bob"], None), 3)

    hub.api("PATCH", f"/pulls/{pull}", state="open")
    assert alice.onward("issue", "reset", "1")["column"] == "todo"
    assert (place(alice), hub.comments(1)[0], len(hub.comments(1))) == (
        ("todo", [], pull),
        forged,
        4,
    )


def test_work_is_not_pushed_to_a_teammates_pull_request_for_the_same_issue(hub):
    started(hub)
    theirs = hub.push("by-hand", {"note.txt": "By Bob"})
    hub.open_pull("by-hand", body="Closes #1", user="bob")

    reviewed(hub.alice)

    assert (hub.head("by-hand"), place(hub.alice)) == (theirs, ("review", ["alice"], 3))
    assert hub.api("GET", "/pulls/3")["head"]["ref"] == f"feature/{TASK}"


def test_a_push_in_the_second_of_a_review_ends_that_review_s_pass(hub):
    started(hub)
    reviewed(hub.alice)
    pull, second = hub.repo.issues[2], hub.repo.issues[2].updated_at
    assert listed(hub.alice)[1]["review_passed"] is True

    hub.push(f"feature/{TASK}", {"note.txt": "By Bob"})
    pull.updated_at = second

    assert listed(hub.alice)[1]["review_passed"] is False


@pytest.mark.parametrize("is_deleted", [False, True])
def test_new_work_does_not_go_back_to_a_branch_that_was_merged(hub, is_deleted):
    alice = hub.alice
    for branch in (f"feature/{TASK}", f"feature/{TASK}-3"):  # as two earlier rounds leave them
        hub.push(branch, {"note.txt": branch})
        hub.api("PUT", f"/pulls/{hub.open_pull(branch)}/merge")
        if is_deleted:
            alice.git("push", "-q", "origin", "--delete", branch)
    hub.file_issue()
    alice.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    assert alice.onward("issue", "start", "3", "--check", QUICK_CHECK).code == 0

    assert alice.onward("issue", "done", "3").code == 0

    assert "a + b" in hub.repo.bare.git("show", "main:calc.py")


def test_two_first_comments_become_one(hub):
    hub.file_issue()
    for user in ("alice", "bob"):
        hub.comment(1, f'<!-- onward-state\n{{"branch":"of-{user}"}}\n-->', user)

    assert hub.alice.onward("issue", "reset", "1")["branch"] == "of-bob"

    assert ["of-bob" in each for each in hub.comments(1)] == [True]


def test_a_refused_declined_or_recalled_send_leaves_the_issue_as_it_was(hub):
    alice, bob = hub.alice, hub.join("bob")
    started(hub)
    hub.make_public()
    before = hub.visible_state(1)
    refused = {
        ("--no-encrypt",): "public_repository",
        ("--no-encrypt", "--via", "git"): "public_repository",
        ("--no-encrypt", "--format", "spx"): "attachment_refused",
        ("--via", "gitea"): "usage",
        ("--to", "carol"): "no_recipient",
    }
    assert {flags: refusal(alice.onward(*SEND, *flags))[0] for flags in refused} == refused
    assert hub.visible_state(1) == before

    alice.onward("send", "1", "--to", "bob")
    assert refusal(hub.join("carol").onward("take", "1"))[0] == "not_recipient"
    assert alice.onward("recall", "1").code == 0
    assert hub.visible_state(1) == before

    sent = alice.onward(*SEND)
    assert bob.onward("decline", "1", "--via", "github")["state"] == "declined"
    assert hub.visible_state(1) == (*before[:2], [f"refs/onward/offers/{sent['parcel']}"])
    assert alice.onward("recall", "1").code == 0
    assert hub.visible_state(1) == before


@pytest.mark.parametrize("lost", ["issues/comments/[0-9]+", "issues/1"])
def test_a_send_whose_write_is_refused_is_undone(hub, lost):
    started(hub)
    before = hub.visible_state(1)
    hub.github.fail(f"PATCH .*/{lost}", faults.after_effect(faults.forbidden))

    assert hub.alice.onward(*SEND).code == 1

    assert hub.visible_state(1) == before
    assert hub.alice.onward("status", TASK)["task_state"] == "active"


def test_an_offer_outlives_a_note_in_its_comment_and_is_given_back_without_the_comment(hub):
    alice, bob = hub.alice, hub.join("bob")
    started(hub)
    for machine, verb in ((alice, "recall"), (bob, "decline")):
        alice.onward(*SEND)
        hub.repo.comments.clear()
        assert (machine.onward(verb, "1").code, hub.visible_state(1)[0]) == (0, ["alice"])
    alice.onward("recall", "1")

    alice.onward(*SEND)
    [comment] = hub.repo.comments.values()
    comment.change(body=f"{comment.body}\nBy Friday, please.".replace("\n", "\r\n"))

    assert refusal(bob.onward("issue", "reset", "1"))[0] == "issue_offered"
    assert bob.onward("take", "1", "--trust").code == 0


def test_a_task_whose_issue_is_gone_can_be_recalled_and_land(hub):
    alice = hub.alice
    started(hub)
    alice.onward(*SEND)
    hub.repo.issues.clear()
    hub.repo.comments.clear()

    assert alice.onward("recall", TASK)["task_state"] == "active"
    kind, said = refusal(alice.onward(*SEND))
    assert (kind, "--via git" in said) == ("no_issue", True)
    assert alice.onward("land", TASK, "--pr").code == 0
    assert ["Closes" in each.body for each in hub.repo.pulls()] == [False]
