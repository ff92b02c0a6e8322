"""Timing a command beside its peer, and printing figures beside their targets."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.rig.machine import ROOT, Machine


class Figure(NamedTuple):
    name: str
    value: float
    limit: float
    unit: str
    detail: str
    more_is_better: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.limit if self.more_is_better else self.value <= self.limit

    def __str__(self) -> str:
        verdict = "met" if self.is_met else "MISSED"
        target = f"target {'at least ' * self.more_is_better}{self.limit:g} {self.unit}, {verdict}"
        return f"{self.name}: {self.value:.3g} {self.unit} ({target}). {self.detail}"


@contextmanager
def scratch_machine(*, stand_in_agents: bool = False) -> Iterator[Machine]:
    with tempfile.TemporaryDirectory(prefix="onward-bench-") as folder:
        machine = Machine(Path(folder), stand_in_agents=stand_in_agents)
        try:
            yield machine
        finally:
            machine.close()


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def ratio(
    name: str,
    ours: Callable[[], object],
    peer: Callable[[], object],
    limit: float,
    rounds: int,
    before: Callable[[], object] = lambda: None,
) -> Figure:
    """Medians of alternating rounds, so that both meet the same noise. The first only warms up.

    `before` prepares each round, and is not timed.
    """
    times = []
    for _ in range(rounds + 1):
        before()
        times.append((seconds(ours), seconds(peer)))
    mine, theirs = map(statistics.median, zip(*times[1:], strict=True))
    detail = f"{mine * 1000:.0f} ms against {theirs * 1000:.0f} ms, median of {rounds}"
    return Figure(name, mine / theirs, limit, "x", detail)


def peak_megabytes(machine: Machine, *command: object) -> float:
    """The largest resident size of the command. A bare Python starts it, as a fork's counts too."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    kibibytes = int(machine.execute(sys.executable, "-S", "-c", script, *command).out)
    return kibibytes * 1024 / 1e6 if sys.platform == "linux" else kibibytes / 1e6


def ccusage(machine: Machine) -> dict:
    """Its native program, which is faster than its npm launcher, on the machine's sessions."""
    [program] = ROOT.glob(".tools/ccusage/node_modules/@ccusage/*/bin/ccusage")
    program.chmod(0o755)
    return machine.execute(program, "daily", "--offline", "--json").json["totals"]
