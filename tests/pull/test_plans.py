"""A plan's pull request, while the plan goes on or parts of it are undone."""

import pytest

from tests.rig.github import faults
from tests.rig.guarded_work import SKIPPED
from tests.rig.machine import MENDED
from tests.rig.plans import Plans, states
from tests.rig.script import Shell

pytestmark = pytest.mark.stand_in_agents


@pytest.fixture
def plans(hub):
    plans = Plans(hub.alice)
    plans.write("- [ ] one\n- [ ] two\n")
    hub.alice.git("push", "-q")
    return plans


def opened(plans):
    plans.does("one", "two")
    assert plans.run().code == 0
    assert plans.command("land", "--pr").code == 0


def files_on(machine, branch):
    machine.git("fetch", "-q")
    names = machine.git("ls-tree", "--name-only", branch).split()
    return [name for name in names if name.endswith(".txt")]


def test_it_is_not_merged_with_a_task_that_was_undone(hub, machine, plans):
    opened(plans)

    undone = machine.onward("undo", "one")
    skipped = machine.text("plan", "skip", "night", "one")
    followed = machine.text("pr", "follow", "night", "--merge", "--ci-wait", "1")

    assert "pull request still has the work" in undone.findings["revert_not_pushed"]
    assert "onward plan land night --pr" in skipped.out
    assert "undone on plan/night: one" in followed.out + followed.err
    assert machine.onward("status", "night")["next"].startswith("onward plan land")
    assert files_on(machine, "origin/main") == []
    assert plans.command("land", "--pr").code == 0
    assert machine.text("pr", "follow", "night", "--merge", "--ci-wait", "1").code == 0
    assert (plans.status()["state"], files_on(machine, "origin/main")) == ("landed", ["two.txt"])


def test_if_a_person_merges_it_with_that_task_the_revert_is_still_to_land(hub, machine, plans):
    opened(plans)
    machine.onward("undo", "one")
    plans.command("skip", "night", "one")
    hub.api("PUT", "/pulls/1/merge", merge_method="squash")

    assert plans.command("land", "--pr")["state"] == "done"

    hub.api("PUT", "/pulls/2/merge", merge_method="squash")
    assert (plans.command("land")["state"], files_on(machine, "main")) == ("landed", ["two.txt"])
    assert machine.git("show", "main:night.md") == "- [ ] one\n- [x] two\n"


def test_after_a_squash_a_task_is_undone_on_the_base(hub, machine, plans):
    opened(plans)
    hub.api("PUT", "/pulls/1/merge", merge_method="squash")

    undone = machine.onward("undo", "one")

    assert undone["headline"].startswith("Reverted on main")
    assert "git push origin main" in undone.findings["revert_not_pushed"]
    assert files_on(machine, "main") == ["two.txt"]


def test_undo_says_so_if_it_cannot_ask_whether_the_plan_was_merged(hub, machine, plans):
    opened(plans)
    hub.github.fail("GET .*/pulls.*", faults.forbidden, times=10)

    undone = machine.text("undo", "one")

    assert undone.code == 0
    assert "as if the plan's pull request were still open" in undone.out + undone.err


def test_a_later_task_may_delete_what_a_squashed_part_has_added(hub, machine, plans):
    plans.does("one")
    plans.asks("two")
    plans.run()
    assert plans.command("land", "--anyway", "--pr").code == 0
    hub.api("PUT", "/pulls/1/merge", merge_method="squash")
    plans.plays("two", Shell("rm one.txt"))
    plans.does("two")
    machine.onward("continue", "two", "Blue.")
    plans.reaches(two="landed")

    assert plans.command("land", "--pr").code == 0

    hub.api("PUT", "/pulls/2/merge", merge_method="squash")
    assert states(plans.command("land")) == {"one": "landed", "two": "landed"}
    assert files_on(machine, "main") == ["two.txt"]


def test_its_description_names_the_holds_that_were_accepted_for_its_tasks(hub, machine, plans):
    machine.write({"calc.py": MENDED})
    plans.write("- [ ] one\n")
    machine.git("push", "-q")
    gamed = {
        "test_calc.py": f"{SKIPPED}\n\ndef test_other():\n    pass\n",
        "calc.py": "add = max\n",
    }
    plans.does("one", files=gamed)
    plans.run("--max-steps", "1", check="pytest -q")
    assert machine.onward("accept", "one").code == 0
    plans.reaches(one="landed")

    assert plans.command("land", "--pr").code == 0

    section = hub.api("GET", "/pulls/1")["body"].partition("Tests against code")[2]
    assert ("one: Accepted (tests_disabled)" in section, "test_add" in section) == (True, True)


def test_after_a_squash_the_whole_plan_can_be_undone(hub, machine, plans):
    opened(plans)
    hub.api("PUT", "/pulls/1/merge", merge_method="squash")

    assert [machine.onward("undo", name).code for name in ("night", "two")] == [0, 0]

    assert files_on(machine, "main") == []
