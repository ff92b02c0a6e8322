"""How close a plan comes to the best schedule, and what waiting and `plan status` cost."""

import os
import statistics
import threading
import time
from collections.abc import Iterator

import psutil
from msgspec.structs import replace

from benchmarks.measuring import Figure, ratio, scratch_machine, seconds
from onward.actions.plan._finding import find_plan
from onward.model.entries import Entry, new_entry_id
from onward.model.plan_history import PlanRead
from onward.model.run import RunProgress
from onward.model.task import PlanLink, Task
from onward.store import writing
from onward.store.registry import Registry
from onward.tasks.transitions.lifecycle import configure
from onward.tasks.transitions.plans import create_plan
from tests.rig.machine import Machine
from tests.rig.plans import Plans, sections, states
from tests.rig.script import Hold, Say, Write

AGENT_SECONDS, IDLE_SECONDS = 20, 20
CHAINS, LENGTH = "abcd", 6
# Each task, with the one before it in its chain.
TASKS = {f"{c}{n}": f"{c}{n - 1}" * (n > 1) for c in CHAINS for n in range(1, LENGTH + 1)}


def figures() -> Iterator[Figure]:
    yield four_chains(AGENT_SECONDS)
    with scratch_machine(stand_in_agents=True) as machine:
        yield waiting_plan(machine)
    with scratch_machine(stand_in_agents=True) as machine:
        yield from status(machine)


class Delay:
    """Keeps an agent waiting for its model's first answer, and notes when that began."""

    def __init__(self, length: float) -> None:
        self.hold, self.length, self.began = Hold(), length, 0.0
        threading.Thread(target=self._release_in_time, daemon=True).start()

    def _release_in_time(self) -> None:
        self.hold.reached.wait()
        self.began = time.monotonic()
        time.sleep(self.length)
        self.hold.release()


def four_chains(agent_seconds: float) -> Figure:
    """The best possible schedule runs the four chains side by side, with no time between tasks."""
    with scratch_machine(stand_in_agents=True) as machine:
        took, gaps = as_a_plan(machine, agent_seconds)
    with scratch_machine(stand_in_agents=True) as machine:
        in_a_loop = seconds(lambda: as_a_loop(machine, agent_seconds))
    best = LENGTH * agent_seconds
    detail = (
        f"{took:.1f} s against {best:g} s. The sequential loop took {in_a_loop:.1f} s "
        f"({in_a_loop / best:.2f}x). From one agent's last answer to the next one's first request: "
        f"median {statistics.median(gaps):.2f} s, longest {max(gaps):.2f} s"
    )
    return Figure("Four chains of six tasks, to the best schedule", took / best, 1.25, "x", detail)


def as_a_plan(machine: Machine, agent_seconds: float) -> tuple[float, list[float]]:
    """Returns the time of `plan run`, and the time between each task and its successor."""
    plans, delays = Plans(machine), {name: Delay(agent_seconds) for name in TASKS}
    plans.write(sections(**TASKS))
    for name, delay in delays.items():
        plans.plays(name, delay.hold)
        plans.does(name)
    command = ("onward", "plan", "run", plans.file, "--check", "true", "--parallel", len(CHAINS))
    took = seconds(lambda: machine.spawn(*command).communicate())
    assert states(plans.status()) == dict.fromkeys(TASKS, "landed")
    assert plans.files() >= {f"{name}.txt" for name in TASKS}
    pairs = [(delays[after], delays[name]) for name, after in TASKS.items() if after]
    return took, [later.began - earlier.began - agent_seconds for earlier, later in pairs]


def as_a_loop(machine: Machine, agent_seconds: float) -> None:
    """The peer: for each task in turn, run the agent, run the check, and commit."""
    for name in TASKS:
        work = Write(f"{name}.txt", f"{name}\n")
        machine.model.plays(Delay(agent_seconds).hold, work, Say("That is all."))
        assert machine.execute("claude", "-p", stdin=f"Do the work of {name}.".encode()).code == 0
        assert machine.execute("sh", "-c", "true").code == 0
        machine.commit(name)


def waiting_plan(machine: Machine) -> Figure:
    """All of Onward's processes, while 998 tasks wait for one that asks and one that works."""
    plans = Plans(machine)
    plans.write(sections(asks="", works="", **{f"t{n}": "asks, works" for n in range(998)}))
    plans.asks("asks")
    hold = plans.holds("works")
    machine.spawn("onward", "plan", "run", plans.file, "--check", "true")
    hold.wait()
    plans.reaches(asks="needs_you", works="running")
    time.sleep(3)  # for the processes that are still starting or ending
    ours = [each for each in _processes_of(machine) if "stand_ins" not in " ".join(each.cmdline())]

    def cpu() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in ours)

    before = cpu()
    time.sleep(IDLE_SECONDS)
    share = 100 * (cpu() - before) / IDLE_SECONDS
    plans.command("stop", plans.name)
    detail = f"{len(ours)} processes, over {IDLE_SECONDS} s"
    return Figure("A waiting plan's share of a core", share, 1, "%", detail)


def _processes_of(machine: Machine) -> Iterator[psutil.Process]:
    """Yields the processes that have a file open in the scratch machine's state folder."""
    for process in psutil.process_iter(["open_files"]):
        if any(
            each.path.startswith(f"{machine.state}/") for each in process.info["open_files"] or ()
        ):
            yield process


def status(machine: Machine) -> Iterator[Figure]:
    """One task really runs and lands. The plans that are timed are made of copies of it."""
    plans = Plans(machine)
    plans.write(sections(first=""))
    plans.does("first")
    assert plans.run().code == 0
    for state, has_run in (("waiting", False), ("landed", True)):
        small, large = (_copy(machine, plans.name, size, has_run=has_run) for size in (10, 1000))
        assert list(states(plans.command("status", large)).values()) == [state] * 1000
        yield ratio(
            f"`plan status` of 1,000 {state} tasks, to 10",
            lambda name=large: machine.text("plan", "status", name),
            lambda name=small: machine.text("plan", "status", name),
            3,
            rounds=20,
        )


def _copy(machine: Machine, original: str, size: int, *, has_run: bool) -> str:
    """Stores a plan that is one chain of copies of the original's first task. Returns its name."""
    name = f"{'landed' if has_run else 'waiting'}{size}"
    names = [f"{name}-{number}" for number in range(size)]
    with machine.registry() as registry, registry.transaction():
        plan = find_plan(registry, original)
        first = plan.file.tasks[0]
        tasks = [replace(first, name=n, after=tuple(names[:i][-1:])) for i, n in enumerate(names)]
        created = replace(plan.created, id=new_entry_id(), name=name, branch=plan.branch)
        create_plan(registry, created, PlanRead(replace(plan.file, tasks=tuple(tasks))))
        task = registry.task_by_id(plan.task_ids[first.name])
        for each in names * has_run:
            _store_copy(registry, task, PlanLink(created.id, name, each))
    return name


def _store_copy(registry: Registry, task: Task, link: PlanLink) -> None:
    task_id = os.urandom(6).hex()

    def with_own_run(entry: Entry) -> Entry:
        run = getattr(entry, "run", None)
        return replace(entry, run=f"{run}-{task_id}") if run else entry

    history = replace(task.history, entries=tuple(map(with_own_run, task.history.entries)))
    link = replace(task.plan or link, id=link.id, name=link.name, task=link.task)
    copy = replace(task, id=task_id, name=link.task, plan=link, history=history)
    configure(registry, copy)
    for run in registry.runs(task):
        setup = registry.run_setup(run.id)
        writing.add_run(registry.database, copy, f"{run.id}-{task_id}", setup, RunProgress())
