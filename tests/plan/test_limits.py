"""A plan at its cost limit, at usage limits, in outages, and when its tasks keep failing."""

import random
import time

import pytest

from onward.runs.plan_shares import next_share
from tests.rig.machine import MENDED, TEST, eventually
from tests.rig.plans import Plans, sections, states
from tests.rig.script import Drop, Refuse, Shell, review, usage_limit

REPLY = 0.00105  # what Claude Code charges for one scripted reply
SIGNED_OUT = {"type": "authentication_error", "message": "invalid x-api-key"}


@pytest.fixture
def plans(machine):
    return Plans(machine)


def reason(result, name):
    return next(task["reason"] for task in result["tasks"] if task["task"] == name)


def test_what_is_spent_and_shared_out_never_exceeds_the_cap():
    for seed in range(300):
        dice = random.Random(seed)
        cap, parallel = round(10 ** dice.uniform(-4, 4), 6), dice.randint(1, 8)
        spent, shares = 0, []
        for _ in range(100):
            if shares and dice.random() < 0.45:
                share = shares.pop(dice.randrange(len(shares)))
                spent += dice.choice([0, share, round(share * dice.random(), 6)])
            elif share := next_share(cap, spent, shares, parallel):
                shares.append(share)
            else:  # nobody is refused while money is free
                assert spent + sum(shares) == pytest.approx(cap, abs=1e-6), seed
            assert spent + sum(shares) <= cap + 1e-9, seed


def test_a_conflict_that_is_resolved_for_plan_land_counts_towards_the_cost(machine, plans):
    plans.write(sections(a=""))
    plans.does("a")
    before = plans.run()["cost_usd"]
    machine.write({"a.txt": "mine\n"})
    machine.commit()
    plans.does("night", files={"a.txt": "mine\na\n"})

    landed = plans.command("land")

    assert (landed["state"], landed["tasks"][0]["cost_usd"]) == ("landed", before)
    assert landed["cost_usd"] == pytest.approx(before + 3 * REPLY)


def test_parallel_runs_share_the_cap_and_continue_once_it_is_raised(plans, model):
    plans.write(sections(a="", b="", c="a"))
    held = [plans.holds(name) for name in "ab"]
    for name in "ab":
        plans.plays(name, *[Shell("ls") for _ in range(20)])
    plans.run("--max-cost", "0.009", "--max-steps", "1", "--detach")
    for hold in held:
        hold.wait()
    shares = [path.read_text() for path in plans.machine.state.glob("plans/*/shares/*")]
    assert shares == ["0.003000", "0.003000"]
    for hold in held:
        hold.release()

    paused = plans.wait()

    assert (paused.code, paused["state"]) == (3, "paused")
    assert "onward plan resume night --max-cost" in paused["reason"]
    assert set(states(paused).values()) == {"waiting"}
    assert 0.009 <= paused["cost_usd"] <= 0.009 + 2 * REPLY
    assert paused["cost_usd"] == pytest.approx(len(model.requests) * REPLY, abs=1e-4)

    asked = len(model.requests)
    by_hand = plans.machine.onward("continue", "a")
    assert (by_hand["problem"]["kind"], len(model.requests)) == ("plan_out_of_budget", asked)

    model.turns.clear()
    plans.does("a", "b", "c")
    plans.command("resume", "night", "--max-cost", "1")
    assert set(states(plans.wait()).values()) == {"landed"}


@pytest.mark.slow
def test_a_run_outlasts_its_share_and_its_last_reply_is_not_asked_for_twice(plans, model):
    plans.write(sections(a=""))
    plans.plays("a", *[Shell("ls") for _ in range(4)])
    plans.does("a")  # the second share is used up by the last of these three replies

    result = plans.run("--max-cost", "0.012", "--max-steps", "1")

    assert (states(result), len(model.requests)) == ({"a": "landed"}, 7)


@pytest.mark.stand_in_agents
@pytest.mark.parametrize(
    ("flags", "is_told"),
    [((), False), (("--review",), True), (("--agent", "codex"), True)],
)
def test_the_start_says_what_the_cap_cannot_cover(plans, flags, is_told):
    plans.write(sections(a=""))
    plans.holds("a")

    started = plans.machine.text(
        "plan", "run", "night.md", "--check", "true", "--max-cost", "5", "--detach", *flags
    )

    assert ("Codex reports no cost" in started.out + started.err) is is_told


@pytest.mark.stand_in_agents
def test_a_usage_limit_holds_back_its_agent_and_leaves_its_place_to_the_other(plans):
    plans.write("## a\nDo a.\n## b\nDo b.\n## c\nAgent: codex\nDo c.\n")
    plans.plays("a", usage_limit("claude", int(time.time()) + 3600))
    plans.does("c")
    plans.run("--parallel", "1", "--detach")

    status = plans.reaches(a="running", b="waiting", c="landed")

    assert (status.code, plans.told("b")) == (8, [])
    assert reason(status, "b").startswith("Waits for Claude Code's usage limit, which resets at")


@pytest.mark.stand_in_agents
def test_after_the_reset_a_task_waits_for_its_place_and_all_land(plans):
    plans.write("## a\nDo a.\n## b\nDo b.\n## c\nAgent: codex\nDo c.\n")
    plans.plays("a", usage_limit("claude", int(time.time())))
    hold = plans.holds("c")
    plans.does("a", "b", "c")
    plans.run("--parallel", "1", "--detach")

    hold.wait()
    eventually(
        lambda: "a.txt" in plans.files() or "a place" in plans.machine.text("status", "a").out
    )
    hold.release()

    assert set(states(plans.wait()).values()) == {"landed"}


@pytest.mark.stand_in_agents
def test_after_a_switch_later_tasks_start_on_the_other_agent(plans):
    plans.write(sections(a="", b="a"))
    plans.plays("a", usage_limit("claude", int(time.time()) + 3600))
    plans.does("a", "b")

    assert plans.run("--on-limit", "switch").code == 0

    with plans.machine.registry() as registry:
        agents = {t.name: [r.spec.agent for r in t.history.runs] for t in registry.tasks()}
    assert agents == {"a": ["claude", "codex"], "b": ["codex"]}


@pytest.mark.slow
def test_with_both_agents_at_a_limit_the_one_that_resets_first_goes_on(plans):
    plans.write(sections(a=""))
    now = int(time.time())
    plans.plays("a", usage_limit("claude", now), usage_limit("codex", now + 86400))
    plans.does("a")

    assert states(plans.run("--on-limit", "switch")) == {"a": "landed"}


@pytest.mark.stand_in_agents
def test_a_user_who_set_stop_keeps_it(plans):
    plans.machine.configure('on_limit = "stop"\n')
    plans.write(sections(a="", b=""))
    plans.plays("a", usage_limit("claude", int(time.time()) + 3600))
    plans.run("--parallel", "1", "--detach")

    status = plans.reaches(a="needs_you", b="waiting")

    assert "usage limit" in reason(status, "b")


def test_an_overloaded_and_a_dropped_reply_fail_no_task(plans, agent):
    plans.write(sections(a=""))
    overloaded = Refuse(529, {"type": "overloaded_error", "message": "Overloaded"})
    plans.plays("a", overloaded, Shell("ls"), Drop(), Shell("ls"), Refuse(500))
    plans.does("a")

    assert states(plans.run("--agent", agent, "--max-steps", "1")) == {"a": "landed"}


@pytest.mark.slow
def test_a_second_opinion_is_asked_again_and_counts(plans, machine, model):
    machine.write({"calc.py": MENDED})
    plans.write(sections(a=""))
    as_text = {"calc.py": MENDED.replace("a + b", "str(a + b)")}
    plans.does("a", files=as_text | {"test_calc.py": TEST.replace("== 5", '== "5"')})
    model.plays(Drop(), usage_limit("claude", int(time.time())), review())

    result = plans.run("--max-cost", "1", check="pytest -q")

    assert states(result) == {"a": "landed"}
    assert result["cost_usd"] == pytest.approx((len(model.requests) - 2) * REPLY, abs=1e-4)


@pytest.mark.slow
def test_what_a_stopped_step_spent_counts(plans):
    plans.write(sections(a=""))
    plans.plays("a", Shell("ls"), Shell("ls"))
    hold = plans.holds("a")
    plans.run("--max-cost", "1", "--detach")
    hold.wait()

    assert plans.command("stop", "night")["cost_usd"] == pytest.approx(2 * REPLY, abs=1e-4)


@pytest.mark.stand_in_agents
def test_three_like_failures_pause_the_plan_and_resume_tries_them_again(plans):
    plans.write(sections(a="", b="", c="", d=""))
    for name in "abc":
        plans.plays(name, Refuse(401, SIGNED_OUT))

    paused = plans.run("--parallel", "1")

    assert (paused.code, paused["state"], states(paused)["d"]) == (3, "paused", "waiting")
    assert "3 tasks in a row failed the same way (a, b, c)" in paused["reason"]
    assert "invalid x-api-key" in paused["reason"]

    plans.does(*"abcd")
    plans.command("resume", "night")
    assert set(states(plans.wait()).values()) == {"landed"}


@pytest.mark.stand_in_agents
def test_unlike_failures_do_not_pause_the_plan(plans):
    plans.write(sections(a="", b="", c="", d=""))
    for name, status in zip("abc", (401, 403, 401), strict=True):
        plans.plays(name, Refuse(status, {"message": f"refused with {status}"}))
    plans.does("d")

    result = plans.run("--parallel", "1")

    assert (result["state"], states(result)["d"]) == ("needs_you", "landed")


@pytest.mark.stand_in_agents
@pytest.mark.parametrize("broken", ["check", pytest.param("setup", marks=pytest.mark.slow)])
def test_resume_takes_up_the_fix_for_a_broken_base(plans, machine, broken):
    plans.write(sections(a="", b="", c=""))
    check = "test -f fixed" if broken == "check" else "true"
    if broken == "setup":
        machine.configure('setup = ["test -f fixed"]\n')
    else:
        plans.does(*"abc")

    paused = plans.run("--max-steps", "1", check=check)

    assert (paused["state"], "test -f fixed" in paused["reason"]) == ("paused", True)

    machine.write({"fixed": ""})
    machine.commit("Fix the base")
    plans.does(*"abc")
    plans.command("resume", "night")
    assert set(states(plans.wait()).values()) == {"landed"}
