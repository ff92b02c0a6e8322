"""`undo` reverts a task's own change and no other, and gives the task its work back."""

from pathlib import Path

import pytest

from onward.actions.board._site import Site
from onward.actions.job._verbs import OrderActions
from onward.actions.land.land import landed_elsewhere
from onward.model.issue import Pull
from onward.model.order import Order
from onward.system.gauges import unwatched
from onward.system.home import Home
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Shell, Write, report
from tests.rig.worktrees import QUICK_CHECK, add_remote, finished_task, mended_task, tip

pytestmark = pytest.mark.stand_in_agents


def commit_on_main(machine, files):
    machine.write(files)
    machine.commit("Meanwhile")
    return tip(machine)


def task_of_two_commits(machine):
    machine.model.plays(
        Write("calc.py", MENDED),
        Shell("git commit -qam One"),
        Write("new.py", "NEW = 1\n"),
        Shell("git add new.py && git commit -qm Two"),
        *report(),
    )
    assert machine.run("--worktree", "--check", QUICK_CHECK)["state"] == "done"


def assert_only_the_task_is_undone(machine):
    before = commit_on_main(machine, {"later.txt": "x"})

    undone = machine.onward("undo", "t")

    assert undone.code == 0, undone.out
    assert (undone["task_state"], undone["landing"]) == ("active", None)
    assert tip(machine, "main^") == before
    assert machine.git("diff", "--name-only", before, "main").split() == ["calc.py", "new.py"]
    assert (machine.project / "calc.py").read_text() == BROKEN
    assert machine.git("status", "--porcelain") == ""
    assert [each["path"] for each in machine.onward("diff", "t")["changes"]] == [
        "calc.py",
        "new.py",
    ]
    return undone


def assert_refused(machine, code, kind):
    before = (machine.git("for-each-ref"), machine.git("worktree", "list"))
    log = machine.onward("log", "t").json

    refused = machine.onward("undo", "t")

    assert (refused.code, refused.json.get("error", {}).get("kind")) == (code, kind), refused.out
    assert (machine.git("for-each-ref"), machine.git("worktree", "list")) == before
    assert machine.onward("log", "t").json == log
    return refused["error"]["message"]


@pytest.mark.parametrize("was_pushed", [True, False])
def test_it_says_so_while_the_remote_still_has_the_work(machine, was_pushed):
    add_remote(machine)
    task_of_two_commits(machine)
    machine.onward("land", "t")
    if was_pushed:
        machine.git("push", "-q")

    undone = machine.onward("undo", "t")
    preview = machine.onward("send", "t", "--no-encrypt", "--dry-run")
    machine.git("push", "-q", "origin", "main")
    again = machine.onward("undo", "t")

    assert ("revert_not_pushed" in [each["kind"] for each in preview["warnings"]]) == was_pushed
    assert ("git push origin main" in undone.findings.get("revert_not_pushed", "")) == was_pushed
    assert "revert_not_pushed" not in again.findings


@pytest.mark.parametrize("way", ["fast-forward", "merge", "squash"])
def test_a_landing_is_taken_back_and_lands_again(machine, way):
    task_of_two_commits(machine)
    if way != "fast-forward":
        commit_on_main(machine, {"theirs.txt": "x"})
    machine.onward("land", "t", *["--squash"] * (way == "squash"))

    undone = assert_only_the_task_is_undone(machine)

    assert (undone["verdict"], "failed_before" in undone.findings) == ("stale", True)
    assert machine.onward("land", "t").outcome == (0, "done", "verified")
    assert (machine.project / "calc.py").read_text() == MENDED
    assert (machine.project / "new.py").exists()


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
def test_after_a_merge_by_hand_other_commits_stay(machine, how):
    task_of_two_commits(machine)
    if how != "--ff-only":
        commit_on_main(machine, {"first.txt": "x"})
    machine.git("merge", "-q", "--no-edit", how, "feature/t")
    if how == "--squash":
        machine.commit("Squashed")
    commit_on_main(machine, {"second.txt": "x"})
    assert machine.onward("land", "t").code == 0

    assert_only_the_task_is_undone(machine)


def test_all_commits_that_a_forge_has_rebased_are_taken_back(machine):
    add_remote(machine)
    task_of_two_commits(machine)
    head = machine.onward("land", "t", "--push")["landing"]["commit"]
    assert "only pushed" in assert_refused(machine, 1, "not_landed")
    commit_on_main(machine, {"theirs.txt": "x"})
    machine.git("cherry-pick", f"main..{head}")
    machine.git("push", "-q")
    pull = Pull(1, "", "", False, "today", tip(machine), "main", "feature/t", head)
    landed_elsewhere(Home.at(machine.state, machine.env), "t", "origin", pull, lambda *_: None)

    assert_only_the_task_is_undone(machine)


def test_work_that_was_squashed_with_somebody_elses_is_refused(machine):
    task_of_two_commits(machine)
    assert "never landed" in assert_refused(machine, 1, "not_landed")
    machine.git("merge", "-q", "--squash", "feature/t")
    commit_on_main(machine, {"theirs.txt": "x"})
    machine.onward("land", "t")

    assert_refused(machine, 1, "change_unknown")


def test_a_conflict_or_an_edit_in_the_way_changes_nothing(machine):
    mended_task(machine)
    machine.onward("land", "t")
    machine.write({"calc.py": "def add(a, b):\n    return b + a\n"})
    assert_refused(machine, 1, "base_dirty")
    machine.commit()

    assert "calc.py" in assert_refused(machine, 1, "undo_conflict")


def test_a_test_that_the_revert_breaks_is_not_hidden_by_one_that_failed_before(machine):
    finished_task(machine)
    machine.onward("land", "t")
    later = "from calc import add\n\n\ndef test_double():\n    assert add(2, 2) == 4\n"
    commit_on_main(machine, {"test_later.py": later})

    message = assert_refused(machine, 4, "undo_breaks")

    assert ("test_double" in message, "test_add" in message) == (True, False)
    assert machine.onward("undo", "t", "--check", "true").code == 0
    assert [each["command"] for each in machine.onward("check", "t")["checks"]] == ["pytest -q"]


def test_the_revert_is_set_up_and_checked_outside_the_users_checkout(machine):
    machine.write({".onward.toml": 'setup = ["touch ready"]\n', "use.sh": "test -e ready\n"})
    machine.commit()
    finished_task(machine, {"lib.txt": "x"}, check="sh use.sh")
    machine.onward("land", "t")
    commit_on_main(machine, {"use.sh": "test -e ready && cat lib.txt\n"})

    assert "lib.txt" in assert_refused(machine, 4, "undo_breaks")
    assert machine.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "after",
    [
        "onward.worktrees.creating:check_out_at",
        "onward.worktrees.moving_base:move_base",
        "onward.tasks.transitions.landings:record_undo",
        "onward.worktrees.creating:add_worktree",
    ],
)
def test_killed_and_run_again_it_reverts_once(machine, after):
    mended_task(machine)
    landed = machine.onward("land", "t")["landing"]["commit"]
    machine.killed(after, "undo", "t")

    undone, again = machine.onward("undo", "t"), machine.onward("undo", "t")

    assert (undone.code, again.code, "undone_already" in again.findings) == (0, 0, True)
    assert tip(machine, "main^") == landed
    assert (Path(undone["folder"]) / "calc.py").read_text() == MENDED
    assert len(machine.git("worktree", "list").splitlines()) == 2
    assert machine.git("for-each-ref", "--format=%(refname:short)").split() == ["feature/t", "main"]


def test_a_job_reopens_work_that_was_reverted_by_hand_and_its_session_goes_on(machine, model):
    mended_task(machine)
    session = machine.onward("land", "t")["session"]
    machine.git("revert", "--no-edit", "HEAD")
    for key in ("user.name", "user.email"):  # the job runs in this process, with another home
        machine.git("config", key, "me")
    reverted, site = tip(machine), Site(Home.at(machine.state, machine.env), machine.project)

    OrderActions(site, Order(verb="undo", task="t"), lambda *_: None, unwatched).carry_out()

    assert machine.onward("status", "t")["headline"].startswith("Reverted on main")
    assert [each["kind"] for each in machine.onward("log", "t").json][-2:] == ["undo", "reopened"]
    model.plays(Write("more.py", ""), *report())
    resumed = machine.onward("continue", "t", "Add more.")
    assert (resumed.outcome, resumed["session"]) == ((0, "done", "verified"), session)
    assert (tip(machine), (machine.project / "more.py").exists()) == (reverted, False)
