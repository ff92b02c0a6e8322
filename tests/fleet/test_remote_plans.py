"""A plan whose runs go to the fleet."""

import signal

import pytest

from onward.system import processes
from tests.plan.test_limits import REPLY
from tests.rig.machine import AGENTS_BIN, eventually
from tests.rig.plans import Plans, on_task, sections, states
from tests.rig.script import Say, Shell, receipt

pytestmark = pytest.mark.slow


def remove_agents(machine):
    for name in ("claude", "codex"):
        (machine.bin / name).unlink()
    machine.env["PATH"] = machine.env["PATH"].replace(f"{AGENTS_BIN}:", "")
    assert machine.execute("sh", "-c", "command -v claude || command -v codex").code


def kill_relay(machine, task):
    run = machine.stored_run(task)
    for process in (run.progress.keeper, run.progress.supervisor):
        processes.send(process, signal.SIGKILL)
    eventually(lambda: not processes.is_alive(run.progress.supervisor))


def runs_of(machine, task):
    logged = machine.onward("log", task).json
    return [(each["agent"], each["host"]) for each in logged if each["kind"] == "run"]


@pytest.mark.stand_in_agents
def test_a_machine_with_no_agent_has_a_chain_done_reviewed_and_landed(fleet):
    home, worker = fleet.sender, fleet.worker("w1", "--trust")
    remove_agents(home)
    plans, there = Plans(home), Plans(worker)
    plans.write("Keep it short.\n\n" + sections(a="", b="a") + "Check: test -f a.txt\n")
    hold = there.holds("a")
    for name in "ab":
        there.does(name)
        there.plays(name, Say(receipt()))

    plans.run("--remote", "--review", "--trust", "--detach", "--hidden-check", "test -f a.txt")
    hold.wait()
    kill_relay(home, "a")
    hold.release()
    done = plans.wait()

    assert (done.code, states(done)) == (0, {"a": "landed", "b": "landed"}), done.out
    assert plans.files() >= {"a.txt", "b.txt"}
    assert runs_of(home, "b") == [("claude", "w1"), ("codex", "w1")]
    assert "Keep it short." in there.told("b")[0]
    assert "a.txt" in there.told("b")[0].partition("The plan")[2]
    assert home.git("ls-remote", "origin", "refs/onward/*", "refs/heads/plan/*") == ""
    assert plans.command("land")["state"] == "landed"
    assert (home.project / "b.txt").read_text() == "b\n"


def test_remote_runs_share_the_cost_limit_and_continue_once_it_is_raised(fleet):
    home, worker = fleet.sender, fleet.worker("w1", "--trust", "--slots", 2)
    plans, there, model = Plans(home), Plans(worker), worker.model
    plans.write(sections(a="", b=""))
    for name in "ab":
        there.plays(name, *[Shell("ls") for _ in range(20)])

    paused = plans.run("--remote", "--max-cost", "0.009")

    assert (paused["state"], set(states(paused).values())) == ("paused", {"waiting"}), paused.out
    assert 0.009 <= paused["cost_usd"] <= 0.009 + 2 * REPLY
    assert paused["cost_usd"] == pytest.approx(len(model.requests) * REPLY, abs=1e-4)

    model.turns.clear()
    there.does("a", "b")
    done = plans.command("resume", "--max-cost", "1")

    assert states(done) == {"a": "landed", "b": "landed"}, done.out
    assert there.told("a")[-1].count(on_task("a")) > 1  # in the same session


@pytest.mark.stand_in_agents
def test_a_queued_plan_says_why_it_waits_and_is_stopped_and_resumed(fleet):
    home, worker = fleet.sender, fleet.add_worker("w1")
    plans = Plans(home)
    plans.write(sections(a="", b=""))
    Plans(worker).does("a", "b")

    plans.run("--remote", "--detach")
    reasons = ["Queued: no worker is running"] * 2
    eventually(lambda: [each["reason"] for each in plans.status()["tasks"]] == reasons, pause=0.3)
    stopped = plans.command("stop")

    assert (stopped["state"], set(states(stopped).values())) == ("stopped", {"waiting"})
    assert fleet.status()["queued"] == []

    fleet.start(worker, "--trust")

    assert states(plans.command("resume")) == {"a": "landed", "b": "landed"}
    assert not home.model.requests


@pytest.mark.stand_in_agents
def test_a_plan_that_cannot_reach_the_fleet_is_not_stored(fleet):
    plans = Plans(fleet.sender)
    plans.write(sections(a=""))
    fleet.configure(fleet.sender, namespace="missing")

    assert plans.run("--remote")["error"]["kind"] == "fleet_refused"
    assert plans.status()["error"]["kind"] == "unknown_plan"
