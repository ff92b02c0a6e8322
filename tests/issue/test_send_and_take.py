"""Handing a task over through its issue, on a real Gitea."""

import itertools
import os
from pathlib import Path

import httpx2
import pexpect
import pytest
from msgspec.structs import replace

from onward.tasks.transitions.lifecycle import tie_to_issue
from tests.rig.issues import TASK, listed, refusal, started
from tests.rig.script import Shell
from tests.rig.team import kinds, state_of

pytestmark = pytest.mark.stand_in_agents

SEND = ("send", TASK, "--to", "bob")
# A sender whose parcel says that it is for issue 1, wherever it is attached.
MISLABELLING = """
from msgspec.structs import replace
from onward.actions.transfer import _pack
from onward.cli.main import main

_pack.replace = lambda link, **changes: replace(link, number=1, **changes)
main()
"""


def offers_on(machine):
    return machine.git("ls-remote", "origin", "refs/onward/*")


@pytest.mark.parametrize("takes_effect", [False, True], ids=["is lost", "loses its answer"])
def test_a_failure_at_any_request_of_send_leaves_all_as_it_was(project, takes_effect):
    alice = project.alice
    started(project)
    before, writes = project.visible_state(1), []
    for number in itertools.count():
        failed = project.proxy.fail_at(number, takes_effect=takes_effect)

        sent = alice.onward(*SEND)

        if not failed:
            break
        writes += [each for each in failed if not each.startswith("GET")]
        assert (sent.code, project.visible_state(1), offers_on(alice)) == (1, before, ""), failed
        assert alice.onward("status", TASK)["task_state"] == "active"
    assert (sent.code, len(writes), project.visible_state(1)[0]) == (0, 3, ["bob"])


def test_a_take_that_fails_at_any_request_can_be_retried(project):
    """One take, which gets a request further each time, as what it has done is not undone."""
    alice, bob, seen = project.alice, project.join("bob"), []
    worktree = started(project)
    alice.onward(*SEND)

    def meddle(request):
        """Each fails the first time, and one that writes also loses its answer the second."""
        asked.append(
            name := (request.command, request.path, sum(each[1] == request.path for each in asked))
        )
        seen.append(name)
        if seen.count(name) == 2 and request.command != "GET":
            request.forward()
        elif seen.count(name) > 1:
            return None
        return httpx2.Response(502)

    project.proxy.meddle, tries = meddle, 0
    while True:
        asked, tries = [], tries + 1
        taken = bob.onward("take", "1")
        if taken.code == 0 and "not_acknowledged" not in kinds(taken):
            break
        assert tries < 40, taken.out

    project.proxy.meddle = lambda _: None
    assert {command for command, *_ in seen} == {"GET", "PATCH", "DELETE"}
    assert state_of(bob, taken["folder"]) == state_of(alice, worktree)
    assert (project.visible_state(1)[::2], listed(bob)[1]["takeover"]) == ((["bob"], []), None)
    assert [each["task"] for each in bob.onward("status").json] == [TASK]


def test_a_send_that_cannot_be_undone_or_is_killed_is_finished_by_the_next(project):
    alice, proxy = project.alice, project.proxy
    started(project)
    before = project.visible_state(1)

    def goes_down(request):
        if request.command == "PATCH":
            request.forward()
            proxy.meddle = lambda _: httpx2.Response(503)
            return httpx2.Response(503)
        return None

    proxy.meddle = goes_down
    assert "Sending did not finish" in refusal(alice.onward(*SEND))[1]
    proxy.meddle = lambda _: None
    assert (alice.onward("recall", "1").code, project.visible_state(1)) == (0, before)
    alice.killed("onward.forges.gitea:Gitea.assign", *SEND)

    for _ in range(2):
        assert alice.onward(*SEND).code == 0

    assert [len(each) for each in project.visible_state(1)] == [1, len(before[1]) + 1, 1]
    assert (alice.onward("recall", TASK).code, project.visible_state(1), offers_on(alice)) == (
        0,
        before,
        "",
    )


def test_only_bob_can_take_or_decline_it_and_it_can_come_back(project):
    project.api("PUT", "/collaborators/carol", permission="write")
    alice, bob, carol = project.alice, project.join("bob"), project.join("carol")
    worktree = started(project)
    with pexpect.spawn(
        "onward", ["send", "1"], env=alice.env, cwd=alice.project, timeout=60
    ) as person:
        person.expect(r"1  bob\s+2  carol\s+Send it to")
        person.sendline("1")
        person.expect("onward take 1")
        person.expect(pexpect.EOF)

    assert carol.onward("inbox").json == []
    for verb in ("take", "decline"):
        assert (
            refusal(
                carol.onward(
                    verb, "1", *("--identity", bob.home / ".ssh/id_ed25519") * (verb == "take")
                )
            )[0]
            == "not_recipient"
        )
    assert refusal(bob.onward("issue", "start", "1"))[0] == "issue_offered"
    bob.onward("decline", "1")
    assert project.visible_state(1)[::2] == (["alice"], [])
    alice.onward(*SEND)
    bob.write({"bobs": "x"}, Path(bob.onward("take", "#1")["folder"]))
    assert refusal(alice.onward("recall", TASK))[0] == "already_taken"
    assert bob.onward("send", "1", "--to", "alice").code == 0
    assert alice.onward("take", "1")["folder"] == str(worktree)
    assert ((worktree / "bobs").exists(), project.visible_state(1)[::2]) == (True, (["alice"], []))


def test_each_refusal_of_a_send_says_what_to_do(project):
    alice, proxy = project.alice, project.proxy
    alice.write({"token": f"x {alice.env['GITEA_TOKEN']} y"}, alice.home)
    worktree = started(
        project, Shell("cat ~/token"), flags=("--permissions", "shell", "--no-terminals")
    )
    before = project.visible_state(1)

    def refused(*flags, to="bob", **env):
        found = refusal(alice.onward("send", TASK, *(("--to", to) if to else ()), *flags, env=env))
        assert (project.visible_state(1), alice.onward("status", TASK)["task_state"]) == (
            before,
            "active",
        )
        return " ".join(found)

    name_one = "It can go to bob.\nName its receiver: run it again with --to LOGIN"
    assert f"no_recipient Who is it for? {name_one}" in refused(to=None)
    assert "carol cannot be given issues" in refused(to="carol")
    project.api("PUT", "/collaborators/carol", permission="write")
    assert "/user/settings/keys" in refused(to="carol")
    narrow = project.gitea.token("alice", "read:user,read:issue,write:repository")
    assert "missing_scope The token lacks the scope write:issue" in refused(GITEA_TOKEN=narrow)
    rules = {"enabled": True, "allowed_types": ".png,.txt", "max_size": 9}
    proxy.meddle = lambda asked: (
        httpx2.Response(200, json=rules) if "settings" in asked.path else None
    )
    assert "does not take .zip files" in refused()
    proxy.meddle = lambda asked: httpx2.Response(413) if asked.command == "POST" else None
    assert "exceeds the limit at" in refused()
    proxy.meddle = lambda _: None
    (worktree / "large").write_bytes(os.urandom(2_200_000))
    assert "limit of 2 MiB" in refused()
    (worktree / "large").unlink()
    [redacted] = alice.onward(*SEND, "--dry-run")["redacted"]
    assert "Gitea token" in redacted["placeholder"]
    project.api("PATCH", private=False)
    for flags in ((), ("--via", "git")):
        assert "public_repository" in refused("--no-encrypt", *flags)
    assert "public_repository" in refused("--no-encrypt", "--via", "git", GITEA_TOKEN="")
    project.api("PATCH", "/issues/1", state="closed")
    assert "issue_done" in refused()


def test_each_refusal_of_a_take_changes_nothing(project):
    alice, bob, proxy = project.alice, project.join("bob"), project.proxy
    started(project)
    project.file_issue("Other")
    alice.onward(*SEND)
    [record] = project.api("GET", "/issues/1/comments")[-1:]
    size = project.api("GET", "/issues/1/assets")[0]["size"]

    def refused(reply=None):
        proxy.meddle = lambda asked: reply if "/attachments/" in asked.path else None
        found = " ".join(refusal(bob.onward("take", "1")))
        assert bob.onward("status").json == []
        return found

    assert "login_page" in refused(httpx2.Response(200, html="<form>Sign in</form>"))
    assert "login_page" in refused(httpx2.Response(303, headers={"Location": "/user/login"}))
    assert "not the file that its sender recorded" in refused(
        httpx2.Response(200, content=bytes(size))
    )
    project.api("DELETE", f"/issues/comments/{record['id']}")
    project.comment(1, record["body"], "carol")
    assert "Ask alice to send it again" in refused()
    alice.onward("recall", TASK)
    with alice.registry() as registry:
        task = registry.task(TASK)
        tie_to_issue(registry, task, replace(task.issue, number=2))
    assert alice.execute("python", "-c", MISLABELLING, *SEND).code == 0
    assert "the parcel of another issue" in " ".join(refusal(bob.onward("take", "2")))


def test_a_recall_while_the_forge_is_down_is_finished_when_it_is_back(project):
    alice = project.alice
    started(project)
    before = project.visible_state(1)
    alice.onward(*SEND)
    project.proxy.meddle = lambda _: httpx2.Response(503)
    assert alice.onward("recall", TASK, "--force")["task_state"] == "active"
    project.proxy.meddle = lambda _: None

    assert listed(alice)[1]["takeover"] is None

    assert (project.visible_state(1), offers_on(alice)) == (before, "")


def test_the_keys_of_a_collaborator_need_no_confirmation_by_git_either(project):
    started(project)
    project.api("DELETE", "/collaborators/bob")
    assert refusal(project.alice.onward(*SEND, "--via", "git"))[0] == "unconfirmed_keys"

    project.api("PUT", "/collaborators/bob", permission="write")

    assert project.alice.onward(*SEND, "--via", "git").code == 0
