"""Plans over MCP: starting and following one, within the caller's limits."""

from itertools import pairwise

import pytest

from tests.rig.mcp_client import Client
from tests.rig.plans import Plans, sections, states
from tests.rig.script import Tool, report, review

pytestmark = pytest.mark.stand_in_agents


@pytest.fixture
def plans(machine):
    machine.configure('checks = ["true"]\n')
    return Plans(machine)


def night(machine, **more):
    return {"file": str(machine.project / "night.md"), "folder": str(machine.project), **more}


def until_it_ends(client):
    while (page := client("plan_wait", plan="night"))["action"] == "POLL":
        pass
    return page


def stored_runs(machine, *names):
    """Return the runs of these tasks, oldest first, each with what it was started with."""
    with machine.registry() as registry:
        runs = [run for name in names for run in registry.runs(registry.task(name))]
        runs.sort(key=lambda run: run.start.at)
        return [(run, registry.run_setup(run.id)) for run in runs]


def test_a_plan_is_started_once_and_followed_through_a_question(machine, plans):
    machine.configure('hidden_checks = ["true # not-for-agents"]\n')
    plans.write(sections(a="", b="a"))
    plans.asks("a")
    client, main = Client(machine, "--allow-land"), machine.git("rev-parse", "HEAD")

    read = client("plan_run", **night(machine, dry_run=True))
    started = client("plan_run", **night(machine))
    repeated = Client(machine)("plan_run", **night(machine))
    asking = until_it_ends(client)

    assert (read["state"], read["id"], read["tasks"][1]["after"]) == ("not_started", None, ["a"])
    assert (started["joined"], repeated["joined"], repeated["id"]) == (False, True, started["id"])
    assert (asking["action"], states(asking)) == ("ESCALATE", {"a": "needs_you", "b": "waiting"})
    assert "Which colour?" in asking["tasks"][0]["reason"]

    plans.does("a", "b")
    client("continue", task="a", prompt="Blue.")
    done = until_it_ends(client)

    assert (done["action"], done["counts"]) == ("CONSUME", {"landed": 2})
    assert done["next"] == "onward plan land night"
    assert {"a.txt", "b.txt"} <= plans.files()
    assert machine.git("rev-parse", "HEAD") == main
    assert "not-for-agents" not in f"{done} {machine.model.requests}"
    assert client("plan_run", **night(machine))["id"] == started["id"]


def test_a_caller_gets_no_more_through_a_plan_than_through_delegate(machine, plans):
    plans.write(f"## a\nCheck: touch {machine.home}/ran\nDo a.\n")
    machine.write({"outside.md": "- Do a.\n"}, machine.home)
    (machine.project / "link.md").symlink_to(machine.home / "outside.md")
    client = Client(machine, "--root", machine.project)

    for asked in (
        {"permissions": "shell"},
        {"checks": ["true"]},
        {"folder": str(machine.home)},
        {"file": str(machine.project / "link.md"), "dry_run": True},
    ):
        assert client.refusal("plan_run", **night(machine) | asked) == "not_allowed"
    untrusted = client("plan_run", **night(machine))["error"]

    assert (untrusted["kind"], untrusted["remedies"]) == ("untrusted_commands", [])
    assert "the user must" in untrusted["hint"]
    assert client.refusal("plan_run", **night(machine, trust=True)) == "usage"
    assert client.refusal("plan_wait") == "unknown_plan"
    assert not (machine.home / "ran").exists()


def test_every_run_counts_towards_max_runs_also_after_a_resume(machine, plans):
    machine.configure('checks = ["true"]\npermissions = "full"\n')
    plans.write(sections(a="", b=""))
    first = plans.holds("a")
    client = Client(machine, "--max-runs", "1")

    client("plan_run", **night(machine, parallel=4, review=True))
    first.wait()

    assert client.refusal("delegate", prompt="More", folder=str(machine.project)) == "too_many_runs"
    assert client("plan_stop", plan="night")["state"] == "stopped"
    assert states(plans.status())["b"] == "waiting"

    first.drop()
    for name in "ab":
        plans.does(name)
        plans.plays(name, review())
    assert states(plans.command("resume")) == {"a": "landed", "b": "landed"}

    runs = [run for run, _ in stored_runs(machine, "a", "b")]
    assert sorted(run.spec.permissions for run in runs) == ["edit"] * 3 + ["read"] * 2
    assert all(one.end.at <= after.start.at for one, after in pairwise(runs))


def test_a_plan_waits_for_another_agents_run_to_leave_room(machine, plans):
    plans.write(sections(a=""))
    first, other = plans.holds("a"), plans.holds("other")
    plans.does("a", "other")
    client = Client(machine, "--max-runs", "1")
    plans.run("--detach")
    first.wait()
    plans.command("stop")
    first.drop()
    client("delegate", prompt="Work", folder=str(machine.project), task="other", worktree=True)
    other.wait()

    client("plan_resume", plan="night")

    assert states(client("plan_wait", timeout_ms=500)) == {"a": "waiting"}
    other.release()
    assert states(until_it_ends(client)) == {"a": "landed"}


def test_a_client_cannot_see_change_or_resume_what_is_beyond_it(machine, plans):
    plans.write(sections(a=""))
    plans.asks("a")
    plans.run("--permissions", "shell", "--max-cost", "5")
    plans.command("stop")
    (machine.home / "other").mkdir()
    client, stranger = Client(machine), Client(machine, "--root", machine.home / "other")

    joined = client("plan_run", **night(machine, max_cost=500))

    assert (joined["joined"], joined["state"]) == (True, "stopped")
    assert client.refusal("plan_resume", plan="night") == "not_allowed"
    for tool in ("plan_wait", "plan_stop", "plan_resume"):
        assert stranger.refusal(tool, plan="night") == "unknown_plan"


def test_a_reread_file_brings_in_no_command_and_no_outside_file(machine, plans):
    plans.write(sections(a="", b="a"))
    plans.asks("a")
    client = Client(machine, "--root", machine.project)
    client("plan_run", **night(machine))
    until_it_ends(client)

    plans.write(sections(a="", b="a") + "Check: echo new\n", commit=False)
    assert client.refusal("plan_resume", plan="night") == "untrusted_commands"

    machine.write({"outside.md": sections(a="", c="")}, machine.home)
    (machine.project / "night.md").unlink()
    (machine.project / "night.md").symlink_to(machine.home / "outside.md")
    assert client.refusal("plan_resume", plan="night") == "not_allowed"
    assert plans.command("resume")["error"]["kind"] == "not_allowed"


def test_a_long_plan_is_listed_in_part(machine, plans):
    plans.write("".join(f"- [{'x' if n < 100 else ' '}] Do part {n}\n" for n in range(110)))

    page = Client(machine)("plan_run", **night(machine, dry_run=True))

    assert page["counts"] == {"ticked": 100, "waiting": 10}
    assert [task["state"] for task in page["tasks"]] == ["ticked"] * 40 + ["waiting"] * 10


@pytest.mark.real_agents
@pytest.mark.slow
def test_a_plan_from_inside_a_run_outlives_it_and_keeps_its_depth(machine, plans):
    machine.onward("install", "claude")
    plans.write(sections(a="", b="a"))
    machine.write({"deeper.md": sections(c="")})
    machine.commit()
    plans.plays("t", Tool("plan_run", night(machine), "mcp__onward"), *report())
    first = plans.holds("a")
    plans.does("a")
    client = Client(machine)

    client("delegate", prompt="Run the plan.", folder=str(machine.project), task="t")
    assert client.until_it_ends("t")["state"] == "done"
    first.wait()
    second = plans.holds("b")
    first.release()
    second.wait()
    folder = machine.onward("status", "b")["folder"]
    deeper = {"file": f"{folder}/deeper.md", "folder": folder}
    plans.plays("b", Tool("plan_run", deeper, "mcp__onward"))
    plans.does("b")
    second.release()

    assert states(until_it_ends(client)) == {"a": "landed", "b": "landed"}
    assert "too_deep" in plans.told("b")[-1]
    assert [setup.depth for _, setup in stored_runs(machine, "a", "b")] == [2, 2]
