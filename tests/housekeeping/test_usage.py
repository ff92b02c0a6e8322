"""`usage` adds up what the runs on this machine have spent."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK


def test_it_adds_up_cost_and_false_dones_and_never_takes_unknown_for_zero(machine, model):
    model.plays(*report(), Write("calc.py", MENDED), *report())
    claude = machine.run("--worktree", "--check", QUICK_CHECK)
    model.plays(*report(task="u"))
    machine.write({"docs/a.md": ""})
    codex = machine.run("--agent", "codex", "-C", "docs", task="u")

    used = machine.onward("usage", "--since", "7d").json

    total, agents = used["total"], {each["agent"]: each for each in used["agents"]}
    assert agents["claude"]["cost_usd"] == total["cost_usd"] == claude["cost_usd"] > 0
    assert (agents["codex"]["cost_usd"], total["unknown_cost_runs"]) == (None, 1)
    assert total["tokens"] == {k: n + codex["tokens"][k] for k, n in claude["tokens"].items()}
    assert (total["runs"], total["dones"], total["false_dones"]) == (2, 3, 1)
    assert total["seconds"] > 0
    assert used["repositories"] == [total | {"repository": "app", "folder": str(machine.project)}]
    assert sum(day["runs"] for day in used["days"]) == 2
    rows = {line.split()[0]: line for line in machine.text("usage").out.split("\n") if line}
    assert ("$" in rows["codex"], "unknown" in rows["codex"]) == (False, True)
    assert "+ unknown" in rows["Total"]
    assert machine.onward("usage", "--since", "0s")["total"]["runs"] == 0


@pytest.mark.parametrize("age", ["7", "-1d", "soon", ""])
def test_an_unclear_age_is_refused(bare_machine, age):
    result = bare_machine.onward("usage", f"--since={age}")

    assert (result.code, "7d" in result["error"]["message"]) == (2, True)
