"""On a terminal, the table of tasks is no wider than the window."""

import sys

import click
import pytest

from onward.actions.task.status import all_statuses
from onward.cli.fitted_table import fitted_table
from onward.cli.report_output import show_table
from onward.model.text import columns
from onward.system.home import Home
from tests.rig.worktrees import mended_task

NAME = "mend-the-addition-of-two-numbers-in-the-calculator"


@pytest.mark.stand_in_agents
def test_it_fits_and_keeps_the_whole_name(machine, monkeypatch, capsys):
    mended_task(machine, task=NAME)
    reports = all_statuses(Home.at(machine.state, machine.env))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    for width in (60, 80, 200):
        monkeypatch.setenv("COLUMNS", str(width))
        show_table(reports)
        shown = click.unstyle(capsys.readouterr().out)

        assert max(map(columns, shown.splitlines())) <= width
        assert {NAME, "done", "verified"} <= set(shown.split())
    assert {"AGENT", "COST"} <= set(shown.split())


def test_a_note_in_wide_characters_is_wrapped_whole():
    rows = [("TASK", "STATE", ""), ("t", "done", "修" * 100)]

    lines = [click.unstyle(line) for line in fitted_table(rows, ["green"], (), 80)]

    assert (max(map(columns, lines)), "".join(lines).count("修")) == (80, 100)
