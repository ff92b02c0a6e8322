"""`plan land`: the plan's branch onto the user's base."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.plans import Plans, sections, states
from tests.rig.worktrees import add_remote, tip

pytestmark = pytest.mark.stand_in_agents

LIST, TICKED = "- [ ] one\n- [ ] two\n", "- [x] one\n- [x] two\n"
OLD_FAILURE = "Done. test_add was already failing, and still fails."


@pytest.fixture
def plans(machine):
    return Plans(machine)


def finished(plans, text=LIST, *, commit=True, names=("one", "two")):
    plans.write(text, commit=commit)
    plans.does(*names)
    assert plans.run().code == 0


def read(machine, name):
    return (machine.project / name).read_text()


def test_it_merges_a_base_that_has_moved_and_can_be_undone(machine, plans):
    finished(plans)
    machine.write({"night.md": f"{LIST}- [ ] later\n", "mine.txt": "mine"})
    machine.commit()

    landed = plans.command("land")

    assert (landed.code, landed["state"]) == (0, "landed")
    assert (read(machine, "night.md"), read(machine, "two.txt")) == (
        f"{TICKED}- [ ] later\n",
        "two\n",
    )
    assert (machine.git("status", "--porcelain"), machine.git("worktree", "list").count("\n")) == (
        "",
        1,
    )
    once = tip(machine)
    assert (plans.command("land").code, tip(machine)) == (0, once)

    assert machine.onward("undo", "night").code == 0
    assert (plans.status()["state"], read(machine, "night.md")) == ("done", f"{LIST}- [ ] later\n")
    assert not (machine.project / "two.txt").exists()
    assert plans.command("land")["state"] == "landed"
    assert (read(machine, "night.md"), read(machine, "two.txt")) == (
        f"{TICKED}- [ ] later\n",
        "two\n",
    )


def test_a_squash_is_one_commit_and_one_task_can_be_undone_from_it(machine, plans):
    finished(plans)
    before = tip(machine)

    assert plans.command("land", "--squash").code == 0

    assert machine.git("log", "--format=%B", f"{before}..").strip() == "one; two\n\n- one\n- two"
    assert machine.onward("undo", "one").code == 0
    assert (read(machine, "night.md"), read(machine, "two.txt")) == (
        "- [ ] one\n- [x] two\n",
        "two\n",
    )
    assert not (machine.project / "one.txt").exists()
    assert machine.onward("land", "one").code == 0
    assert (read(machine, "night.md"), states(plans.status())["one"]) == (TICKED, "landed")


def test_a_push_leaves_the_base_alone(machine, plans):
    add_remote(machine)
    finished(plans)
    machine.git("push", "-q", "origin", "main")
    before = tip(machine)

    assert (plans.command("land", "--push").code, tip(machine)) == (0, before)
    assert machine.git("show", "origin/plan/night:night.md") == TICKED


def test_every_tasks_check_must_pass_on_the_merge_and_an_agent_can_fix_it(machine, plans):
    plans.write("## one\nCheck: test ! -e mine.txt -o -e fix.txt\nGo.\n## two\nAfter: one\nGo.\n")
    plans.does("one", "two")
    plans.run("--trust")
    machine.write({"mine.txt": "bad\n"})
    machine.commit()
    before = tip(machine)

    refused = plans.command("land")

    assert (refused.code, refused["error"]["kind"], tip(machine)) == (4, "plan_not_landed", before)
    assert "`plan land` did not finish (see `onward status night`)" in plans.status()["reason"]
    assert "mine.txt" in machine.text("plan", "status").out
    plans.does("night", files={"fix.txt": "fix\n"})
    assert machine.onward("continue", "night").code == 0
    assert plans.status()["reason"] is None
    assert plans.command("land")["state"] == "landed"


def test_the_status_tells_of_a_landing_that_the_users_checkout_stopped(machine, plans):
    finished(plans)
    machine.write({"one.txt": "mine, and not committed\n"})

    assert plans.command("land").code != 0

    assert "one.txt" in plans.status()["reason"]
    (machine.project / "one.txt").unlink()
    landed = plans.command("land")
    assert (landed["state"], landed["reason"]) == ("landed", None)


def test_an_agent_resolves_a_conflict_with_the_base(machine, plans):
    finished(plans)
    machine.write({"one.txt": "mine\n", "night.md": f"Notes.\n{LIST}"})
    machine.commit()
    plans.does("night", files={"one.txt": "mine\none\n"})

    assert plans.command("land").code == 0
    assert (read(machine, "one.txt"), read(machine, "night.md")) == (
        "mine\none\n",
        f"Notes.\n{TICKED}",
    )


@pytest.mark.parametrize("how", ["untracked", "ignored", "modified", "staged", "link", "outside"])
def test_the_users_file_is_ticked_and_loses_nothing(machine, plans, how):
    text, file = "My notes.\n\n- [ ] one\n", machine.project / "night.md"
    if how in ("modified", "staged"):
        plans.write("- [ ] one\n")
    elif how == "ignored":
        machine.write({".git/info/exclude": "night.md\n"})
    elif how in ("link", "outside"):
        file.symlink_to("real.md" if how == "link" else machine.root / "real.md")
    file.write_text(text)
    if how == "link":
        machine.commit()
    elif how == "staged":
        machine.git("add", "night.md")
    status = machine.git("status", "--porcelain")
    own = {"night.md": "The agent's.\n"} if how in ("untracked", "ignored") else {}
    plans.does("one", files={"one.txt": "one\n"} | own)
    assert (plans.run().code, file.read_text()) == (0, text)

    assert plans.command("land").code == 0

    assert file.read_text() == (text if how == "outside" else text.replace("[ ]", "[x]"))
    assert (machine.git("status", "--porcelain"), read(machine, "one.txt")) == (status, "one\n")


@pytest.mark.parametrize(
    "after",
    [
        "onward.actions.task._provide_worktree:provide_worktree",
        "onward.worktrees.plan_file:_stage",
        "onward.worktrees.moving_base:move_base",
        "onward.tasks.transitions.landings:record_landing",
    ],
)
def test_killed_and_run_again_it_lands_once(machine, plans, after):
    finished(plans, "- [ ] one\n", names=["one"])
    machine.write({"night.md": "Notes.\n\n- [ ] one\n"})
    before = tip(machine)

    machine.killed(after, "plan", "land", "--squash")

    assert plans.command("land", "--squash")["state"] == "landed"
    assert (tip(machine, "main^"), read(machine, "night.md")) == (before, "Notes.\n\n- [x] one\n")
    assert machine.git("status", "--porcelain") == " M night.md\n"
    assert machine.git("worktree", "list").count("\n") == 1


def test_an_unfinished_plan_lands_in_parts_only_if_asked_and_a_running_one_never(machine, plans):
    plans.write(LIST)
    plans.does("one")
    hold = plans.holds("two")
    plans.asks("two")
    plans.run("--detach")
    hold.wait()
    before = tip(machine)
    assert "still running" in plans.command("land", "--anyway")["error"]["message"]
    hold.release()
    plans.wait()
    assert (plans.command("land")["error"]["kind"], tip(machine)) == ("not_done", before)

    assert plans.command("land", "--anyway", "--squash")["state"] == "needs_you"

    assert read(machine, "night.md") == "- [x] one\n- [ ] two\n"
    plans.does("two", files={"one.txt": "changed\n"})
    machine.onward("continue", "two", "Blue.")
    plans.reaches(two="landed")
    assert plans.command("land", "--squash")["state"] == "landed"
    assert (read(machine, "night.md"), read(machine, "one.txt")) == (TICKED, "changed\n")


def test_what_a_person_accepted_is_not_asked_again(machine, plans):
    skipped = "import pytest\n\n\n@pytest.mark.skip\ndef test_{}():\n    pass\n"
    passing = "def test_{}():\n    pass\n"
    machine.write({f"test_{name}.py": passing.format(name) for name in "ab"})
    plans.write(sections(a="", b="a"))
    for name in "ab":
        plans.does(name, files={f"test_{name}.py": skipped.format(name)}, summary=OLD_FAILURE)
    plans.run("--max-steps", "1", check="pytest -q")
    for name in "ab":
        plans.reaches(**{name: "needs_you"})
        assert machine.onward("accept", name).code == 0
    plans.reaches(b="landed")

    assert plans.command("land")["state"] == "landed"


def test_a_check_that_a_later_task_made_obsolete_can_be_dropped(machine, plans):
    plans.write("## one\nCheck: grep old one.txt\nGo.\n## two\nAfter: one\nGo.\n")
    plans.does("one", files={"one.txt": "old\n"})
    plans.does("two", files={"one.txt": "new\n"})
    plans.run("--trust")

    refused = machine.text("plan", "land")

    assert refused.code == 4
    assert "this check (from one) obsolete" in refused.err
    assert "onward plan land night --drop-check 'grep old one.txt'" in refused.err
    assert plans.command("land", "--drop-check", "true")["error"]["kind"] == "bad_plan"
    landed = machine.text("plan", "land", "--squash", "--drop-check", "grep old one.txt")
    assert (landed.code, read(machine, "one.txt")) == (0, "new\n")
    assert "Merging main into the plan's work" in landed.err
    assert "!" not in landed.err


def landed_in_part(machine, plans):
    plans.write(LIST)
    plans.does("one")
    plans.asks("two")
    plans.run()
    return machine.text("plan", "land", "--anyway", "--squash")


def test_a_part_is_shown_and_is_the_whole_plan_once_the_rest_is_skipped(machine, plans):
    shown = landed_in_part(machine, plans).out

    assert f"1 task already landed on main as {tip(machine)[:8]}" in shown
    assert plans.status()["part"]["tasks"] == ["one"]
    plans.command("skip", "night", "two")
    landed = plans.command("land")
    assert (landed["state"], landed["part"]) == ("landed", None)


def test_an_earlier_part_that_was_undone_lands_again(machine, plans):
    landed_in_part(machine, plans)
    plans.does("two")
    machine.onward("continue", "two", "Blue.")
    plans.reaches(two="landed")
    plans.command("land", "--squash")
    assert machine.git("log", "-1", "--format=%b").strip() == "- two"

    assert machine.onward("undo", "night").code == 0

    assert (plans.status()["state"], plans.status()["part"]) == ("done", None)
    assert plans.command("land")["state"] == "landed"
    assert (read(machine, "one.txt"), read(machine, "night.md")) == ("one\n", TICKED)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("night.md", "Notes.\n\n- [-] one\n"),
        ("night.json", '{"about": "Notes.", "userStories": [{"id": "one", "title": "One"}]}'),
    ],
)
def test_ticks_of_any_kind_land_beside_the_users_edits(machine, file, text):
    plans = Plans(machine, file)
    plans.write(text)
    plans.does("one")
    plans.run()
    ticked = plans.show(file)
    machine.write({file: text.replace("Notes.", "My notes.")})

    assert (plans.command("land").code, ticked != text) == (0, True)

    assert read(machine, file) == ticked.replace("Notes.", "My notes.")


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_a_task_that_is_undone_after_its_plan_stays_out_when_that_lands_again(
    machine, plans, flags
):
    finished(plans)
    plans.command("land", *flags)
    assert [machine.onward("undo", name).code for name in ("night", "one")] == [0, 0]
    plans.command("skip", "night", "one")

    refused = machine.onward("land", "night")
    landed = plans.command("land")

    assert "undone on plan/night: one" in refused["error"]["message"]
    assert (landed["state"], read(machine, "night.md")) == ("landed", "- [ ] one\n- [x] two\n")
    assert sorted(path.name for path in machine.project.glob("*.txt")) == ["two.txt"]


def test_a_test_that_went_with_an_undone_task_does_not_hold_the_rest(machine, plans):
    machine.write({"calc.py": MENDED})
    plans.write(LIST)
    plans.does("one", files={"test_one.py": "def test_one():\n    pass\n"})
    plans.asks("two")
    plans.run(check="pytest -q")
    plans.command("land", "--anyway", "--squash")
    assert machine.onward("undo", "one").code == 0
    shown = plans.status()
    assert (shown["part"], shown["tasks"][0]["reason"][:30]) == (
        None,
        "Its landing on main was undone",
    )
    plans.command("skip", "night", "one")
    plans.does("two")
    machine.onward("continue", "two", "Blue.")
    plans.reaches(two="landed")

    landed = plans.command("land", "--squash")

    assert (landed.code, read(machine, "night.md")) == (0, "- [ ] one\n- [x] two\n"), landed.out
    assert not (machine.project / "test_one.py").exists()


def test_the_last_task_can_be_undone_after_the_whole_plan_was(machine, plans):
    finished(plans, "- [ ] one\n", names=["one"])
    plans.command("land")
    assert tip(machine) == tip(machine, "plan/night")
    machine.onward("undo", "night")
    plans.command("land")

    assert machine.onward("undo", "one").code == 0

    assert not (machine.project / "one.txt").exists()
    assert "as you undid one" in machine.onward("undo", "night")["error"]["message"]


def test_the_plan_can_be_undone_after_its_last_task_was(machine, plans):
    finished(plans)
    plans.command("land")

    assert [machine.onward("undo", name).code for name in ("two", "night")] == [0, 0]

    assert (list(machine.project.glob("*.txt")), plans.status()["state"]) == ([], "needs_you")


def test_a_skipped_task_goes_although_its_pushed_work_was_squashed_by_hand(machine, plans):
    add_remote(machine)
    finished(plans)
    machine.git("push", "-q", "origin", "main")
    plans.command("land", "--push")
    machine.onward("undo", "one")
    plans.command("skip", "night", "one")
    machine.git("merge", "-q", "--squash", "origin/plan/night")
    machine.commit()

    assert plans.command("land")["state"] == "landed"

    assert [path.name for path in machine.project.glob("*.txt")] == ["two.txt"]
    assert read(machine, "night.md") == "- [ ] one\n- [x] two\n"
