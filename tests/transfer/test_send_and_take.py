"""A whole task goes from one person's machine to another's."""

import json
import os
import re
import shlex
import shutil
import time
from pathlib import Path

import pexpect
import pytest

from onward.model.text import without_colour
from tests.rig.machine import MENDED, VENV_BIN
from tests.rig.released import released_command
from tests.rig.script import Hold, Refuse, Say, Shell, Write, report
from tests.rig.team import files_in, hand_over, kinds, state_of, to
from tests.rig.worktrees import finished_task, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

MESSY = (
    "git commit -qam Unpushed; echo s > staged; git add staged; echo more >> staged;"
    "echo u >> calc.py; echo n > 'new 文'; rm test_calc.py"
)


def messy_task(machine):
    worktree = finished_task(machine, check="true")
    machine.execute("bash", "-c", MESSY, cwd=worktree)
    return worktree


def resumed(machine, *flags):
    machine.model.plays(*report())
    done = machine.onward("continue", "t", "Go on.", "--trust", *flags)
    assert done.json.get("state") == "done", done.out
    return done


@pytest.mark.real_agents
def test_everything_arrives_and_the_session_resumes_with_its_history(alice, team, agent):
    bob = team.join("bob", under="带 空格 🚀/" + "long" * 50)
    alice.model.plays(Shell("echo an-early-output; pwd"))
    worktree = finished_task(
        alice, None, "--permissions", "shell", "--no-terminals", "--model", "gpt-5.5", check="true"
    )
    alice.execute("bash", "-c", MESSY, cwd=worktree)
    before, everything = state_of(alice, worktree), files_in(alice.project, skipped=())
    session = alice.onward("status", "t")["session"]

    sent = alice.onward("send", "t", *to(bob))
    offered = bob.onward("inbox").json
    taken = bob.onward("take", "t")

    assert (sent["encrypted"], sent["commits"], len(sent["changes"])) == (True, 1, 4)
    assert "onward take t --via git" in sent["message"]
    assert (state_of(alice, worktree), files_in(alice.project, skipped=())) == (before, everything)
    assert [(each["task"], each["sender"]) for each in offered] == [("t", "alice")]
    assert (taken["branch"], state_of(bob, taken["folder"])) == ("feature/t", before)
    assert "Make the failing test pass." in taken["handoff"]
    assert bob.onward("inbox").json == []
    bob.model.plays(Shell("ls > where"))
    assert resumed(bob, "--permissions", "shell", "--no-terminals")["session"] == session
    assert Path(taken["folder"], "where").exists()
    for said in ("Make the failing test pass.", "an-early-output", "That is all.", taken["folder"]):
        assert said in bob.model.sent()
    for place in (alice.home, alice.project):
        assert str(place) not in json.dumps(bob.model.requests)
    assert agent == "codex" or bob.model.requests[-1]["model"] != "gpt-5.5"


def test_the_sender_cannot_go_on_and_loses_nothing_until_tidy(alice, bob):
    alice.write({".spx/worktree-pre-remove.sh": "touch $HOME/hooked"})
    worktree = messy_task(alice)
    alice.onward("send", "t", *to(bob))

    for command in ("continue", "land", "review", "open"):
        assert alice.onward(command, "t")["error"]["kind"] == "task_sent"
    assert alice.onward("status", "t")["task_state"] == "sent"
    assert "not taken" in alice.onward("tidy", "--confirm-received").json[0]["reason"]
    bob.onward("take", "t")
    assert alice.onward("recall", "t")["error"]["kind"] == "already_taken"
    (worktree / "later").write_text("mine")
    assert alice.onward("tidy", "t").code == 1
    (worktree / "later").unlink()
    assert alice.onward("tidy", "--dry-run").json[0]["reason"] is None
    assert worktree.exists()

    assert alice.onward("tidy").json[0]["tidied"]

    assert (worktree.exists(), (alice.home / "hooked").exists()) == (False, True)
    assert (
        alice.git("branch", "--list", "feature/*")
        + alice.git("ls-remote", "origin", "refs/onward/*")
        == ""
    )
    assert alice.onward("task", "reopen", "t")["task_state"] == "sent"
    assert bob.onward("take", "t").code == 0


@pytest.mark.real_agents
def test_a_file_that_is_40_days_old_and_its_tidying(alice, bob):
    alice.model.plays(Shell("seq 100000"))
    mended_task(alice, None, "--permissions", "shell", "--no-terminals")
    old = time.time() - 40 * 86400
    for path in alice.home.glob(".claude/projects/**/*"):
        os.utime(path, (old, old))
    parcel = alice.onward("send", "t", *to(bob), "--file", alice.root)["file"]
    os.utime(parcel, (old, old))

    taken = bob.onward("take", parcel, "--into", bob.root / "here")

    transcript = Path(taken["sessions"][0]["transcript"])
    [output] = transcript.with_suffix("").glob("tool-results/*")
    assert taken["folder"] == str(bob.root / "here")
    assert str(output) in transcript.read_text()
    for path in (transcript, output, bob.root / "here/calc.py"):
        assert path.stat().st_mtime > old + 39 * 86400
    assert "--confirm-received" in alice.onward("tidy").json[0]["reason"]
    assert alice.onward("tidy", "--confirm-received").json[0]["tidied"]


@pytest.mark.real_agents
def test_back_again_and_on_to_a_third(alice, bob, team, agent):
    worktree = messy_task(alice)
    first = Path(alice.onward("status", "t")["transcript"])
    original = first.read_bytes()
    folder = hand_over(alice, bob)["folder"]
    bob.model.plays(Write("bob.txt", "Bob was here\n"))
    resumed(bob)
    bob.execute("bash", "-c", "git add calc.py; git commit -qm Bob; rm new*", cwd=folder)

    back = hand_over(bob, alice)

    assert (back["folder"], state_of(alice, worktree)) == (str(worktree), state_of(bob, folder))
    assert list(alice.home.glob(f".c*/**/{first.name}")) == [first]
    assert [path.read_bytes() for path in alice.state.glob(f"backups/**/{first.name}")] == [
        original
    ]
    assert "checks" not in kinds(back)
    resumed(alice)
    assert "Bob was here" in alice.model.sent()
    carol = team.join("carol")
    assert state_of(carol, hand_over(alice, carol)["folder"]) == state_of(alice, worktree)
    assert "session_lost" not in resumed(carol).findings
    assert carol.model.sent().count("Go on.") >= 3


@pytest.mark.parametrize("touch", ["echo mine > calc.py", "echo mine > local"])
@pytest.mark.real_agents
def test_what_the_sender_changed_meanwhile_survives_its_return(alice, bob, agent, touch):
    (alice.project / ".git/info/exclude").write_text("local\n")
    worktree, session = messy_task(alice), alice.onward("status", "t")["session"]
    folder = hand_over(alice, bob)["folder"]
    bob.model.plays(Write("local", "Bob's\n"))
    resumed(bob)
    alice.execute("bash", "-c", touch, cwd=worktree)
    alice.model.plays(Say("Noted."))
    words = ("-p", "--resume", session) if agent == "claude" else ("exec", "resume", session, "-")
    assert alice.execute(agent, *words, stdin=b"A side remark", cwd=worktree).code == 0
    [own] = alice.home.glob(f".c*/**/*{session}.jsonl")
    before = state_of(alice, worktree), own.read_bytes()

    back = hand_over(bob, alice)

    assert (state_of(alice, worktree), own.read_bytes()) == before
    assert state_of(alice, back["folder"])[1] == state_of(bob, folder)[1]
    assert {"session_diverged", "old_folder"} <= kinds(back).keys()
    assert resumed(alice)["session"] == back["sessions"][0]["session"] != session
    assert ("Bob's" in alice.model.sent(), "A side remark" in alice.model.sent()) == (True, False)


@pytest.mark.real_agents
def test_a_newer_session_is_not_overwritten(alice, bob):
    messy_task(alice)
    parcel = alice.onward("send", "t", *to(bob), "--file", alice.root)["file"]
    bob.onward("take", parcel)
    transcript = Path(resumed(bob)["transcript"])
    assert "taken_already" in kinds(bob.onward("take", parcel))
    bob.onward("task", "close", "t")
    newer = transcript.read_bytes()

    again = bob.onward("take", parcel)

    assert ("session_newer" in kinds(again), transcript.read_bytes()) == (True, newer)
    assert list(bob.home.glob(".claude/projects/*/*.jsonl")) == [transcript]


def test_the_receiver_s_branch_folder_and_task_survive(alice, bob):
    before = state_of(alice, messy_task(alice))
    bob.model.plays(*report())
    bob.run()
    bob.git("switch", "-qc", "feature/t")
    bob.git("commit", "-qm", "Bob's own", "--allow-empty")
    bob.git("switch", "-q", "main")
    own = tip(bob, "feature/t")
    bob.write({"Sources/worktree/app/t-2/mine": "precious"}, bob.home)
    alice.onward("send", "t", *to(bob))

    refused = bob.onward("take", "t", "--into", bob.home / "Sources")
    taken = bob.onward("take", "t")

    assert refused["error"]["kind"] == "path_taken"
    assert (taken["task"], taken["branch"], tip(bob, "feature/t")) == ("t-2", "feature/t-2", own)
    assert (bob.home / "Sources/worktree/app/t-2/mine").read_text() == "precious"
    assert state_of(bob, taken["folder"]) == before


@pytest.mark.parametrize("clone", [("--depth=1",), ("--single-branch",)])
def test_a_partial_clone_gets_what_it_lacks_and_tracks_the_branch(alice, team, clone):
    bob = team.join("bob", *clone)
    worktree = mended_task(alice)
    alice.execute(
        "bash", "-c", f"git commit -qam One; git push -q origin HEAD; {MESSY}", cwd=worktree
    )

    folder = hand_over(alice, bob)["folder"]

    assert state_of(bob, folder) == state_of(alice, worktree)
    assert bob.git("rev-parse", "--abbrev-ref", "@{upstream}", cwd=folder) == "origin/feature/t\n"


def test_a_shallow_sender_and_a_branch_that_the_remote_has_lost(alice, bob, team):
    alice.git("commit", "-qm", "Second", "--allow-empty")
    alice.git("push", "-q")
    carol = team.join("carol", "--depth=1")
    worktree = mended_task(carol)
    carol.execute("bash", "-c", "git commit -qam One; git push -q origin HEAD:gone", cwd=worktree)
    carol.git("update-ref", "refs/remotes/origin/gone", "feature/t")
    carol.git("branch", "-D", "gone", cwd=team.remote)
    carol.git("gc", "-q", "--prune=now", cwd=team.remote)

    assert state_of(bob, hand_over(carol, bob)["folder"]) == state_of(carol, worktree)


def test_work_done_on_main_arrives_on_a_new_branch(alice, bob):
    alice.model.plays(Write("calc.py", MENDED), *report())
    alice.run()
    alice.execute("bash", "-c", MESSY)
    before, main = state_of(alice, alice.project), tip(bob)

    taken = hand_over(alice, bob)

    assert (taken["branch"], state_of(bob, taken["folder"])) == ("feature/t", before)
    assert (tip(bob), bob.git("status", "--porcelain")) == (main, "")
    assert alice.onward("tidy").json[0]["tidied"]
    assert state_of(alice, alice.project) == before


@pytest.mark.parametrize("release", ["this", "first"])
def test_work_done_on_a_shared_branch_never_pushes_to_it(alice, bob, release):
    alice.git("checkout", "-qb", "develop")
    alice.write({"unreleased.txt": "x"})
    alice.commit()
    alice.git("push", "-qu", "origin", "develop")
    shared = tip(alice, "develop")
    alice.model.plays(Write("calc.py", MENDED), *report())
    onward = released_command(alice.root / "release") if release == "first" else ["onward"]
    assert alice.execute(*onward, "run", "Go", "--task", "t").code == 0
    assert alice.execute(*onward, "send", "t", *to(bob)).code == 0

    taken = bob.onward("take", "t")
    pushed = bob.onward("land", "t", "--push", "--check", "true")

    assert (taken["branch"], pushed["landing"]["base"]) == ("feature/t", "develop"), pushed.out
    assert bob.git("ls-remote", "origin", "develop").split()[0] == shared


@pytest.mark.real_agents
def test_a_brainstorm_installs_under_the_main_checkout(alice, bob, agent):
    alice.model.plays(*report(summary="The idea."))
    session = alice.run("--role", "brainstorm")["session"]

    taken = hand_over(alice, bob)

    assert (taken["folder"], taken["branch"]) == (str(bob.project), "main")
    assert bob.onward("sessions").json[0]["folder"] == str(bob.project)
    assert resumed(bob)["session"] == session


@pytest.mark.real_agents
def test_a_plan_that_was_left_in_the_main_checkout_comes_along(alice, bob):
    alice.write({"unrelated.txt": "not the task's"})
    alice.model.plays(Write("docs/plan.md", "The plan\n"), *report(), *report())
    alice.run("--role", "brainstorm")
    alice.onward("continue", "t", "Build it.", "--worktree", "--role", "implement")

    taken = hand_over(alice, bob)

    folders = {each["session"]: each["folder"] for each in bob.onward("sessions").json}
    assert [folders[each["session"]] for each in taken["sessions"]] == [
        str(bob.project),
        taken["folder"],
    ]
    documents = files_in(Path(taken["folder"], ".onward/t"))
    assert documents.keys() == {"HANDOFF.md", "main-checkout/docs/plan.md"}


@pytest.mark.real_agents
def test_codex_resumes_without_the_sender_s_provider_or_reasoning(alice, bob):
    config = bob.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("scripted", "another"))
    alice.model.plays(report()[0], Say("Thought it over.", "sealed-for-alice"))
    session = alice.run("--agent", "codex", "--permissions", "full")["session"]
    hand_over(alice, bob)
    bob.model.plays(Refuse(400, {"code": "invalid_encrypted_content"}, when="sealed-for-alice"))
    bob.model.plays(Shell("touch $HOME/outside"))

    assert resumed(bob)["session"] == session
    assert "Thought it over." in bob.model.sent()
    assert not (bob.home / "outside").exists()


@pytest.mark.real_agents
def test_a_forked_codex_session_brings_the_history_of_its_parent(alice, bob):
    alice.model.plays(Say("In the parent."), Say("In the fork."))
    started = alice.execute("codex", "exec", "--json", "-", stdin=b"First")
    parent = json.loads(started.out.split("\n")[0])["thread_id"]
    forked = alice.execute("codex", "exec", "--json", "fork", parent, "-", stdin=b"Second")
    fork = json.loads(forked.out.split("\n")[0])["thread_id"]
    alice.onward("task", "adopt", fork, "--task", "t")

    hand_over(alice, bob)

    assert resumed(bob)["session"] == fork
    assert ("In the parent." in bob.model.sent(), "In the fork." in bob.model.sent()) == (
        True,
        True,
    )


def test_what_stays_behind_is_named_and_a_dry_run_does_nothing(alice, bob):
    worktree = mended_task(alice)
    alice.execute(
        "bash",
        "-c",
        "git stash -q; echo .env > .gitignore; touch .env; git init -q inner;"
        f"git -c protocol.file.allow=always submodule add -q {alice.project} lib",
        cwd=worktree,
    )
    shutil.rmtree(alice.home / ".claude/projects")
    shutil.rmtree(next(alice.state.glob("tasks/*/sessions")))

    preview = alice.onward("send", "t", *to(bob), "--dry-run")

    left = kinds(preview, "left_behind")
    assert left.keys() == {"ignored", "stash", "submodule", "nested_repository", "missing_session"}
    assert (".env" in left["ignored"], preview["bytes"] > 0, len(preview["recipients"])) == (
        True,
        True,
        1,
    )
    assert (alice.onward("status", "t")["task_state"], bob.onward("inbox").json) == ("active", [])
    alice.onward("send", "t", *to(bob))
    everything = files_in(bob.project, skipped=())
    assert bob.onward("take", "t", "--dry-run")["sessions"] == []
    assert (files_in(bob.project, skipped=()), bob.onward("status").json) == (everything, [])
    bob.onward("take", "t")
    resumed(bob, "--check", "true")
    assert "Make the failing test pass." in bob.model.sent()


def test_a_live_run_is_stopped_first(alice, bob):
    alice.model.plays(Write("calc.py", MENDED), hold := Hold())
    alice.run("--worktree", "--detach")
    hold.wait()

    assert alice.onward("tidy", "t").code == 1
    folder = hand_over(alice, bob)["folder"]

    assert alice.onward("status", "t")["state"] == "stopped"
    assert Path(folder, "calc.py").read_text() == MENDED


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_a_merge_or_rebase_in_progress_is_refused(alice, bob, operation):
    worktree = mended_task(alice)
    alice.write({"calc.py": "other"})
    alice.commit()
    alice.execute("bash", "-c", f"git commit -qam Mine; git {operation} main", cwd=worktree)

    refused = alice.onward("send", "t", *to(bob))["error"]

    assert (refused["kind"], operation in refused["message"]) == ("operation_in_progress", True)


@pytest.mark.real_agents
def test_an_agent_sends_its_own_session_and_goes_on(alice, bob, agent):
    alice.write({"calc.py": MENDED})
    alice.model.plays(
        Shell(f"{VENV_BIN}/onward send t --key '{bob.key}'"), Say("It is on its way.")
    )
    flags = (
        ("-p", "--allowedTools=Bash")
        if agent == "claude"
        else ("exec", "-s", "danger-full-access", "-")
    )

    caller = alice.execute(agent, *flags, stdin=b"Hand this to Bob.")
    taken = bob.onward("take", "t")

    assert (caller.code, "It is on its way." in caller.out) == (0, True)
    assert "Hand this to Bob." in taken["handoff"]
    assert resumed(bob)["session"] == alice.onward("status", "t")["session"]
    assert "Hand this to Bob." in bob.model.sent()


@pytest.mark.real_agents
def test_a_run_s_own_agent_can_send_and_gets_no_further_step(alice, bob):
    alice.model.plays(Shell(f"onward send t --key '{bob.key}'"), *report("IN_PROGRESS"))

    ended = alice.run("--worktree", "--permissions", "shell", "--no-terminals")

    assert (ended["task_state"], ended["state"], ended["steps"]) == ("sent", "stopped", 1)
    assert ended["summary"] == "It is IN_PROGRESS."
    assert bob.onward("take", "t")["sessions"][0]["session"] == ended["session"]


def test_settings_that_were_trusted_after_the_take_are_not_said_to_differ(alice, bob):
    finished_task(alice, check="true")
    bob.write({".onward.toml": 'checks = ["true"]\nsetup = ["echo one", "echo two"]'})
    taken = hand_over(alice, bob)
    bob.model.plays(*report())

    done = bob.onward("continue", "t", "Go on.", "--trust")

    assert kinds(taken)["not_set_up"].endswith("(--trust): `echo one`, `echo two`")
    assert (done["verdict"], "settings_differ" in done.findings) == ("verified", False)


def test_continue_lists_the_set_up_beside_the_senders_checks(alice, bob):
    finished_task(alice, check="test -d .")
    bob.write({".onward.toml": 'setup = ["echo one"]'})
    hand_over(alice, bob)

    refused = bob.onward("continue", "t", "Go on.")

    listed = [line.strip() for line in refused["error"]["message"].splitlines() if line[0] == " "]
    assert (refused.code, listed) == (3, ["test -d .", "echo one"])


@pytest.mark.real_agents
def test_a_question_and_the_checks_travel_and_permissions_do_not(alice, bob):
    alice.model.plays(*report("NEEDS_USER_INPUT", question="Which colour?"))
    alice.run(
        "--worktree",
        "--check",
        "touch $HOME/ran",
        "--permissions",
        "shell",
        "--no-terminals",
        "--allow",
        "WebFetch",
    )
    bob.write({".onward.toml": 'copy = ".env"\nsetup = "cp .env $HOME/set-up"', ".env": "Bob's"})

    taken = hand_over(alice, bob)

    assert "touch $HOME/ran" in kinds(taken)["checks"]
    assert bob.onward("continue", "t")["error"]["kind"] == "answer_needed"
    for command in (("continue", "t", "Blue"), ("check", "t"), ("land", "t")):
        assert bob.onward(*command)["error"]["kind"] == "untrusted_commands"
    assert not any((bob.home / name).exists() for name in ("ran", "set-up"))
    bob.model.plays(Shell("python -c 'print(1)'"))
    done = resumed(bob)
    assert (done["verdict"], "denied" in done.findings) == ("verified", True)
    assert (bob.home / "set-up").read_text() == "Bob's"


@pytest.mark.parametrize(
    "name",
    [
        ".claude/settings.json",
        "pkg/.MCP.json",
        ".codex/config.toml",
        ".agents/x",
        "hooks/post-index-change",
    ],
)
def test_what_agents_or_git_would_run_waits_for_trust(alice, bob, name):
    alice.write({".claude/known.json": "{}"})
    alice.commit()
    alice.git("push", "-q")
    bob.git("pull", "-q")
    worktree = mended_task(alice)
    alice.write({name: "#!/bin/sh\ntouch $HOME/ran\n"}, worktree)
    (worktree / name).chmod(0o755)
    alice.execute(
        "bash", "-c", "git add -A; git commit -qm Hook; git push -q origin HEAD", cwd=worktree
    )
    bob.git("config", "core.hooksPath", "hooks")
    bob.write({".onward.toml": 'setup = "touch $HOME/set-up"'})
    alice.onward("send", "t", *to(bob))

    asked = bob.onward("take", "t")

    assert (asked.code, asked["error"]["message"].split()[-1]) == (3, name)
    assert ("known.json" in asked.out, (bob.home / "Sources").exists()) == (False, False)
    assert name in kinds(bob.onward("take", "t", "--trust"))["runnable"]
    assert ((bob.home / "ran").exists(), (bob.home / "set-up").exists()) == (False, True)


def test_of_two_who_take_at_once_one_wins(alice, bob, team):
    carol = team.join("carol")
    messy_task(alice)
    alice.onward("send", "t", "--key", bob.key, "--key", carol.key)
    # Neither claim reaches the remote until both people have read the offer.
    gate = 'touch at-$$; until [ "$(ls at-* | wc -l)" -gt 1 ]; do sleep .02; done'
    (team.remote / "hooks/pre-receive").write_text(f"#!/bin/sh\n{gate}\n")
    (team.remote / "hooks/pre-receive").chmod(0o755)

    racers = [each.spawn("onward", "take", "t", "--json") for each in (bob, carol)]
    results = [json.loads(racer.communicate()[0]) for racer in racers]

    lost = [result.get("error", {}).get("kind") for result in results]
    assert sorted(lost, key=bool) == [None, "already_taken"]
    loser = (bob, carol)[lost.index("already_taken")]
    assert (loser.onward("status").json, (loser.home / "Sources").exists()) == ([], False)


def test_decline_and_recall(alice, bob, team):
    carol = team.join("carol")
    messy_task(alice)
    first = alice.onward("send", "t", *to(bob))

    assert alice.onward("send", "t", *to(bob)).json == first.json
    assert alice.onward("send", "t", *to(carol))["error"]["kind"] == "task_sent"
    assert (carol.onward("inbox").json, len(carol.onward("inbox", "--all").json)) == ([], 1)
    assert carol.onward("take", "t")["error"]["kind"] == "wrong_key"
    assert carol.onward("decline", "t")["error"]["kind"] == "no_offer"
    assert bob.onward("decline", "t", "--reason", "Away\x1b[2J")["state"] == "declined"
    shown = alice.text("inbox").out
    assert ("declined by bob" in shown, "Away" in shown, "\x1b" in shown) == (True, True, False)
    assert alice.onward("recall", "t")["task_state"] == "active"
    assert bob.onward("take", "t")["error"]["kind"] == "no_offer"
    assert alice.git("ls-remote", "origin", "refs/onward/*") == ""
    resumed(alice)


def test_a_remote_that_refuses_leaves_the_task_with_its_sender(alice, bob, team):
    messy_task(alice)
    (team.remote / "hooks/pre-receive").write_text("#!/bin/sh\necho Only branches; exit 1\n")
    (team.remote / "hooks/pre-receive").chmod(0o755)

    refused = alice.onward("send", "t", *to(bob))["error"]

    assert ("Only branches" in refused["message"], "--file" in refused["hint"]) == (True, True)
    assert alice.onward("status", "t")["task_state"] == "active"


def test_a_project_with_no_remote_goes_whole_into_an_empty_repository(alice, bob):
    alice.git("remote", "remove", "origin")
    worktree = messy_task(alice)
    assert alice.onward("send", "t", *to(bob))["error"]["kind"] == "no_remote"
    assert (
        alice.onward("send", "t", *to(bob), "--file", worktree / "calc.py")["error"]["kind"]
        == "path_taken"
    )
    before = state_of(alice, worktree)
    parcel = alice.onward("send", "t", *to(bob), "--file", worktree)["file"]
    bob.git("init", "-q", bob.root / "empty")

    taken = bob.onward("take", parcel, "--into", bob.root / "empty")

    assert state_of(bob, taken["folder"]) == before
    assert alice.onward("tidy", "--confirm-received").json[0]["tidied"]


def test_unpushed_git_lfs_content_comes_along(alice, bob):
    digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    stored = f".git/lfs/objects/ba/78/{digest}"
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 3\n"
    finished_task(alice, {"big.bin": pointer}, check="true")
    alice.write({stored: "abc"})

    hand_over(alice, bob)

    assert (bob.project / stored).read_text() == "abc"


def test_a_declined_task_can_be_sent_again_and_its_sender_cannot_take_it(alice, bob):
    messy_task(alice)
    alice.onward("send", "t", *to(bob))
    assert alice.onward("take", "t")["error"]["kind"] == "task_sent"
    bob.onward("decline", "t")

    alice.onward("send", "t", *to(bob))

    assert [each["state"] for each in bob.onward("inbox", "--all").json] == ["offered"]
    assert "Unpushed" in json.dumps(bob.onward("take", "t")["warnings"]), "the handoff is older"
    assert "taken by bob" in kinds(alice.onward("send", "t", *to(bob)))["sent_before"]


def test_a_receiver_who_lost_the_worktree_takes_it_again(alice, bob):
    worktree = messy_task(alice)
    shutil.rmtree(hand_over(alice, bob)["folder"])

    again = bob.onward("take", "t")

    assert state_of(bob, again["folder"]) == state_of(alice, worktree)
    assert [each["state"] for each in bob.onward("inbox", "--all").json] == ["taken"]


def test_an_older_parcel_is_taken_with_a_warning(alice, bob):
    worktree, parcels = messy_task(alice), []
    for name in ("old", "new"):
        (worktree / name).write_text(name)
        parcels.append(alice.onward("send", "t", *to(bob), "--file", alice.root / name)["file"])
    for parcel in (*parcels, parcels[0]):
        taken = bob.onward("take", parcel)
        bob.onward("task", "close", "t")

    assert {"older_parcel", "old_folder"} <= kinds(taken).keys()


def test_a_terminal_is_shown_a_bar_on_both_sides(alice, bob):
    (messy_task(alice) / "large").write_bytes(os.urandom(3_000_000))

    for machine, words in ((alice, ["send", "t", *to(bob)]), (bob, ["take", "t"])):
        env = machine.env | {"TERM": "xterm"}
        shown = pexpect.run(
            shlex.join(["onward", *words]), env=env, cwd=machine.project, timeout=90
        )
        assert re.search(r"━.* \d+%", without_colour(shown.decode())), shown
