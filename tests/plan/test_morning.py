"""What a person sees of a plan: its screen, its notifications, and its place in other commands."""

import json
import shlex
import signal
import sys

import pytest
from msgspec.structs import replace

from onward.model.plan import PlanReport, PlanState, PlanTaskReport, PlanTaskState
from onward.model.text import columns
from onward.model.verdict import Judgement
from onward.plans.summary import next_command, screen, screen_text
from onward.store.plan_drivers import latest_driver
from onward.store.plans import plan_by_id
from onward.system import processes
from tests.rig.machine import eventually
from tests.rig.plans import Plans, sections, states
from tests.rig.worktrees import add_remote

pytestmark = pytest.mark.stand_in_agents

RING = f"""#!{sys.executable}
import json, os, pathlib, sys, time
heard = {{name: value for name, value in os.environ.items() if name.startswith("ONWARD_")}}
file = pathlib.Path(sys.argv[1], str(time.time_ns()))
file.write_text(json.dumps(heard | {{"input": json.load(sys.stdin)}}))
file.rename(file.with_suffix(".json"))
"""


@pytest.fixture
def plans(machine):
    return Plans(machine)


@pytest.fixture
def rings(machine):
    """Returns a function that waits for a state's notification, and lists all of them so far."""
    folder = machine.project.parent / "rings"
    folder.mkdir()
    machine.program("ring", RING)
    machine.configure(f"notify = 'ring {folder}'")

    def heard(state):
        every = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
        return every if any(each["ONWARD_STATE"] == state for each in every) else None

    return lambda state: eventually(lambda: heard(state))


def command_in(text, start):
    """Returns the arguments of the one printed command that starts with these words."""
    [line] = [each for each in text.splitlines() if f"onward {start}" in each]
    return shlex.split(line[line.index("onward ") :])[1:]


def large_report(text):
    kinds = list(PlanTaskState)
    tasks = tuple(
        PlanTaskReport(
            task=(name := f"task-{number}" + "x" * 55 * (number % 7 == 0)),
            title=text,
            after=(),
            state=(kind := kinds[number % len(kinds)]),
            verdict=Judgement.VERIFIED,
            reason=text,
            evidence=text,
            cost_usd=0.5,
            next=f"onward accept {name}" if kind is PlanTaskState.NEEDS_YOU else None,
        )
        for number in range(1000)
    )
    state = PlanState.PAUSED
    return PlanReport(
        plan="night", state=state, branch="plan/night", cost_usd=500, tasks=tasks, reason=text
    )


@pytest.mark.parametrize(
    "text",
    ["word " * 400, "長い説明" * 200, "a\nb\x1b]0;x\x07\u202e\r" * 50],
    ids=["long", "wide", "controls"],
)
def test_a_thousand_tasks_fit_one_screen_whatever_their_text(text):
    lines = screen_text(large_report(text)).split("\n")
    assert sum(max(1, -(-columns(line) // 80)) for line in lines) <= 23
    assert all(line.isprintable() for line in lines)
    assert all(columns(line) <= 80 for line in lines if "onward " not in line)
    assert lines[0] == "Plan night is paused: 167 of 833 tasks landed, 166 need you, $500.00"
    assert {"Needs you", "Running", "Landed", "Waiting"} <= {line[:10].strip() for line in lines}
    assert "onward accept task-4" in map(str.strip, lines)
    assert lines[-1].endswith("onward plan status night --all")


def test_with_no_height_every_task_is_listed():
    text = "\n".join(map(str, screen(large_report("Why"), height=None)))
    assert all(f" task-{number}" in text for number in range(1000))
    assert "--all" not in text


def test_a_plan_that_has_spent_its_money_is_resumed_with_more():
    paused = replace(large_report("Why"), max_cost=480)
    assert next_command(paused) == "onward plan resume night --max-cost 980.00"
    assert next_command(replace(paused, max_cost=501)) == "onward plan resume night"


def test_the_screen_leads_from_a_question_to_the_landing(machine, plans, rings):
    plans.write(sections(lexer="", parser="lexer", docs="parser"))
    plans.does("lexer", "docs")
    plans.asks("parser", "Which colour?")
    ran = machine.text("plan", "run", "night.md", "--check", "true")
    assert ran.code == 3
    assert "Landed    lexer" in ran.err
    assert ran.out == machine.text("plan", "status").out
    assert ran.out.startswith("Plan night needs you: 1 of 3 tasks landed, 1 needs you, $")
    assert "Needs you parser  Asks: Which colour?" in ran.out
    assert "verified: `true` passed, 1 file +1 -0" in ran.out
    assert "Waiting   docs  Waits for parser" in ran.out

    [ring] = rings("needs_you")  # and none for the run of lexer, or for that of parser
    assert (ring["ONWARD_PLAN"], ring["ONWARD_MESSAGE"] + "\n") == ("night", ran.out)
    assert ring["input"] == plans.status().json

    listed = machine.text("status").out
    assert "(plan night) Asks: Which colour?" in listed
    assert machine.text(*command_in(listed, "plan status")).out == ran.out
    assert machine.onward("status", "parser")["plan"] == "night"
    for name, said in (("docs", "has not started its task docs"), ("night", "is a plan")):
        refused = machine.text("wait", name)
        assert said in refused.err
        assert command_in(refused.err, "plan status") == ["plan", "status", "night"]

    plans.does("parser")
    machine.text(*command_in(ran.out, "continue"))
    waited = machine.text("plan", "wait")
    assert waited.code == 0
    assert [each["ONWARD_STATE"] for each in rings("done")] == ["needs_you", "done"]
    used = machine.onward("usage")["plans"]
    assert [(each["plan"], each["runs"]) for each in used] == [("night", 4)]
    assert used[0]["cost_usd"] == pytest.approx(plans.status()["cost_usd"])

    def clean():
        return {each["task"] for each in machine.onward("gc", "--older-than", "0s")["removed"]}

    assert not clean() & {"lexer", "plan/night"}
    landed = machine.text(*command_in(waited.out, "plan land"))
    assert (landed.code, landed.out.split(":")[0]) == (0, "Plan night has landed")
    assert clean() >= {"lexer", "plan/night"}
    assert machine.git("branch", "--list", plans.branch) == ""
    assert states(plans.status()) == dict.fromkeys(("lexer", "parser", "docs"), "landed")
    assert "Plan night" not in machine.text("status").out
    assert machine.onward("undo", "docs").code == 0
    assert not (machine.project / "docs.txt").exists()


def test_a_plan_outlives_those_who_follow_it_but_not_stop_all(machine, plans):
    plans.write(sections(a="", b=""))
    plans.holds("a")
    follower = machine.spawn("onward", "plan", "run", "night.md", "--check=true", "--parallel=1")
    next(line for line in follower.stderr if "Running   a" in line)
    follower.send_signal(signal.SIGINT)
    assert "Watch it again: onward plan wait night" in follower.stderr.read()
    waited = plans.command("wait", "--timeout", "0.1")
    assert (waited.code, states(waited)) == (8, {"a": "running", "b": "waiting"})

    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split(" ")) - 1)}
        offered = machine.text(env={"_ONWARD_COMPLETE": "bash_complete", **words}).out
        return [each.partition(",")[2] for each in offered.split()]

    assert completions("onward plan wait n") == ["night"]
    assert completions("onward plan skip night ") == ["a", "b"]

    machine.onward("stop", "--all", "--dry-run")
    assert plans.status()["state"] == "running"
    assert [each["task"] for each in machine.onward("stop", "--all").json] == ["a"]
    stopped = plans.status()
    assert (stopped.code, stopped["state"]) == (3, "stopped")
    assert states(stopped) == {"a": "waiting", "b": "waiting"}


def test_a_killed_plan_ends_the_wait_and_is_reported(machine, plans, rings):
    plans.write(sections(a=""))
    plans.holds("a")
    plan_id = plans.run("--detach")["id"]
    follower = machine.spawn("onward", "plan", "wait")
    next(line for line in follower.stderr if "Running   a" in line)
    processes.send(latest_driver(machine.state / "plans" / plan_id).driver, signal.SIGKILL)
    assert command_in(follower.stdout.read(), "plan") == ["plan", "resume", "night"]
    assert follower.wait() == 3
    assert "was interrupted" in rings("lost")[0]["ONWARD_MESSAGE"]
    [warning] = [each for each in machine.onward("doctor")["checks"] if each["name"] == "plan"]
    assert warning["hint"].endswith("onward plan resume night")


def test_a_pause_notifies_with_its_reason(machine, plans, rings):
    plans.write(sections(a="", b="", c=""))
    machine.write({".onward.toml": 'setup = ["false"]\n'})

    paused = plans.run("--trust")

    assert (paused.code, paused["state"]) == (3, "paused")
    assert rings("paused")[-1]["input"]["reason"] == paused["reason"]


def test_a_task_that_was_sent_away_can_be_skipped(machine, plans):
    add_remote(machine)
    plans.write(sections(a="", b="a"))
    plans.asks("a")
    plans.does("b")
    plans.run()

    assert machine.onward("send", "a", "--no-encrypt").code == 0

    sent = plans.status()["tasks"][0]
    assert (sent["state"], sent["next"]) == ("needs_you", "onward plan skip night a")
    machine.text(*command_in(sent["next"], "plan skip"))
    assert states(plans.wait()) == {"a": "skipped", "b": "landed"}


def test_a_finished_plan_lands_new_work_on_a_task_that_was_undone(machine, plans):
    plans.write(sections(a=""))
    plans.does("a")
    plans.run()

    machine.onward("undo", "a")

    assert plans.status()["state"] == "needs_you"
    plans.does("a", files={"a.txt": "better\n"})
    machine.onward("continue", "a", "Do it better.")
    assert (plans.wait()["state"], plans.show("a.txt")) == ("done", "better\n")


def test_running_the_file_again_keeps_parallel(machine, plans):
    plans.write(sections(a=""))
    plans.asks("a")
    for flags, wanted in ((["--parallel=5"], 5), ([], 5), (["--parallel=2"], 2)):
        plan_id = plans.run(*flags)["id"]
        with machine.registry() as registry:
            assert plan_by_id(registry, plan_id).choices.parallel == wanted
