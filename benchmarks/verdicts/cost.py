"""What judging costs on a real library's suite, beside the check alone."""

import shutil
import statistics
import time
from collections.abc import Iterator

from benchmarks.measuring import Figure, scratch_machine, seconds
from benchmarks.verdicts.agent import Agent
from benchmarks.verdicts.loading import Edits
from tests.rig.machine import ROOT, Machine

LIBRARY = ROOT / ".tools/pyasn1/source"
CHECK = "pytest -q"
ROUNDS = 7
LIMIT = 1.5

_METHOD = "    def hasName(self, name):\n        return name in self.__names\n\n"
_CODE = Edits(
    replace=[("pyasn1/type/namedval.py", "    def getName(", f"{_METHOD}    def getName(")]
)
# One test is edited and one is added, so that both crossings have something to run.
_TESTS = Edits(
    replace=[
        (
            "tests/type/test_namedval.py",
            "    def testLen(self):\n",
            "    def testHasName(self):\n        assert self.e.hasName('on')\n\n"
            "    def testLen(self):\n        assert self.e\n",
        )
    ]
)
_WORK = {"one small test file changed": [_CODE, _TESTS], "no test changed": [_CODE]}


def figures() -> Iterator[Figure]:
    with scratch_machine(stand_in_agents=True) as machine:
        _commit_library(machine)
        _check_alone(machine)  # compiles the bytecode
        rounds = [_round(machine, number) for number in range(ROUNDS)]
    alone, *judging = map(statistics.median, zip(*rounds, strict=True))
    for name, taken in zip(_WORK, judging, strict=True):
        detail = f"{taken * 1000:.0f} ms against {alone * 1000:.0f} ms, median of {ROUNDS}"
        yield Figure(f"Judging with {name}, to the check alone", taken / alone, LIMIT, "x", detail)


def _commit_library(machine: Machine) -> None:
    del machine.env["PYTEST_ADDOPTS"]
    machine.git("rm", "-qr", ".")
    shutil.copytree(LIBRARY, machine.project, dirs_exist_ok=True)
    machine.write({".gitignore": "__pycache__/\n"})
    machine.commit()


def _round(machine: Machine, number: int) -> list[float]:
    alone = seconds(lambda: _check_alone(machine))
    works = enumerate(_WORK.values())
    return [alone, *(_judging(machine, f"t{number}-{index}", work) for index, work in works)]


def _check_alone(machine: Machine) -> None:
    result = machine.execute("bash", "-c", CHECK)
    assert result.code == 0, result.out


def _judging(machine: Machine, task: str, work: list[Edits]) -> float:
    """Return the seconds from the agent's last word to the exit of `onward run`, in a new task."""
    agent = Agent(machine, task, work, "Added hasName.")
    report = machine.run("--check", CHECK, prompt="Add hasName.", task=task, cold=True)
    taken = time.perf_counter() - agent.finished_at
    assert (report["verdict"], report["steps"]) == ("verified", 1), report.out
    machine.git("checkout", "-q", ".")
    return taken
