"""Throttles and overloads are tried again. Usage limits are not."""

import json
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from onward.agents import AGENTS
from onward.model.options import AgentName, Options
from onward.runs import throttles
from tests.rig.anthropic import rate_limited
from tests.rig.machine import eventually
from tests.rig.script import Refuse, report

THROTTLE = "API Error: Server is temporarily limiting requests (not your usage limit) · Slow down"


def kind_of(agent, *records):
    stream = AGENTS[AgentName(agent)].stream()
    for record in records:
        list(stream.read(json.dumps(record).encode()))
    return "throttle" if stream.result.throttled else stream.result.out_of


def failure(agent, message, status=None):
    if agent == "codex":
        return {"type": "turn.failed", "error": {"message": message}}
    result = {"result": message, "api_error_status": status}
    return {"type": "result", "subtype": "success", "is_error": True, **result}


@pytest.mark.parametrize(
    ("name", "message", "kind"),
    [
        ("claude", THROTTLE, "throttle"),
        ("claude", "API Error: 529 Overloaded.", "throttle"),
        ("claude", "You're out of extra usage · resets 3pm (UTC)", "allowance"),
        ("claude", "You're out of usage credits.", "allowance"),
        ("claude", "Credit balance is too low", "allowance"),
        ("claude", "API Error: 500 Internal server error", None),
        ("claude", "API Error: 502 Bad Gateway", "throttle"),
        ("claude", "API Error: 504 Gateway Timeout", "throttle"),
        ("codex", "unexpected status 502 Bad Gateway: <html>", "throttle"),
        ("codex", "unexpected status 504 Gateway Timeout", "throttle"),
        ("codex", "exceeded retry limit, last status: 429 Too Many Requests", "throttle"),
        ("codex", "Selected model is at capacity. Please try a different model.", "throttle"),
        ("codex", "We’re currently experiencing high demand", "throttle"),
        ("codex", "Your workspace is out of credits. Add credits to continue.", "allowance"),
        ("codex", "You hit your spend cap set in your workspace.", "allowance"),
        ("codex", "unexpected status 401 Unauthorized", None),
    ],
)
def test_the_wording_tells_a_throttle_from_a_limit(name, message, kind):
    assert kind_of(name, failure(name, message)) == kind


@pytest.mark.parametrize(
    ("info", "status", "kind"),
    [
        ({"rateLimitType": "seven_day"}, 429, "allowance"),
        ({}, 429, "throttle"),
        ({"rateLimitType": "five_hour", "isUsingOverage": True}, 429, "throttle"),
        ({"rateLimitType": "five_hour"}, 401, None),
    ],
)
def test_the_event_decides_whatever_the_wording(info, status, kind):
    event = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", **info}}

    assert kind_of("claude", event, failure("claude", "Not now.", status)) == kind


def test_a_throttled_step_is_tried_again_and_counts_once(machine, model, agent):
    write, end = report()
    model.plays(write, Refuse(500 if agent == "codex" else 429), end)

    result = machine.run("--max-steps", "1", "--on-limit", "switch")

    assert (result["state"], result["steps"], result["agent"]) == ("done", 1, agent)
    assert "The model service is busy" in machine.text("watch", "t").err


@pytest.mark.stand_in_agents
def test_the_time_limit_ends_the_retries(machine, model):
    model.plays(*[Refuse(529) for _ in range(9)])

    result = machine.run("--timeout", "1.5")

    assert (result["state"], result["problem"]["kind"]) == ("unfinished", "out_of_time")


@pytest.mark.stand_in_agents
def test_a_run_that_waits_to_retry_says_so_and_can_be_stopped(machine, model):
    model.plays(*[Refuse(529) for _ in range(9)])
    machine.run("--detach")

    eventually(lambda: "the model service is busy" in machine.text("status", "t").out)

    machine.onward("stop", "t")
    assert machine.onward("status", "t")["state"] == "stopped"


@pytest.mark.parametrize(
    ("timeout", "has_worked", "retries"), [(None, False, 8), (None, True, 50), (9000, False, 99)]
)
def test_retries_are_bounded_unless_a_time_limit_is(monkeypatch, timeout, has_worked, retries):
    pauses = []
    monkeypatch.setattr(throttles, "time", SimpleNamespace(sleep=pauses.append, time=time.time))
    recorder = Mock()
    recorder.task.is_of_a_plan = False
    recorder.task.options, recorder.run.spec.agent = Options(timeout=timeout), AgentName.CLAUDE
    waits = throttles.Throttles(recorder)

    assert sum(waits.wait("Busy.", has_worked=has_worked) for _ in range(99)) == retries
    assert pauses[:3] == ([1, 1, 1] if has_worked else [1, 4, 15])


def test_a_time_limit_names_the_throttle_that_used_it_up(monkeypatch):
    monkeypatch.setattr(throttles, "time", SimpleNamespace(sleep=Mock(), time=time.time))
    recorder = Mock()
    recorder.task.is_of_a_plan = False
    recorder.task.options, recorder.run.spec.agent = Options(timeout=8), AgentName.CLAUDE
    waits = throttles.Throttles(recorder)

    waits.wait("Slow down.", has_worked=False)
    during = throttles.out_of_time(recorder).problem.message
    waits.lifted()

    assert during == "The time limit of 8 s ran out. The model service was busy: Slow down."
    assert throttles.out_of_time(recorder).problem.message == "The time limit of 8 s ran out."


def test_a_subscription_s_throttle_passes_and_its_limit_ends_the_run(machine, model, loopback_only):
    machine.subscribe()
    resets_at = int(time.time()) + 4000
    limit = rate_limited(status="rejected", reset=resets_at, representative_claim="five_hour")
    model.plays(rate_limited(), limit)

    result = machine.run()

    assert (result["state"], result["problem"]["kind"]) == ("unfinished", "usage_limit")
    assert (machine.stored_run().facts.resets_at, len(model.requests)) == (resets_at, 2)
