"""The tools, on a task that a person has sent to the fleet."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.mcp_client import Client
from tests.rig.script import Write, report

pytestmark = pytest.mark.stand_in_agents


def test_an_agent_stops_continues_and_follows_a_remote_task(fleet):
    home, worker = fleet.sender, fleet.add_worker("w1")
    worker.model.plays(Write("calc.py", MENDED), *report())
    home.run("--remote", "--detach", "--check", "grep -q 'a + b' calc.py")
    client = Client(home)

    [queued] = client("status")["tasks"]
    assert (queued["action"], queued["headline"]) == ("POLL", "Queued: no worker is running")
    assert client("stop", task="t")["state"] == "stopped"

    fleet.start(worker, "--trust")
    client("continue", task="t")
    done = client.until_it_ends("t")

    assert (done["action"], done["verdict"], done["host"]) == ("CONSUME", "verified", "w1")
    assert any(each.endswith("calc.py") for each in client("audit", target="t")["files_written"])
    assert not home.model.requests
