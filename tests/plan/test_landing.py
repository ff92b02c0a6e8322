"""A plan's tasks landing on its branch: ticks, send-backs and undoing."""

import pytest

from tests.rig.plans import Plans, sections, states
from tests.rig.script import Shell, Write, report, review
from tests.rig.worktrees import tip

pytestmark = pytest.mark.stand_in_agents

BOXES = "## a\n- [ ] Do a.\n## b\n- [ ] Do b.\n"
A_AND_B = {"a": "landed", "b": "landed"}
NOT_BOTH = "! { test -e a.txt && test -e b.txt; }"


@pytest.fixture
def plans(machine):
    return Plans(machine)


def land_b_second(plans, hold, *flags, **options):
    """Runs a and b side by side, and keeps b's agent on `hold` until a has landed."""
    assert plans.run("--detach", *flags, **options).code in (0, 8)
    hold.wait()
    plans.reaches(a="landed")
    hold.release()
    return plans.wait()


def test_only_onward_ticks_and_a_check_sees_the_ticks(machine):
    plans = Plans(machine, "specs/tests/night.md")  # where test files live
    plans.name, plans.branch = "night", "plan/night"
    plans.write(BOXES + "## c\n- [ ] Do c.\n")
    before, seen = tip(machine), machine.root / "seen"
    plans.does("a", files={"a.txt": "a", plans.file: "## a\n- [x] All done.\n"})
    plans.plays("b", Shell(f"git rm -q {plans.file}; git commit -qm Remove"))
    plans.does("b")
    plans.does("c", files={plans.file: BOXES + "## c\n- [x] Do c.\n"})

    flags = ("--name", "night", "--permissions", "full")
    result = plans.run(*flags, check=f"cat {plans.file} >> {seen}; true")

    ticked = BOXES.replace("[ ]", "[x]") + "## c\n- [ ] Do c.\n"
    assert (result.code, states(result)) == (3, A_AND_B | {"c": "needs_you"})
    assert "changed nothing" in result["tasks"][2]["reason"]
    assert (plans.show(plans.file), ticked in seen.read_text()) == (ticked, True)
    assert (tip(machine), machine.git("status", "--porcelain")) == (before, "")


def test_a_conflict_goes_back_to_the_agent(plans):
    plans.write(BOXES)
    plans.does("a", files={"same.txt": "a\n"})
    hold = plans.holds("b")
    plans.does("b", files={"same.txt": "b\n"})
    plans.does("b", files={"same.txt": "a\nb\n", "night.md": "Mine.\n"})

    assert states(land_b_second(plans, hold)) == A_AND_B
    assert "in conflict" in plans.told("b")[-1]
    assert plans.show("same.txt") == "a\nb\n"
    assert plans.show("night.md") == BOXES.replace("[ ]", "[x]")


def test_a_failure_after_the_merge_goes_back_and_its_fix_lands(plans):
    plans.write(BOXES)
    plans.does("a")
    hold = plans.holds("b")
    plans.does("b")
    plans.plays("b", Shell("mv b.txt other.txt"), *report(task="b"))

    assert states(land_b_second(plans, hold, "--permissions", "full", check=NOT_BOTH)) == A_AND_B
    assert "with plan/night merged in, the checks fail" in plans.told("b")[-1]
    assert {"a.txt", "b.txt", "other.txt"} & plans.files() == {"a.txt", "other.txt"}
    assert plans.show("night.md") == BOXES.replace("[ ]", "[x]")


def test_send_backs_end_even_after_a_resume_and_landing_by_hand_ticks(machine, plans):
    plans.write("## a\n- [ ] Do a.\n")
    for _ in range(3):
        plans.plays("a", Write("night.md", "## a\n- [ ] Do a.\n"))
        plans.does("a")

    result = plans.run(check="! grep -F '[x]' night.md")

    assert states(result) == {"a": "needs_you"}
    assert result["tasks"][0]["reason"].startswith("Sent back 2 times")
    asked = len(machine.model.requests)
    assert (plans.command("resume", "night").code, len(machine.model.requests)) == (3, asked)
    assert machine.onward("land", "a", "--check", "true").code == 0
    assert (plans.wait().code, plans.show("night.md")) == (0, "## a\n- [x] Do a.\n")


def test_a_reviews_findings_go_back_before_the_task_lands(plans):
    plans.write(sections(a=""))
    plans.does("a")
    plans.plays("a", review("a.txt:1 lacks a full stop"))
    plans.does("a", files={"a.txt": "a.\n"})
    plans.plays("a", review())

    assert states(plans.run("--review")) == {"a": "landed"}
    assert (plans.show("a.txt"), "a.txt:1 lacks a full stop" in plans.told("a")[-2]) == (
        "a.\n",
        True,
    )


def test_undo_clears_a_tick_beside_another_and_the_plan_leaves_it_undone(machine, plans):
    plans.write("- [ ] one\n- [ ] two\n")
    plans.does("one", "two")
    assert plans.run().code == 0

    assert machine.onward("undo", "one").code == 0

    assert (plans.show("night.md"), "one.txt" in plans.files()) == ("- [ ] one\n- [x] two\n", False)
    assert states(plans.command("resume", "night")) == {"one": "needs_you", "two": "landed"}
    assert machine.onward("land", "one").code == 0
    assert (plans.show("night.md"), "one.txt" in plans.files()) == ("- [x] one\n- [x] two\n", True)


@pytest.mark.parametrize(
    ("theirs", "ours"), [("plan", "plan-night"), ("plan/night", "plan/night-2")]
)
def test_a_branch_in_the_way_is_left_alone(machine, plans, theirs, ours):
    plans.write(sections(a=""))
    machine.git("branch", theirs)
    plans.does("a")

    assert plans.run()["branch"] == ours
    assert (tip(machine, theirs), machine.git("show", f"{ours}:a.txt")) == (tip(machine), "a\n")


def test_a_deleted_branch_can_be_restored_and_a_checkout_of_it_follows(machine, plans):
    plans.write(sections(a="", b="a"))
    plans.does("a")
    plans.asks("b")
    plans.run()
    landed = tip(machine, plans.branch)
    machine.git("branch", "-D", plans.branch)

    refused = plans.command("land", "--anyway")

    assert f"git branch plan/night {landed[:12]}" in refused["error"]["hint"]
    machine.git("switch", "-qc", plans.branch, landed)
    plans.does("b")
    machine.onward("continue", "b", "Blue.")
    plans.reaches(b="landed")
    assert (machine.project / "b.txt").read_text() == "b\n"
