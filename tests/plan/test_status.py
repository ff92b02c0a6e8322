"""`plan status`: which plan is meant, and that it keeps up with what people do to the tasks."""

import pytest

from tests.rig.plans import Plans, sections, states

pytestmark = pytest.mark.stand_in_agents


def test_the_status_follows_a_task_that_has_landed_and_is_then_undone(machine):
    plans = Plans(machine)
    plans.write(sections(a=""))
    plans.does("a")
    assert plans.run().code == 0
    landed = plans.status()
    assert (landed.code, landed["state"], landed["branch"]) == (0, "done", "plan/night")
    assert [(t["state"], t["verdict"]) for t in landed["tasks"]] == [("landed", "verified")]

    [cache] = machine.state.glob("plans/*/landed.json")
    cache.write_text("{torn")
    assert plans.status().json == landed.json

    assert machine.onward("undo", "a").code == 0
    undone = plans.status()
    assert (undone.code, states(undone)) == (3, {"a": "needs_you"})
    assert "was undone" in undone["tasks"][0]["reason"]


def test_work_that_was_edited_after_its_verdict_is_not_called_verified(machine):
    plans = Plans(machine)
    plans.write(sections(a=""))
    plans.does("a", files={})
    assert states(plans.run()) == {"a": "needs_you"}
    plans.command("stop")
    with machine.registry() as registry:
        folder = machine.root / registry.task("a").folder
    machine.write({"new.txt": "by hand\n"}, folder)
    assert plans.status()["tasks"][0]["verdict"] == "stale"


def test_a_plan_is_found_by_its_name_id_branch_or_file_or_as_the_only_unfinished_one(machine):
    night, day = Plans(machine), Plans(machine, "day.md")
    assert night.command("status")["error"]["kind"] == "unknown_plan"
    night.write(sections(a=""))
    day.write(sections(b=""))
    night.asks("a")
    day.asks("b")
    started = night.run()
    for name in ([], ["night"], ["plan/night"], ["night.md"], [started["id"]]):
        assert night.command("status", *name)["plan"] == "night"
    assert night.command("status", cwd=machine.home)["plan"] == "night"
    assert "The plans are: night." in night.command("status", "nihgt")["error"]["hint"]

    day.run()
    assert night.command("status")["error"]["kind"] == "ambiguous_plan"
    night.command("skip", "night", "a")
    assert night.command("status")["plan"] == "day"
    day.command("stop")
