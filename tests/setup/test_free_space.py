"""`doctor` does not pass a state folder whose disk is nearly full."""

import os

import pytest

from onward.actions.setup.doctor import examine_machine
from onward.system.home import Home

pytestmark = pytest.mark.stand_in_agents


@pytest.mark.parametrize(
    ("free", "level", "ending"),
    [
        (500_000, "error", "its disk is full"),
        (20_000_000, "warning", "its disk has only 20.0 MB free"),
        (200_000_000, "ok", "(0 tasks)"),
    ],
)
def test_the_free_space_decides(machine, monkeypatch, free, level, ending):
    disk = os.statvfs_result((1, 1, 10**12, free, free, 1000, 900, 900, 0, 255))
    monkeypatch.setattr(os, "statvfs", lambda _: disk)
    monkeypatch.chdir(machine.project)

    checks = examine_machine(Home.at(machine.state, machine.env)).checks

    [state] = [each for each in checks if each.name == "state"]
    assert (state.level, state.message.endswith(ending)) == (level, True)
