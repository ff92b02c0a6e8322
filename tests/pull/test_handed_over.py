"""A task whose pull request is open goes to a teammate."""

import pytest

from onward.model.worktree import PullLink
from onward.tasks.transitions.landings import record_pull
from tests.rig.following import follow, open_pull_request, run_ci
from tests.rig.issues import refusal
from tests.rig.plans import Plans, sections
from tests.rig.team import hand_over, kinds, to
from tests.rig.worktrees import mended_task, tip

pytestmark = pytest.mark.stand_in_agents


def pushed_plan(hub):
    plans = Plans(hub.alice)
    plans.write("# Tidy the sums\n\n" + sections(one=""))
    hub.alice.git("push", "-q")
    plans.does("one")
    assert plans.run().code == 0
    assert plans.command("land", "--pr").code == 0
    return plans


def screen(machine):
    return machine.text("plan", "status", "night").out


def test_the_receiver_of_a_plan_s_landing_task_merges_the_same_pull_request(hub):
    alice, bob, plans = hub.alice, hub.join("bob"), pushed_plan(hub)
    url = hub.api("GET", "/pulls/1")["html_url"]
    assert f"Pull request 1: {url}\nNext      onward pr follow night" in screen(alice)
    assert alice.onward("status", "night")["next"] == "onward pr follow night"

    assert url in kinds(hand_over(alice, bob, "--trust", task="night"))["pull_request"]
    assert "night: Sent to bob\nNext      onward tidy night" in screen(alice)
    hub.push("main", {"other.txt": "Later\n"})
    landed = bob.onward("land", "night", "--pr")

    [pull] = hub.api("GET", "/pulls")
    assert (landed["next"], pull["title"]) == ("onward pr follow night", "Tidy the sums")
    assert pull["head"]["sha"] == landed["landing"]["commit"]
    assert "## The plan's tasks\n\n```\n- one: Do the work of one\n```" in pull["body"]
    run_ci(hub)
    assert bob.onward("pr", "follow", "night", "--merge")["task_state"] == "closed"

    alice.git("pull", "-q")
    assert screen(alice).startswith("Plan night is merged into main")
    assert "Next      onward plan land night" in screen(alice)
    assert [plans.command("land")["state"] for _ in range(2)] == ["landed", "landed"]
    assert "one: Do the work of one" in alice.git("log", "--format=%s").splitlines()


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_a_plan_that_a_teammate_has_merged_is_finished(hub, how):
    alice, plans = hub.alice, pushed_plan(hub)
    if how == "squash":
        hand_over(alice, hub.join("bob"), task="night")
        assert alice.onward("tidy", "night").code == 0
    hub.api("PUT", "/pulls/1/merge", merge_method=how)
    alice.git("pull", "-q")

    assert plans.status()["is_merged"] is (how == "merge")
    landed = plans.command("land", *["--pr"] * (how == "squash"))
    assert landed.code == 0, landed.out
    assert landed["state"] == "landed"
    assert (tip(alice), len(hub.repo.pulls())) == (hub.head(), 1)


def test_it_is_found_after_an_offline_take_onto_a_branch_of_another_name(hub):
    alice, bob = hub.alice, hub.join("bob")
    open_pull_request(alice)
    bob.git("switch", "-qc", "feature/t")
    alice.onward("send", "t", *to(bob))
    taken = bob.onward("take", "t", "--trust", env={"GH_ENTERPRISE_TOKEN": ""})
    assert (taken["branch"], "try again" in kinds(taken)["senders_pull"]) == ("feature/t-2", True)
    run_ci(hub)

    assert follow(bob)["next"] == "onward pr follow t --merge"

    [pull] = hub.api("GET", "/pulls")
    assert "It is DONE." in pull["body"]
    assert sorted(hub.repo.bare.branches()) == ["feature/t", "main"]


@pytest.mark.parametrize(
    ("branch", "base", "why"),
    [
        ("main", "release", "is not a task's or a plan's"),
        ("release", "main", "is not a task's or a plan's"),
        ("feature/other", "main", "has none of this task's commits"),
    ],
)
def test_a_parcel_cannot_choose_another_branch_to_push_to(hub, branch, base, why):
    alice, bob = hub.alice, hub.join("bob")
    mended_task(alice)
    hub.push("release", {"release.txt": "1\n"})
    before = hub.push(branch, {"other.txt": "Other\n"})
    url = hub.api("GET", f"/pulls/{hub.open_pull(branch, base=base)}")["html_url"]
    with alice.registry() as registry:
        record_pull(registry, registry.task("t"), PullLink(1, url, base))

    assert why in kinds(hand_over(alice, bob, "--trust"))["senders_pull"]
    assert why in bob.text("pr", "follow", "t").err
    landed = bob.onward("land", "t", "--pr")

    assert (why in landed.findings["senders_pull"], landed["pull_request"]["number"]) == (True, 2)
    assert hub.head(branch) == before


def test_decline_goes_by_the_way_that_is_named(hub):
    alice, bob = hub.alice, hub.join("bob")
    mended_task(alice)
    alice.onward("send", "t", *to(bob))

    assert refusal(bob.onward("decline", "t", "--via", "gitea"))[0] == "usage"
    assert refusal(bob.onward("decline", "t", "--via", "github"))[0] == "no_offer"
    assert bob.onward("decline", "t", "--via", "git")["state"] == "declined"
