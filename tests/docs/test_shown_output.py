"""The tutorial and the README show what their commands really print."""

import pytest

from tests.docs.numbers_plan import GUIDE
from tests.docs.scenes import oblige
from tests.docs.shown_output import RENEW, REPLAYED, Reader, replayed
from tests.rig.machine import ROOT
from tests.rig.team import files_in


@pytest.mark.parametrize("page", REPLAYED)
@pytest.mark.stand_in_agents
@pytest.mark.slow
def test_a_page_shows_the_real_output(page, machine):
    before = files_in(machine.home)
    assert replayed(page, machine) == (ROOT / page).read_text(), f"To renew it: {RENEW}"
    after = files_in(machine.home)
    if page != GUIDE:  # the others use the practice project, which must keep to its own folder
        assert {name: after[name] for name in after if not name.startswith("practice/")} == before


@pytest.mark.slow
def test_the_practice_project_can_use_a_real_agent(machine):
    oblige(machine)
    reader = Reader(machine)
    reader.types("onward demo --project ~/'my $5 café' --real-agent")
    reader.types("source ~/'my $5 café'/alice.sh")
    reader.types("onward run 'add sales tax' --task tax --worktree")
    reader.types("onward send tax --to bob")
    reader.types("source ~/'my $5 café'/bob.sh")
    reader.types("onward take tax --trust")
    reader.types("onward continue tax 'use 20%'")
    assert (machine.home / "my $5 café/bob/worktrees/tax/tax.txt").exists()
    assert "add sales tax" in machine.model.sent()


@pytest.mark.stand_in_agents
def test_the_practice_project_overwrites_nothing(machine):
    before = files_in(machine.project)
    refused = machine.onward("demo", "--project", ".")
    assert (refused.code, refused["error"]["kind"]) == (1, "path_taken")
    assert files_in(machine.project) == before
