"""The trial for real accounts, played against the scripted model."""

import pytest

from tests.rig.machine import MENDED, ROOT
from tests.rig.script import Write, report, review

pytestmark = pytest.mark.slow

DOCUMENTED = 'def add(a, b):\n    """Add."""\n    return a + b\n'
RESOLVED = f"{DOCUMENTED}def negate(a):\n    return -a\n"


def trial(machine, **env):
    flags = ("-q", "-p", "pytest_timeout", "-p", "no:cacheprovider")
    command = ("python", "-m", "pytest", *flags, ROOT / "tests/real_accounts/trial.py")
    child = machine.spawn(*command, env=machine.env | {"COLD_STARTS": "1"} | env)
    output = "".join(child.communicate())
    return child.returncode, output


def test_the_trial_passes_when_the_agent_does_the_work(machine, model, agent):
    model.plays(Write("calc.py", MENDED), *report(), review())
    model.plays(Write("calc.py", DOCUMENTED), *report(), Write("calc.py", RESOLVED), *report())

    code, output = trial(machine, REAL_AGENTS=agent)

    assert (code, model.turns) == (0, []), output


def test_the_trial_fails_when_the_agent_does_not(machine):
    code, output = trial(machine, REAL_AGENTS="claude")

    assert (code, "`onward run` exited 1" in output) == (1, True), output


@pytest.mark.parametrize("env", [{}, {"REAL_AGENTS": "claude", "CI": "1"}])
def test_the_trial_asks_no_model_unless_a_person_wants_it(machine, model, env):
    code, output = trial(machine, **env)

    assert (code, "Set REAL_AGENTS" in output, model.requests) == (2, True, [])
