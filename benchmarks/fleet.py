"""What a remote run adds, and how much faster four workers are than one."""

import itertools
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.measuring import Figure, scratch_machine, seconds
from benchmarks.plans import AGENT_SECONDS, Delay
from tests.rig.fleet import Fleet, Temporal
from tests.rig.machine import Machine
from tests.rig.plans import Plans, sections, states

ROUNDS, TASKS, WORKERS = 5, 32, 4


def figures() -> Iterator[Figure]:
    yield added_time(AGENT_SECONDS, ROUNDS)
    yield speed_up(AGENT_SECONDS, TASKS)


def added_time(agent_seconds: float, rounds: int) -> Figure:
    """Local and remote runs take turns, each in a worktree. The first round only warms up."""
    with fleet_of(1) as fleet:
        times = [
            (
                _one_run(fleet, f"here{number}", agent_seconds, "--worktree"),
                _one_run(fleet, f"away{number}", agent_seconds, "--remote"),
            )
            for number in range(rounds + 1)
        ]
    here, away = map(statistics.median, zip(*times[1:], strict=True))
    detail = f"{away:.1f} s against {here:.1f} s, median of {rounds}"
    return Figure("What `--remote` adds to a run", away - here, 5, "s", detail)


def speed_up(agent_seconds: float, tasks: int) -> Figure:
    """The same plan for both fleets, from the start of `plan run` until all has landed."""
    many, one = (_one_plan(workers, agent_seconds, tasks) for workers in (WORKERS, 1))
    name = f"{WORKERS} workers' speed on {tasks} tasks, to one worker's"
    return Figure(name, one / many, 3.2, "x", f"{many:.0f} s against {one:.0f} s", True)


class _Folders:
    """Makes a folder for each machine, as pytest does for the tests."""

    def __init__(self, root: Path) -> None:
        self._root, self._numbers = root, itertools.count()

    def mktemp(self, name: str) -> Path:
        folder = self._root / f"{name}{next(self._numbers)}"
        folder.mkdir()
        return folder


@contextmanager
def fleet_of(workers: int) -> Iterator[Fleet]:
    """Yields a server, a sender and workers with one slot each, all on this machine."""
    with ExitStack() as stack:
        root = stack.enter_context(tempfile.TemporaryDirectory(prefix="onward-bench-"))
        folders = _Folders(Path(root))
        temporal = Temporal(folders.mktemp("temporal"))
        stack.callback(temporal.kill)
        fleet = Fleet(temporal, stack.enter_context(scratch_machine(stand_in_agents=True)), folders)
        stack.callback(fleet.close)
        for machine in [fleet.add_worker(f"worker{number}") for number in range(workers)]:
            fleet.start(machine, "--slots", 1, "--trust")
        yield fleet


def _script(machines: list[Machine], task: str, agent_seconds: float) -> None:
    """Has each machine's agent, if it gets the task, wait for its model and then write a file."""
    for plans in map(Plans, machines):
        plans.plays(task, Delay(agent_seconds).hold)
        plans.does(task)


def _one_run(fleet: Fleet, task: str, agent_seconds: float, where: str) -> float:
    _script([fleet.sender, *fleet.workers], task, agent_seconds)

    def run() -> None:
        result = fleet.sender.run(where, "--check", "true", task=task, cold=True)
        assert result.outcome == (0, "done", "verified"), result

    return seconds(run)


def _one_plan(workers: int, agent_seconds: float, tasks: int) -> float:
    names = [f"t{number}" for number in range(tasks)]
    with fleet_of(workers) as fleet:
        plans = Plans(fleet.sender)
        plans.write(sections(**dict.fromkeys(names, "")))
        for name in names:
            _script(fleet.workers, name, agent_seconds)
        flags = ("--check", "true", "--remote", "--parallel", 2 * workers)
        running = fleet.sender.spawn("onward", "plan", "run", plans.file, *flags)
        took = seconds(running.communicate)
        assert states(plans.status()) == dict.fromkeys(names, "landed")
        assert plans.files() >= {f"{name}.txt" for name in names}
    return took
