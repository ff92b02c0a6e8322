"""The queue, on a real server, with workers that do no work."""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from onward.fleet import client
from onward.fleet.encoding import CONVERTER
from onward.fleet.repositories import repository_id
from onward.fleet.status import why_queued
from onward.fleet.workflow import WORKFLOWS
from onward.model.fleet import Ending, Heartbeat, Outcome, Phase, RunIds
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Hold, Write, report

pytestmark = pytest.mark.stand_in_agents

HISTORIES = Path(__file__).with_name("histories")
SHOP = "git.example.com/acme/secret-shop"


def ids(task, agent="claude", repository=SHOP):
    return RunIds(task, "run1", repository_id(repository), agent)


def idle_worker(fleet, name, **settings):
    machine = fleet.add_worker(name)
    fleet.configure(machine, **settings)
    script = Path(__file__).with_name("idle_worker.py")
    machine.process = machine.spawn(sys.executable, "-P", script, name, "claude", SHOP)
    eventually(lambda: name in [each["name"] for each in fleet.status()["workers"]], pause=0.2)
    return machine


def waits(fleet):
    return {each["task_id"]: each["why"] for each in fleet.status()["queued"]}


def running(fleet, run, attempt=1):
    def look():
        seen = client.describe(fleet.home_of(fleet.sender), run)
        return seen.host and seen.heartbeat and seen.attempt >= attempt and seen

    return eventually(look, pause=0.2)


def record(fleet, workflow_id, name):
    """With RECORD_HISTORIES=SUFFIX, adds the workflow's history to those that are replayed."""
    if suffix := os.environ.get("RECORD_HISTORIES"):
        where = ("--namespace", fleet.settings["namespace"], "--workflow-id", workflow_id)
        shown = fleet.temporal.command("workflow", "show", *where, "--output", "json")
        events = ",\n".join(map(json.dumps, json.loads(shown.stdout)["events"]))
        (HISTORIES / f"{name}-{suffix}.json").write_text(f'{{"events": [\n{events}\n]}}\n')


def test_status_shows_the_workers_and_why_each_run_waits(fleet):
    home = fleet.home_of(fleet.sender)
    assert client.describe(home, ids("first")).phase is Phase.UNKNOWN
    for task in ("first", "first", "unwanted"):
        client.start(home, ids(task))
    eventually(lambda: waits(fleet) == {"first": "no_worker", "unwanted": "no_worker"})
    assert why_queued(home, ids("first")) == "no worker is running"
    client.cancel(home, ids("unwanted"))
    assert client.describe(home, ids("unwanted")).outcome == Outcome(Ending.STOPPED)

    worker = idle_worker(fleet, "big-box")
    seen = running(fleet, ids("first"))
    assert (seen.phase, seen.host) == (Phase.RUNNING, "big-box")
    assert seen.heartbeat == Heartbeat("working", 3)
    record(fleet, ids("first").workflow_id, "under-way")
    for run in (ids("second"), ids("other", repository="elsewhere"), ids("codex", "codex")):
        client.start(home, run)
    expected = {"second": "all_busy", "other": "no_repository", "codex": "no_agent"}
    eventually(lambda: waits(fleet) == expected, pause=0.2)

    assert fleet.sender.onward("fleet", "status")["workers"] == [
        {"name": "big-box", "repositories": [SHOP], "agents": ["claude"], "slots": 1, "busy": 1}
    ]
    shown = fleet.sender.text("fleet", "status").out
    assert "1 worker, 1 running, 3 queued" in shown
    assert f"big-box  1/1   claude  {SHOP}" in shown
    assert "running on big-box" in shown
    assert "queued: no worker with this repository has codex" in shown
    checks = {each["name"]: each for each in fleet.sender.onward("doctor")["checks"]}
    assert (checks["fleet"]["level"], checks["fleet"]["message"][-8:]) == ("ok", "1 worker")

    client.cancel(home, ids("first"))
    assert client.wait(home, ids("first"), 90).outcome == Outcome(Ending.STOPPED, "", "c0ffee")
    record(fleet, ids("first").workflow_id, "stopped")
    assert client.wait(home, ids("codex", "codex"), 0.1).phase is Phase.QUEUED
    worker.write({"finish": ""})
    assert client.wait(home, ids("second"), 45).outcome.ending is Ending.FINISHED
    client.start(home, ids("second"))
    client.cancel(home, ids("second"))
    assert client.describe(home, ids("second")).outcome.ending is Ending.FINISHED
    record(fleet, ids("second").workflow_id, "finished")


def test_a_dead_worker_is_not_listed_and_its_run_is_queued_again(fleet):
    fleet.configure(fleet.sender, lost_after=4)
    home, worker = fleet.home_of(fleet.sender), idle_worker(fleet, "doomed", lost_after=4)
    client.start(home, ids("t"))
    running(fleet, ids("t"))

    worker.process.kill()

    eventually(lambda: waits(fleet) == {"t": "no_worker"}, pause=0.2)
    assert fleet.status()["workers"] == []
    seen = client.describe(home, ids("t"))
    assert (seen.phase, seen.host, seen.heartbeat.steps) == (Phase.QUEUED, None, 3)
    idle_worker(fleet, "heir").write({"finish": ""})
    assert client.wait(home, ids("t"), 45).outcome.ending is Ending.FINISHED
    record(fleet, ids("t").workflow_id, "taken-over")
    if os.environ.get("RECORD_HISTORIES"):
        where = ("--namespace", fleet.settings["namespace"], "--output", "json")
        query = "WorkflowType = 'onward-worker' AND ExecutionStatus = 'Completed'"
        listed = fleet.temporal.command("workflow", "list", *where, "--query", query)
        record(fleet, json.loads(listed.stdout)[0]["execution"]["workflowId"], "worker-gone")


def test_the_queue_and_the_workers_outlast_a_restart_of_the_server(fleet):
    home, worker = fleet.home_of(fleet.sender), idle_worker(fleet, "box")
    client.start(home, ids("first"))
    running(fleet, ids("first"))
    client.start(home, ids("second"))

    fleet.temporal.restart()

    assert running(fleet, ids("first")).attempt == 1
    eventually(lambda: waits(fleet) == {"second": "all_busy"}, pause=0.2)
    worker.write({"finish": ""})
    for task in ("first", "second"):
        assert client.wait(home, ids(task), 90).outcome.ending is Ending.FINISHED


def test_the_server_stores_no_names_and_no_error_text(fleet):
    home, worker = fleet.home_of(fleet.sender), idle_worker(fleet, "private-box")
    worker.write({"fail": "cannot open the payroll"})
    client.start(home, ids("t"))
    running(fleet, ids("t"), attempt=2)

    stored = fleet.temporal.stored()

    assert repository_id(SHOP).encode() in stored
    for text in ("payroll", "secret-shop", "private-box", "idle_worker", str(worker.root)):
        assert text.encode() not in stored
    assert f"{worker.process.pid}@{socket.gethostname()}".encode() not in stored


def test_a_run_that_ends_while_the_server_is_down_is_not_repeated_and_leaves_no_text(fleet):
    home, worker = fleet.sender, fleet.worker("private-box", "--trust")
    worker.model.plays(hold := Hold(), Write("calc.py", MENDED), *report(task="wages"))
    flags = ("--remote", "--detach", "--check", "test -f calc.py")
    home.run(*flags, prompt="Fix the payroll.", task="wages")
    hold.wait()
    [shown] = eventually(lambda: fleet.status()["running"], pause=0.2)
    assert (shown["task"], shown["host"]) == ("wages", "private-box")

    fleet.temporal.kill()
    hold.release()
    done = home.onward("wait", "wages")
    asked = len(worker.model.requests)
    fleet.temporal.start()

    assert (*done.outcome, done["steps"]) == (0, "done", "verified", 1)
    eventually(lambda: not any(fleet.status()[each] for each in ("running", "queued")), 90, 0.3)
    assert len(worker.model.requests) == asked
    stored = fleet.temporal.stored()
    assert shown["task_id"].encode() in stored
    for text in ("payroll", "wages", "calc.py", "private-box", home.root, worker.root):
        assert str(text).encode() not in stored


@pytest.mark.parametrize("file", sorted(HISTORIES.glob("*.json")), ids=lambda file: file.stem)
def test_a_recorded_history_replays(file):
    """If this fails, an upgrade would break runs under way. Fix the workflow, not the file."""
    runner = UnsandboxedWorkflowRunner()
    options = {"data_converter": CONVERTER, "workflow_runner": runner, "debug_mode": True}
    history = WorkflowHistory.from_json(file.stem, file.read_text())

    replayed = asyncio.run(Replayer(workflows=WORKFLOWS, **options).replay_workflow(history))

    assert replayed.replay_failure is None
