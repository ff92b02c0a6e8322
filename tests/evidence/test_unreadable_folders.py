"""No agent gets past the comparison of tests by making its folder hard to read."""

import pytest

from onward.system import git_rules
from tests.rig.machine import MENDED
from tests.rig.script import Shell, Write, report

pytestmark = pytest.mark.stand_in_agents

GUTTED = Write("test_calc.py", "def test_add():\n    pass\n")
FLAGS = ("--permissions", "shell", "--check", "pytest -q", "--max-steps", "1")


def test_a_folder_that_has_become_a_link_hides_nothing(machine):
    machine.write({"docs/conf.py": "A = 1\n"})
    machine.commit()
    linking = Shell("mv docs manual && ln -s manual docs && echo 'B = 2' >> manual/conf.py")
    machine.model.plays(linking, GUTTED, *report())

    result = machine.run(*FLAGS)

    assert result.outcome == (3, "done", "unverified")
    assert [hold["kind"] for hold in result["holds"]] == ["tests_changed"]
    machine.write({"more.txt": "1"})
    assert "verified" not in machine.onward("status", "t")["headline"]


def test_work_in_a_folder_that_is_too_large_is_unverified_until_git_ignores_the_bulk(machine):
    size = git_rules.MAX_CHANGED_BYTES + 1
    growing = Shell(f"python -c \"open('bulk', 'wb').truncate({size})\"")
    machine.model.plays(growing, Write("calc.py", MENDED), *report())

    result = machine.run(*FLAGS)

    assert (result["verdict"], "more than 2 GB" in result["reason"]) == ("unverified", True)
    machine.write({".gitignore": "bulk\n"})
    assert machine.onward("check", "t")["verdict"] == "verified"
