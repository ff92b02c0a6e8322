"""Working from a real Gitea's issues."""

import json
from pathlib import Path

import httpx2
import pytest

from tests.rig.issues import TASK, board_state, listed, refusal, reviewed, started, state_comment
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Say, Shell, Write, report
from tests.rig.worktrees import tip

pytestmark = pytest.mark.stand_in_agents

OTHER_WAY = "def add(a, b):\n    return sum((a, b))\n"


def push_to_main(machine, files):
    machine.write(files)
    machine.commit()
    machine.git("push", "-q")


def test_alice_starts_and_bob_takes_it_through_a_conflict_to_the_merge(project):
    alice, bob = project.alice, project.join("bob")
    worktree = started(
        project, Shell("echo an-early-output; env"), flags=("--permissions", "shell")
    )
    session = alice.onward("status", TASK)["session"]
    assert board_state(project) == {
        "column": "in-progress",
        "implementStatus": "running",
        "branch": f"feature/{TASK}",
    }
    assert (
        "It subtracts." in alice.model.sent(),
        alice.env["GITEA_TOKEN"] in alice.model.sent(),
    ) == (True, False)

    sent = alice.onward("send", TASK, "--to", "BOB")

    assignees, comments, attachments = project.visible_state(1)
    assert (assignees, attachments, "onward take 1" in comments[-1]) == (
        ["bob"],
        [f"onward-{sent['parcel']}.zip"],
        True,
    )
    assert listed(bob)[1]["takeover"] == {"sender": "alice", "to": "bob", "format": "onward"}
    assert [each["next"] for each in bob.onward("inbox").json] == ["onward take 1"]

    taken = bob.onward("take", "1", "--trust")

    assert (project.visible_state(1)[2], listed(bob)[1]["takeover"], taken["warnings"]) == (
        [],
        None,
        [],
    )
    bob.model.plays(Write("notes.txt", "By Bob\n"), *report(task=TASK))
    assert bob.onward("continue", TASK, "Go on.")["session"] == session
    assert "an-early-output" in bob.model.sent()
    assert reviewed(bob)["review"]["agent"] == "codex"
    assert (board_state(project)["pr"], listed(bob)[1]["review_passed"]) == ("2", True)
    body = project.api("GET", "/pulls/2")["body"]
    assert (body.startswith("Closes #1"), "Verdict: verified" in body) == (True, True)
    assert project.comments(2)[0].startswith("<!-- spx:review=1 -->")
    push_to_main(alice, {"calc.py": OTHER_WAY})
    bob.model.plays(Write("calc.py", OTHER_WAY + "# Both.\n"), *report(task=TASK))

    done = bob.onward("issue", "done", "1")

    assert (done.code, done["task_state"], "in conflict" in bob.model.sent()) == (0, "closed", True)
    assert (project.api("GET", "/pulls/2")["merged"], "not_reviewed" in done.findings) == (
        True,
        False,
    )
    assert (bob.project / "calc.py").read_text() == OTHER_WAY + "# Both.\n"
    assert (Path(taken["folder"]).exists(), bob.git("branch", "--list", "feature/*")) == (False, "")
    assert (project.api("GET", "/issues/1")["state"], board_state(project)["prMerged"]) == (
        "closed",
        True,
    )
    assert [listed(alice)[1][key] for key in ("column", "pr_merged")] == ["done", True]
    assert bob.onward("issue", "done", "1").code == 0
    assert (alice.onward("tidy").json[0]["tidied"], worktree.exists()) == (True, False)
    for machine in (alice, bob):
        stored = (path.read_bytes() for path in machine.state.rglob("*") if path.is_file())
        assert not any(machine.env["GITEA_TOKEN"].encode() in data for data in stored)


def test_state_is_read_in_every_spelling_from_writers_alone_and_reading_writes_nothing(project):
    forged = state_comment(column="done", branch="evil")
    comments = [
        [state_comment(column="review", pr="", planFile="docs/a/plan.md")],
        ['<!--spx-state-->\r\n{"column": "in-progress"}'],
        [' {"column": "review", "sessionId": "x"}', '{"unrelated": 1}', "{broken"],
        [f"Look:\n```\n{forged}\n```", state_comment(column=["odd"], pr={"a": 1})],
        [],
    ]
    for bodies in comments:
        number = project.file_issue()
        for body in bodies:
            project.comment(number, body)
        project.comment(number, forged, "carol")
    project.api("PATCH", "/issues/5", state="closed")

    found = listed(project.alice)

    columns = [found[number]["column"] for number in range(1, 6)]
    assert columns == ["review", "in-progress", "review", "todo", "done"]
    assert (found[1]["pr"], found[1]["plan"], found[4]["branch"]) == (None, "docs/a/plan.md", None)
    assert {each.command for each in project.proxy.requests} == {"GET"}


def test_writing_keeps_what_it_does_not_know_and_drops_what_is_local(project):
    project.file_issue()
    old = {
        "column": "review",
        "future": ["<a> & -->"],
        "pr": "",
        "worktreePath": "/x",
        "reviewPassed": True,
    }
    project.comment(1, json.dumps(old))

    for _ in range(2):
        project.alice.onward("issue", "reset", "1")

    hidden = r'{"column":"todo","future":["\u003ca\u003e \u0026 --\u003e"]}'
    assert project.comments(1)[1:] == [f"<!-- spx-state\n{hidden}\n-->"]


def test_a_refresh_asks_little_and_misses_nothing(project):
    alice, requests = project.alice, project.proxy.requests
    comment = project.comment(project.file_issue(), state_comment(column="review"))
    listed(alice)

    # Before the burst: a refresh asks again for the last seconds, which could then fill two pages.
    requests.clear()
    assert (listed(alice)[1]["column"], len(requests)) == ("review", 3)

    for number in range(50):
        project.file_issue(f"Issue {number}", user="bob")
    assert (len(listed(alice, "--refresh")), list(listed(alice, "--mine"))) == (51, [1])
    project.api("PATCH", f"/issues/comments/{comment}", body=state_comment(column="in-progress"))
    assert listed(alice)[1]["column"] == "in-progress"
    project.api("DELETE", f"/issues/comments/{comment}")
    assert listed(alice)[1]["column"] == "todo"
    project.api("DELETE", "/issues/7")
    project.file_issue("\x1b[2JNew")
    assert listed(alice).keys() == set(range(1, 53)) - {7}
    assert "\\x1b[2JNew" in alice.text("issue", "list").out


def test_set_up_is_found_and_the_token_goes_nowhere_else(project):
    alice, proxy, token = project.alice, project.proxy, project.alice.env.pop("GITEA_TOKEN")
    project.file_issue()
    tea = f"logins:\n- url: {proxy.url}/\n  token: {token}\n  ssh_host: ssh.example.invalid\n"
    over_ssh, over_http = (
        f"git@ssh.example.invalid:{project.name}.git",
        f"{proxy.url}/{project.name}",
    )

    def outcome(remote, settings="", login="", **env):
        alice.git("remote", "set-url", "origin", remote)
        alice.configure(settings)
        alice.write({".config/tea/config.yml": login}, alice.home)
        found = alice.onward("issue", "list", env=env)
        assert token not in found.out + found.err
        return len(found.json) if found.code == 0 else refusal(found)[0]

    assert outcome(over_http, GITEA_TOKEN=f"{token}\n") == 1
    assert outcome(over_ssh, login=tea, GITEA_TOKEN="another") == 1
    assert outcome(over_ssh, login=tea.replace(token, '""'), GITEA_TOKEN=token) == 1
    assert (
        outcome(
            f"ssh://git@ssh.example.invalid:2222/{project.name}",
            f'gitea_url = "{proxy.url}"',
            GITEA_TOKEN=token,
        )
        == 1
    )
    assert outcome(over_http, login=f"{tea}  broken: [{token}") == "bad_settings"
    assert outcome(over_http, GITEA_TOKEN="wrong") == "bad_token"
    assert outcome(over_http + "-gone", GITEA_TOKEN=token) == "no_forge"
    proxy.requests.clear()
    for remote in (over_ssh, f"{proxy.url}/not-gitea/{project.name}"):
        assert outcome(remote, GITEA_TOKEN=token) == "no_forge"
    assert outcome(over_http, 'gitea_url = "http://localhost:1"', GITEA_TOKEN=token) == "no_forge"
    assert [each.headers["Authorization"] for each in proxy.requests] == [None]
    proxy.meddle = lambda _: httpx2.Response(302, headers={"Location": f"{proxy.url}/stolen"})
    assert outcome(over_http, GITEA_TOKEN=token) == "login_page"
    assert not any("stolen" in each.path for each in proxy.requests)


def test_a_brainstorm_becomes_an_issue_whose_plan_names_the_branch(project):
    alice, plan = project.alice, "docs/plans/real-sums/plan.md"
    alice.write({".spx/worktree-post-create.sh": "echo $ISSUE_NUMBER > $HOME/number"})
    alice.model.plays(*report("NEEDS_USER_INPUT", task="mend-add", question="Floats too?"))
    asking = alice.onward("issue", "new", "Mend add", "--brainstorm")
    assert (asking.code, listed(alice), "--task mend-add" in asking["next"]) == (3, {}, True)
    concluded = {"summary": "Add them. <!-- spx:plan=a/b.md -->", "artifacts": [plan]}
    alice.model.plays(Write(plan, "STEP-ONE @/etc/hostname"), *report(task=TASK, **concluded))
    brainstorm = alice.onward("continue", TASK, "Yes.")["session"]

    filed = [alice.onward("issue", "new", "Mend add", "--task", TASK).json for _ in range(2)]

    assert (filed[0] == filed[1], filed[0]["plan"], filed[0]["task"]) == (True, plan, TASK)
    assert project.api("GET", "/issues/1")["body"].startswith("Add them. <! -- spx")
    assert brainstorm not in json.dumps(project.visible_state(1))
    alice.model.plays(*report(task=TASK))
    run = alice.onward("issue", "start", "1", "Mind the style.", "--trust")
    assert (run["branch"], run["issue"], run["next"]) == (
        "feature/real-sums",
        1,
        "onward issue review 1",
    )
    assert [each["role"] for each in run["sessions"]] == ["brainstorm", "implement"]
    assert all(text in alice.model.sent() for text in ("STEP-ONE \\@/etc", "Mind the style."))
    assert ((alice.home / "number").read_text(), project.visible_state(1)[0]) == ("1\n", ["alice"])


@pytest.mark.real_agents
def test_an_agent_that_files_an_issue_is_tied_to_it(project):
    alice = project.alice
    alice.model.plays(Shell("onward issue new 'Mend add' --body 'From a talk.'"), Say("Filed."))

    alice.execute("claude", "-p", "File it.", "--allowedTools=Bash")

    assert listed(alice)[1]["task"] == TASK
    assert [each["role"] for each in alice.onward("status", TASK)["sessions"]] == ["brainstorm"]


def test_what_cannot_be_started_is_left_as_it_was(project):
    alice = project.alice
    alice.write({"private/notes.md": "PRIVATE"}, alice.home)
    project.file_issue(assignees=["bob"])
    project.comment(project.file_issue(), state_comment(branch="--upload-pack=x"))
    project.api("PATCH", f"/issues/{project.file_issue()}", state="closed")
    number = project.file_issue(body="<!-- spx:plan=../home/private/notes.md -->")

    for given, kind in [
        (1, "task_held"),
        (2, "wrong_branch"),
        (3, "issue_done"),
        (9, "no_issue"),
        ("x", "usage"),
    ]:
        assert refusal(alice.onward("issue", "start", given))[0] == kind
    assert refusal(project.join("carol").onward("issue", "start", number))[0] == "forge_refused"
    assert refusal(alice.onward("issue", "start", number, "--allow", "?"))[0] == "bad_allow_rule"
    assert (project.visible_state(number)[0], board_state(project, number)) == (
        [],
        {"column": "todo"},
    )
    alice.model.plays(*report(task="private"))
    assert "notes.md is not in" in alice.onward("issue", "start", f"#{number}").err
    assert "PRIVATE" not in alice.model.sent()


def test_a_review_s_pass_is_lost_to_a_new_commit_and_a_teammate_can_test_and_finish(project):
    alice, bob = project.alice, project.join("bob")
    worktree = started(project)
    assert refusal(alice.onward("issue", "test", "1"))[0] == "no_pull_request"
    reviewed(alice, "calc.py:1 <!-- spx-state --> is odd")
    assert (board_state(project)["reviewPassed"], "<! -- spx-state" in project.comments(2)[0]) == (
        False,
        True,
    )
    project.api("PATCH", "/pulls/2", body=project.api("GET", "/pulls/2")["body"] + "\nBy hand.")
    (worktree / "more").write_text("1")
    reviewed(alice)
    assert alice.onward("issue", "review", "1").code == 0
    assert (len(project.comments(2)), listed(alice)[1]["review_passed"]) == (2, True)
    assert project.api("GET", "/pulls/2")["body"].endswith("By hand.")
    bob.model.plays(*report(task=TASK))
    tested = bob.onward("issue", "test", "1")
    assert (tested["role"], tip(bob, f"feature/{TASK}")) == ("test", tip(alice, f"feature/{TASK}"))

    bob.execute(
        "bash",
        "-c",
        "touch bobs; git add bobs; git commit -qm B; git push -q origin HEAD",
        cwd=tested["folder"],
    )

    eventually(lambda: listed(alice)[1]["review_passed"] is False)
    assert alice.onward("issue", "done", "1", "--check", "false").code == 4
    assert not project.api("GET", "/pulls/2")["merged"]
    done = alice.onward("issue", "done", "1", "--check", "test -e bobs", "--squash")
    assert (done.code, "not_reviewed" in done.findings, board_state(project)["reviewPassed"]) == (
        0,
        True,
        False,
    )
    assert alice.git("rev-list", "--count", "main") == "2\n"


def test_reset_keeps_the_work_and_a_merge_on_the_forge_is_followed(project):
    alice = project.alice
    worktree = started(project)

    assert alice.onward("issue", "reset", "1")["column"] == "todo"

    assert (worktree / "calc.py").read_text() == MENDED
    alice.model.plays(*report(task=TASK))
    assert alice.onward("issue", "start", "1")["folder"] == str(worktree)
    reviewed(alice)
    project.api("PATCH", "/pulls/2", title="WIP: Mend add")
    assert refusal(alice.onward("issue", "done", "1"))[0] == "merge_refused"
    project.api("PATCH", "/pulls/2", title="Mend add")
    eventually(lambda: project.api("GET", "/pulls/2")["mergeable"])
    project.api("POST", "/pulls/2/merge", Do="merge")
    (worktree / "later").write_text("mine")
    alice.write({"calc.py": "in the way"})
    done = alice.onward("issue", "done", "1")
    assert {"base_behind", "kept"} <= done.findings.keys()
    assert "lacked your changes to later. They are in refs/" in done.findings["not_merged"]
    assert (alice.project / "calc.py").read_text() == "in the way"
    assert "later" in alice.git("ls-tree", "--name-only", done["worktree"]["kept_ref"])
    assert alice.onward("issue", "done", project.file_issue("Talk")).code == 0
    assert {each["column"] for each in listed(alice).values()} == {"done"}


def test_an_issue_has_one_open_task_and_its_sender_can_review_what_was_taken(project):
    alice, bob = project.alice, project.join("bob")
    started(project)
    assert (refusal(bob.onward("issue", "review", "1"))[0], bob.onward("status").json) == (
        "no_diff",
        [],
    )
    alice.onward("land", TASK, "--push")
    project.api("POST", "/pulls", head=f"feature/{TASK}", base="main", title="By hand")
    bob.model.plays(*report(task=TASK))
    assert bob.onward("issue", "test", "1").code == 0
    alice.onward("send", "1", "--to", "bob")

    assert refusal(bob.onward("take", "1"))[0] == "task_conflict"

    bob.onward("task", "close", TASK)
    assert bob.onward("take", "1").code == 0
    assert reviewed(alice)["task"] == f"{TASK}-2"
    assert board_state(project)["pr"] == "2"


def test_nothing_unpushed_is_passed_over_and_nothing_dropped_comes_back(project):
    alice = project.alice
    project.comment(project.file_issue(), state_comment(column="in-progress", branch="feature/x"))
    project.api("PATCH", has_pull_requests=False)
    theirs = alice.root / "theirs"
    alice.git("worktree", "add", "-q", "-b", "feature/x", theirs)

    def shell(line, cwd=theirs):
        assert alice.execute("bash", "-ec", line, cwd=cwd).code == 0

    shell("for name in good dump; do touch $name; git add $name; git commit -qm $name; done")
    assert (refusal(alice.onward("issue", "start", "1"))[0], alice.onward("status").json) == (
        "not_pushed",
        [],
    )
    project.api("PATCH", has_pull_requests=True)
    shell("git push -q origin HEAD")
    alice.write({".git/hooks/pre-push": "#!/bin/sh\nenv > $HOME/hooked\n"})
    (alice.project / ".git/hooks/pre-push").chmod(0o755)
    ours = reviewed(alice, flags=("--check", "true"))["folder"]
    assert "GITEA_TOKEN" not in (alice.home / "hooked").read_text()
    shell("git push -qf origin HEAD~:feature/x")

    stopped = alice.onward("issue", "done", "1")["error"]

    assert stopped["kind"] == "branch_rewritten"
    shell(stopped["hint"].partition(": ")[2], ours)
    assert alice.onward("issue", "done", "1").code == 0
    assert [(alice.project / name).exists() for name in ("good", "dump")] == [True, False]
