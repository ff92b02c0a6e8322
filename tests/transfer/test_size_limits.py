"""Limits past which something is left behind, and the rest goes on."""

import os

import pytest

from tests.rig.parcels import Forgery
from tests.rig.team import kinds
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents


def test_send_leaves_behind_and_names_what_is_too_large_or_too_deep(machine):
    worktree = finished_task(machine, check=None)
    [transcript] = machine.home.glob(".claude/projects/*/*.jsonl")
    side, handoff = transcript.with_suffix("") / "tool-results", worktree / ".onward/t"
    machine.write({"large.txt": "", "small.txt": "x"}, side)
    os.truncate(side / "large.txt", 100_000_001)
    machine.write({"large.md": "x" * 5_000_001, "small.md": "x"}, handoff)
    with transcript.open("a") as file:
        file.write('{"deep":' * 250 + "1" + "}" * 250 + "\n")

    sent = machine.onward("send", "t", "--file", machine.root, "--no-encrypt")

    left, parcel = kinds(sent, "left_behind"), Forgery(sent["file"])
    assert "large.md" in left["document"]
    assert "1 damaged line, side/tool-results/large.txt" in left["session_part"]
    names = {name.rpartition("/")[2] for name in parcel.members}
    assert {name for name in names if name.startswith(("large", "small"))} == {
        "small.md",
        "small.txt",
    }
    assert b'"deep"' not in parcel.everything
