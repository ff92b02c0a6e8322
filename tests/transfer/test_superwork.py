"""Teammates who use superwork: its local state, and its bundles."""

import io
import json
import tarfile
from pathlib import Path

import pytest

from tests.rig.issues import TASK, board_state, listed, refusal, reviewed, started, state_comment
from tests.rig.machine import MENDED
from tests.rig.script import Say, Shell, report
from tests.rig.team import kinds, state_of

pytestmark = pytest.mark.stand_in_agents

KEY = "sk-ant-api03-" + "Zx9Qw7Er5Ty3Ui1Op" * 3
SPX = ("send", TASK, "--format", "spx", "--no-encrypt")
ID = "7dd46a53-fc4d-4434-bb91-ab1f653e4da4"


def bundle(file, members, **manifest):
    described = {"version": 1, "issue": 1, "from": "alice", "claude": [], "codex": []} | manifest
    with tarfile.open(file, "w:gz") as tar:
        for name, content in {
            "./": None,
            "./handoff.json": json.dumps(described).encode(),
            **members,
        }.items():
            header = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                header.size = len(content)
            else:
                header.type, header.linkname = (
                    (tarfile.SYMTYPE, content) if content else (tarfile.DIRTYPE, "")
                )
            tar.addfile(header, io.BytesIO(content) if header.size else None)
    return file


def superwork_s_work(machine):
    """As its board leaves it: a worktree of its own, with a session in it."""
    worktree = machine.home / "trees/sums"
    machine.git("worktree", "add", "-q", "-b", "feature/sums", worktree)
    machine.model.plays(Say("An early answer."))
    machine.execute("claude", "-p", "An early question.", cwd=worktree)
    machine.write({"calc.py": MENDED}, worktree)
    [session] = machine.onward("sessions").json
    return worktree, session


def resumes_with_its_history(machine, task):
    machine.model.plays(*report(task=task))
    assert machine.onward("continue", task, "Go on.", "--trust")["state"] == "done"
    return machine.model.sent()


@pytest.mark.real_agents
def test_send_adopts_what_superwork_has_of_an_issue(project):
    alice, bob = project.alice, project.join("bob")
    project.file_issue()
    assert refusal(alice.onward("send", "1", "--to", "bob"))[0] == "unknown_task"
    worktree, session = superwork_s_work(alice)
    local = {"implementSessionId": session["session"], "testSessionId": ID, "sessionId": "../x"}
    text = json.dumps({"forge:1": local | {"worktreePath": "~/trees/sums", "profilePath": "/p"}})
    alice.write({".git/superwork/local-issue-state.json": text})

    sent = alice.onward("send", "1", "--to", "bob")
    taken = bob.onward("take", "1")

    assert ID in kinds(sent, "left_behind")["missing_session"]
    assert (taken["branch"], state_of(bob, taken["folder"])) == (
        "feature/sums",
        state_of(alice, worktree),
    )
    assert "An early answer." in resumes_with_its_history(bob, TASK)
    assert (alice.onward("tidy").json[0]["tidied"], worktree.exists()) == (True, True)
    assert (alice.project / ".git/superwork/local-issue-state.json").read_text() == text


@pytest.mark.real_agents
def test_a_bundle_on_the_issue_is_taken_and_its_fields_are_cleared(project):
    alice, bob = project.alice, project.join("bob")
    worktree, session = superwork_s_work(alice)
    alice.execute("bash", "-c", "git commit -qam Sums; git push -q origin HEAD", cwd=worktree)
    sessions = [{"id": session["session"], "kind": "implement"}, {"id": ID, "kind": "test"}]
    members = {f"./claude/{session['session']}.jsonl": Path(session["transcript"]).read_bytes()}
    file = bundle(
        alice.root / "b.tgz",
        members,
        branch="feature/sums",
        claude=sessions,
        profiles={"profilePath": "/x"},
    )
    for number in (project.file_issue(assignees=["bob"]), project.file_issue(assignees=["bob"])):
        upload = {"attachment": (f"spx-handoff-issue-{number}.tgz", file.read_bytes())}
        attachment = project.api("POST", f"/issues/{number}/assets", files=upload)["id"]
        fields = {"handoffAttachmentId": str(attachment), "handoffFrom": "alice"}
        project.comment(
            number, json.dumps({"column": "in-progress", "color": "terminal.ansiRed", **fields})
        )
    project.comment(
        project.file_issue(assignees=["bob"]),
        state_comment(handoffBundleKey="spx-handoff/a.tar.xz"),
    )

    offers = {each["issue"]: each for each in bob.onward("inbox").json}
    assert (offers[1]["next"], offers[3]["next"], "object store" in offers[3]["reason"]) == (
        "onward take 1",
        None,
        True,
    )
    assert refusal(bob.onward("take", "3"))[0] == "offer_elsewhere"
    assert "another issue" in refusal(bob.onward("take", "2"))[1]
    assert refusal(alice.onward("take", "1"))[0] == "not_recipient"
    older = bob.onward("take", bundle(alice.root / "old.tgz", {}))
    assert ("not_acknowledged" in kinds(older), len(project.visible_state(1)[2])) == (True, 1)
    bob.onward("task", "close", older["task"])
    taken = bob.onward("take", "1")

    assert (board_state(project), project.visible_state(1)[2]) == (
        {"column": "in-progress", "color": "terminal.ansiRed"},
        [],
    )
    assert (
        Path(taken["folder"], "calc.py").read_text(),
        ID in kinds(taken)["missing_session"],
    ) == (MENDED, True)
    history = resumes_with_its_history(bob, "sums")
    assert ("An early answer." in history, str(worktree) in history) == (True, False)
    assert (listed(bob)[1]["task"], "taken_already" in kinds(bob.onward("take", file))) == (
        "sums",
        True,
    )


def test_a_bundle_is_written_redacted_from_a_pushed_branch(project):
    alice, bob = project.alice, project.join("bob")
    started(
        project, Shell(f"echo {KEY}; seq 50000"), flags=("--permissions", "shell", "--no-terminals")
    )
    assert refusal(alice.onward(*SPX[:-1], "--to", "bob"))[0] == "usage"
    assert refusal(alice.onward(*SPX, "--to", "bob"))[0] == "not_pushed"
    ids = {each["role"]: each["session"] for each in reviewed(alice)["sessions"]}
    before = board_state(project)

    written = alice.onward(*SPX, "--file", alice.root)

    with tarfile.open(written["file"]) as tar:
        members = {each.name: tar.extractfile(each).read() for each in tar}
    described = json.loads(members["./handoff.json"])
    assert (Path(written["file"]).name, "older_board" in kinds(written)) == (
        "spx-handoff-issue-1.tgz",
        True,
    )
    assert described["sessions"] == {
        "implementSessionId": ids["implement"],
        "reviewSessionId": ids["review"],
    }
    assert {
        f"./codex/{described['codex'][0]['relPath']}",
        f"./claude/{ids['implement']}.jsonl",
    } < members.keys()
    assert KEY.encode() not in b"".join(members.values())
    alice.onward("recall", TASK)
    alice.onward(*SPX, "--to", "bob")
    assert (
        alice.onward("recall", TASK).code,
        board_state(project),
        project.visible_state(1)[::2],
    ) == (
        0,
        before,
        (["alice"], []),
    )
    alice.onward(*SPX, "--to", "bob")
    assert (board_state(project)["handoffFrom"], project.visible_state(1)[0]) == ("alice", ["bob"])
    assert refusal(alice.onward("issue", "reset", "1"))[0] == "issue_offered"
    assert {each["role"] for each in bob.onward("take", "1")["sessions"]} == ids.keys()
    assert "[REDACTED API key" in resumes_with_its_history(bob, TASK)
    assert (board_state(project), alice.onward("tidy").json[0]["tidied"]) == (before, True)


@pytest.mark.parametrize(
    ("members", "manifest", "kind"),
    [
        ({"./claude/x": "/etc/hostname"}, {}, "bad_parcel"),
        ({"./../x": b"x"}, {}, "bad_parcel"),
        ({}, {"claude": [{"id": "../../x", "kind": "implement"}]}, "bad_parcel"),
        ({"./codex/a/b.sh": b"{}"}, {"codex": [{"id": ID, "relPath": "a/b.sh"}]}, "bad_parcel"),
        ({}, {"branch": "--upload-pack=x"}, "bad_parcel"),
        ({}, {"branch": "feature/not-pushed"}, "missing_base"),
        ({}, {"version": 2}, "parcel_newer"),
        ({"./claude/x": 300_000_000}, {}, "parcel_too_large"),
        ({"./claude/x": b"cut short" * 999}, {"cut": True}, "bad_parcel"),
    ],
)
def test_a_bundle_that_is_unfit_is_refused(team, members, manifest, kind):
    alice = team.alice
    members = {
        name: bytes(content) if isinstance(content, int) else content
        for name, content in members.items()
    }
    file = bundle(alice.root / "b.tgz", members, **manifest)
    file.write_bytes(file.read_bytes()[: -6 if "cut" in manifest else None])

    assert refusal(alice.onward("take", file))[0] == kind
    assert (alice.onward("status").json, list(alice.home.glob(".c*/**/*.jsonl"))) == ([], [])
