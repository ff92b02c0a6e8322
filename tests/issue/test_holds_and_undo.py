"""Holds stop what would reach the forge, and a merged pull request can be taken back."""

from pathlib import Path

import pytest

from tests.rig.issues import TASK, reviewed, started
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import report

pytestmark = pytest.mark.stand_in_agents

SECRET = {".env": "DB_PASSWORD=kT93mzQ1vLp08x\n"}


def branches(project):
    return {each["name"]: each["commit"]["id"] for each in project.api("GET", "/branches")}


@pytest.mark.parametrize("verb", ["review", "done"])
def test_held_work_is_not_pushed(project, verb):
    alice, worktree = project.alice, started(project)
    if verb == "done":
        reviewed(alice)
    before = branches(project)
    alice.write(SECRET, worktree)
    alice.model.plays(*report(task=TASK))  # the agent is asked once, and mends nothing

    refused = alice.onward("issue", verb, "1", "--anyway")

    assert (refused.code, [each["kind"] for each in refused["holds"]]) == (3, ["secret"])
    assert branches(project) == before
    assert project.api("GET", "/issues/1")["state"] == "open"


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_a_merged_pull_request_is_taken_back_locally(project, flags):
    alice = project.alice
    started(project)
    reviewed(alice)
    assert alice.onward("issue", "done", "1", *flags).code == 0
    merged = branches(project)["main"]

    undone = alice.onward("undo", TASK)

    assert undone.code == 0, undone.out
    assert alice.git("show", "main:calc.py") == BROKEN
    assert Path(undone["folder"], "calc.py").read_text() == MENDED
    assert alice.git("rev-parse", "main^").strip() == merged == branches(project)["main"]
