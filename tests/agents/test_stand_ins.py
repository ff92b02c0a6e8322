"""The stand-ins give Onward what the real CLIs give it, so other tests may rely on them."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Refuse, Shell, Write, report

pytestmark = pytest.mark.parametrize(
    "kind",
    [
        pytest.param("real", marks=pytest.mark.real_agents),
        pytest.param("stand-in", marks=pytest.mark.stand_in_agents),
    ],
)


def test_a_run_is_judged_resumed_and_failed_alike(machine, model, agent, kind):
    assert (machine.bin / agent).exists() == (kind == "stand-in")
    model.plays(Write("calc.py", MENDED), Shell("pytest -q"))
    model.plays(*report(command="pytest -q", artifacts=["calc.py"]))

    done = machine.run("--permissions", "shell", "--no-terminals", prompt="FIRST-PROMPT")

    assert done.outcome == (0, "done", "verified"), done.out
    assert (machine.project / "calc.py").read_text() == MENDED
    assert machine.onward("audit", "t")["tokens"]["output"] == 20 * len(model.requests) == 80

    # Claude Code asks again after a 400, and Codex has its own words for a 500.
    model.plays(Refuse(500 if agent == "claude" else 400, {"message": "NOT-TODAY"}))
    failed = machine.onward("continue", "t", "SECOND-PROMPT")

    assert (failed["state"], failed["session"]) == ("failed", done["session"])
    assert "NOT-TODAY" in failed.out
    assert all(text in model.sent() for text in ("FIRST-PROMPT", "1 passed", "SECOND-PROMPT"))
