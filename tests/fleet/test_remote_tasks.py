"""A remote task, as its sender sees it."""

import shutil
import signal
from pathlib import Path

import pytest

from onward.fleet import client
from onward.fleet.remote_run import SentRun
from onward.model.fleet import Phase, RunIds
from onward.system import processes
from tests.rig.machine import BROKEN, MENDED, eventually
from tests.rig.script import Hold, Write, report
from tests.rig.team import kinds

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]

CHECK = ("--check", "grep -q 'a + b' calc.py")
FIX = (Write("calc.py", MENDED), *report())


def checkpoints(fleet):
    return fleet.sender.git("ls-remote", "origin", "refs/onward/fleet/*").strip()


def switch_off(machine):
    """Kills the relay and its keeper, as a reboot does."""
    progress = machine.stored_run().progress
    for process in (progress.keeper, progress.supervisor):
        processes.send(process, signal.SIGKILL)
    eventually(lambda: not machine.stored_run().is_alive)


def test_a_run_on_unpushed_commits_is_read_from_afar_and_lands_with_edits_made_here(fleet):
    home, worker = fleet.sender, fleet.worker("w1", "--trust")
    home.write({"unpushed.txt": "only here\n"})
    home.commit()
    worker.model.plays(*FIX)

    ran = home.run("--remote", *CHECK, "--check", "cp unpushed.txt made.txt")

    assert (*ran.outcome, ran["host"], ran["steps"]) == (0, "done", "verified", "w1", 1)
    assert ran["checks"][0]["result"] == "failed, now passes"
    assert "Step 1" in ran.err
    assert not home.model.requests
    folder, before = Path(ran["folder"]), checkpoints(fleet)
    assert "+    return a + b" in home.onward("diff", "t")["patch"]
    assert home.onward("status", "t").outcome == (0, "done", "verified")
    logged = home.onward("log", "t").json
    assert [each["host"] for each in logged if each["kind"] == "run"] == ["w1"]
    assert (folder / "calc.py").read_text() == BROKEN
    assert checkpoints(fleet) == before != ""

    (folder / "calc.py").write_text("def add(a, b):\n    return 5\n")
    refused = home.onward("land", "t")
    assert "have both changed calc.py" in refused["error"]["message"]
    assert "return 5" in (folder / "calc.py").read_text()
    assert checkpoints(fleet) == before

    home.write({"calc.py": f"# Sums.\n{BROKEN}", "mine.txt": "mine\n"}, under=folder)
    home.killed("onward.worktrees.snapshots:restore_snapshot", "land", "t")
    assert checkpoints(fleet) == before
    assert home.onward("land", "t").outcome == (0, "done", "verified")
    assert (home.project / "calc.py").read_text() == f"# Sums.\n{MENDED}"
    assert (home.project / "mine.txt").read_text() == "mine\n"
    assert not (home.project / "made.txt").exists()
    assert checkpoints(fleet) == ""


def test_hidden_checks_stay_home_and_landing_runs_every_check_again(fleet):
    home, worker = fleet.sender, fleet.worker("w1", "--trust")
    worker.model.plays(*FIX)
    marking = ("--check", 'echo ran >> "$HOME/checked"')

    ran = home.run("--remote", *marking, "--hidden-check", "test -f never-written")

    assert ran.outcome == (0, "done", "unverified")
    assert ran["next"].startswith("onward land t")
    assert not (home.home / "checked").exists()
    assert home.onward("land", "t")["state"] == "rejected"
    assert (home.home / "checked").exists()
    assert (home.project / "calc.py").read_text() == BROKEN


def test_a_run_outlives_every_process_here_and_notifies_once_it_is_picked_up(fleet):
    home, worker, hold = fleet.sender, fleet.worker("w1", "--trust"), Hold()
    fleet.configure(home, above="notify = 'echo $ONWARD_STATE >> \"$HOME/told\"'")
    worker.model.plays(hold, *FIX)
    home.run("--remote", "--detach", *CHECK)
    hold.wait()

    switch_off(home)
    live = home.onward("status", "t")
    assert (live["action"], live["host"]) == ("POLL", "w1")
    assert home.onward("land", "t")["error"]["kind"] == "task_busy"
    switch_off(home)
    hold.release()
    eventually(lambda: not fleet.status()["running"], pause=0.3)

    assert home.onward("wait", "t").outcome == (0, "done", "verified")
    eventually(lambda: (home.home / "told").exists() and (home.home / "told").read_text())
    assert (home.home / "told").read_text() == "done\n"
    assert home.onward("check", "t").outcome == (0, "done", "verified")


@pytest.mark.real_agents
def test_continue_stays_remote_and_keeps_the_session(fleet):
    home, worker, hold = fleet.sender, fleet.worker("w1", "--trust"), Hold()
    worker.model.plays(*report("NEEDS_USER_INPUT", question="Which operator?"))
    asked = home.run("--remote", *CHECK)
    assert (asked.code, asked["question"]) == (3, "Which operator?")

    worker.model.plays(
        hold, Write("plus.txt", "+\n"), *report(), *FIX, Write("more.txt", "m\n"), *report()
    )
    home.onward("continue", "t", "Use plus.", "--detach")
    hold.wait()
    assert "queued" in home.onward("continue", "t", "Add more.txt too.", "--detach").findings
    hold.release()
    ended = home.onward("wait", "t")

    assert (ended["state"], ended["host"], ended["session"]) == ("done", "w1", asked["session"])
    assert all(
        text in worker.model.sent() for text in ("Make the failing", "Use plus.", "Add more")
    )
    assert not home.model.requests
    home.model.plays(*report())
    here = home.onward("continue", "t", "Look again.", "--local")
    assert (here["state"], here["remote"], here["session"]) == ("done", False, asked["session"])
    assert "Add more" in home.model.sent()
    assert checkpoints(fleet) == ""


def test_stop_ends_a_queued_run_a_live_one_and_one_whose_worker_is_dead(fleet):
    home, worker = fleet.sender, fleet.add_worker("w1")
    queued = home.run("--remote", "--detach")
    status = home.onward("status", "t")
    assert (queued.code, status["host"]) == (0, None)
    assert status["headline"] == "Queued: no worker is running"
    assert home.onward("stop", "t")["state"] == "stopped"
    assert fleet.status()["queued"] == []

    process, live, dead = fleet.start(worker), Hold(), Hold()
    worker.model.plays(Write("half.txt", "half\n"), live)
    home.onward("continue", "t", "--detach")
    live.wait()
    assert home.onward("stop", "t")["state"] == "stopped"
    live.drop()
    assert "half.txt" in home.onward("diff", "t")["patch"]

    worker.model.plays(dead)
    home.onward("continue", "t", "--detach")
    dead.wait()
    process.kill()
    stopped = home.onward("stop", "t")
    assert stopped["state"] == "stopped"
    assert home.onward("task", "close", "t")["task_state"] == "closed"
    assert Path(stopped["folder"], "half.txt").exists()
    assert checkpoints(fleet) == ""


def test_a_run_that_cannot_leave_says_why_and_can_be_sent_again(fleet):
    home = fleet.sender
    fleet.configure(home, senders=[])
    assert home.run("--remote")["error"]["kind"] == "bad_key"
    assert home.onward("status").json == []

    fleet.configure(home, namespace="missing")
    assert home.run("--remote")["error"]["kind"] == "fleet_refused"
    assert checkpoints(fleet) == ""

    fleet.configure(home)
    worker = fleet.worker("w1")
    worker.model.plays(*FIX)
    assert home.onward("continue", "t")["state"] == "done"
    refused = home.onward("continue", "t", "Check it.", *CHECK)
    assert "--trust" in refused.out


def test_a_checkpoint_that_fails_vetting_ends_the_run_and_leaves_the_last_good_one(fleet):
    home, worker, hold = fleet.sender, fleet.worker("w1", "--trust"), Hold()
    too_long = "/".join(["x" * 250] * 13)
    worker.model.plays(Write("good.txt", "g\n"), *report("IN_PROGRESS"), hold)
    worker.model.plays(Write(too_long, "bad\n"), *report())
    home.run("--remote", "--detach")
    hold.wait()
    eventually(lambda: "good.txt" in home.onward("diff", "t")["patch"], pause=0.3)
    preview = home.onward("send", "t", "--file", home.root / "p", "--no-encrypt", "--dry-run")
    assert "work_away" in kinds(preview)
    hold.release()

    ended = home.onward("wait", "t")

    assert (ended["state"], ended["steps"]) == ("failed", 2)
    assert "is too long" in ended.out
    [kept] = home.state.glob("tasks/*/saved/*/checkpoint.zip")
    assert str(kept) in ended.out
    assert [each["path"] for each in home.onward("diff", "t")["changes"]] == ["good.txt"]
    worker.model.plays(*FIX)
    assert home.onward("continue", "t", "Use short names.", *CHECK)["state"] == "done"
    assert home.onward("land", "t").outcome == (0, "done", "verified")
    assert (home.project / "good.txt").exists()
    assert checkpoints(fleet) == ""
    # Coming home twice has left no other copies for the user to sort out.
    assert list(home.state.glob("tasks/*/saved/*")) == [kept.parent]
    assert list(home.state.glob("backups/*")) == []


def test_work_that_cannot_come_home_is_kept_when_its_task_is_closed(fleet):
    home, worker = fleet.sender, fleet.worker("w1")
    worker.model.plays(*FIX)
    folder = Path(home.run("--remote")["folder"])
    fleet.configure(home, workers=[home.key])

    closed = home.text("task", "close", "t")

    assert closed.code == 0
    assert "onward task reopen t" in closed.out
    assert checkpoints(fleet) == ""
    assert home.onward("gc", "--older-than", "0s").code == 0
    fleet.configure(home)
    assert home.onward("task", "reopen", "t")["task_state"] == "active"
    assert (folder / "calc.py").read_text() == MENDED


def test_a_dry_run_of_send_shows_the_work_of_a_remote_run_that_has_ended(fleet):
    home, worker = fleet.sender, fleet.worker("w1")
    worker.model.plays(*FIX)
    session = home.run("--remote")["session"]

    preview = home.text("send", "t", "--file", home.root / "p", "--no-encrypt", "--dry-run")

    assert "calc.py" in preview.out
    assert session in preview.out
    assert "Not sent" not in preview.out


def test_a_message_that_left_with_a_queued_run_is_withdrawn_once_that_is_stopped(fleet):
    home = fleet.sender
    home.run("--remote", "--detach")

    refused = home.onward("withdraw", "t")["error"]

    assert "has left with the remote run" in refused["message"]
    assert "onward stop t" in refused["hint"]
    home.onward("stop", "t")
    assert "withdrawn" in home.onward("withdraw", "t").findings


def test_a_run_that_was_stopped_while_the_server_was_down_leaves_the_queue(fleet):
    home, here = fleet.sender, fleet.home_of(fleet.sender)
    for name in ("t", "wanted"):
        home.run("--remote", "--detach", task=name)
    with home.registry() as registry:
        subject = SentRun(here, registry.task("t"), home.stored_run("t").id).dispatch.subject
    ids = RunIds(subject.task, subject.run, subject.repository, "claude")
    eventually(lambda: len(fleet.status()["queued"]) == 2, pause=0.2)
    fleet.temporal.kill()
    assert home.onward("stop", "t")["state"] == "stopped"
    fleet.temporal.start()
    assert client.describe(here, ids).phase is Phase.QUEUED

    assert [each["task"] for each in fleet.status()["queued"]] == ["wanted"]
    assert client.describe(here, ids).phase is Phase.ENDED


def test_the_diff_of_a_remote_task_needs_no_worktree_here(fleet):
    home, worker = fleet.sender, fleet.add_worker("w1")
    worker.model.plays(*FIX)
    folder = Path(home.run("--remote", "--detach")["folder"])
    shutil.rmtree(folder)
    home.write({"later.txt": "on the base\n"})
    home.commit()
    assert home.onward("diff", "t")["changes"] == []
    fleet.start(worker, wait=False)
    home.onward("wait", "t")

    shown = home.onward("diff", "t")

    assert [each["path"] for each in shown["changes"]] == ["calc.py"]
    assert "+    return a + b" in home.text("diff", "t").out
    assert not folder.exists()
