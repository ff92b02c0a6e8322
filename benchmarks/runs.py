"""What supervising costs."""

import itertools
import statistics
import sys
import time
from collections.abc import Iterator

import psutil

from benchmarks.measuring import Figure, ratio, scratch_machine, seconds
from onward.system import processes
from tests.rig.machine import Machine, eventually
from tests.rig.script import Hold, report

IDLE_SECONDS = 20


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine:
        yield trivial_run(machine)
        yield from status(machine)
        yield wait_latency(machine)
        yield from idle_run(machine)


def trivial_run(machine: Machine) -> Figure:
    """The same two model turns for both: write a receipt, and say so."""
    names = (f"t{number}" for number in itertools.count())

    def supervised() -> None:
        name = next(names)
        machine.model.plays(*report(task=name))
        assert machine.text("run", "Go", "--task", name).code == 0

    def bare() -> None:
        machine.model.plays(*report(task=next(names)))
        flags = ("-p", "--permission-mode", "acceptEdits")
        assert machine.execute("claude", *flags, stdin=b"Go").code == 0

    return ratio("A trivial run, to bare `claude -p`", supervised, bare, 1.7, rounds=20)


def status(machine: Machine) -> Iterator[Figure]:
    def python() -> None:
        machine.execute(sys.executable, "-c", "pass")

    tasks = len(machine.onward("status").json)
    name = f"`status` of {tasks} tasks, to `python -c pass`"
    yield ratio(name, lambda: machine.text("status"), python, 12, rounds=40)
    name = "`status TASK`, to `python -c pass`"
    yield ratio(name, lambda: machine.text("status", "t0"), python, 12, rounds=40)


def wait_latency(machine: Machine) -> Figure:
    """From the moment that the run records as its end to the exit of the `wait` process."""
    delays = [_one_wait(machine, f"w{number}") * 1000 for number in range(40)]
    p95, median = statistics.quantiles(delays, n=20)[-1], statistics.median(delays)
    floor = 1000 * seconds(lambda: machine.execute(sys.executable, "-c", "pass"))
    detail = f"median {median:.0f} ms of {len(delays)}; `python -c pass` took {floor:.0f} ms"
    return Figure("`wait` after the end of a run, p95", p95, 100, "ms", detail)


def _one_wait(machine: Machine, name: str) -> float:
    machine.model.plays(hold := Hold(), *report(task=name))
    machine.run("--detach", task=name)
    waiter = machine.spawn("onward", "wait", name)
    hold.wait()
    eventually(lambda: psutil.Process(waiter.pid).status() == psutil.STATUS_SLEEPING)
    hold.release()
    waiter.communicate()
    returned = time.time()
    assert waiter.returncode == 0
    return returned - machine.stored_run(name).updated


def idle_run(machine: Machine) -> Iterator[Figure]:
    """Onward's own two processes, while the agent waits for the model."""
    machine.model.plays(hold := Hold())
    machine.run("--detach", "--check", "true", task="idle")
    hold.wait()
    run = machine.stored_run("idle")
    ours = [
        psutil.Process(process.pid) for process in (run.progress.keeper, run.progress.supervisor)
    ]
    agent = psutil.Process(processes.family([run.progress.supervisor])[1].pid)

    def cpu() -> list[float]:
        return [sum(process.cpu_times()[:4]) for process in (*ours, agent)]

    before = cpu()
    time.sleep(IDLE_SECONDS)
    *used, agents = (100 * (b - a) / IDLE_SECONDS for a, b in zip(before, cpu(), strict=True))
    keeper, supervisor, theirs = (each.memory_info().rss / 1e6 for each in (*ours, agent))
    detail = (
        f"keeper {keeper:.0f} MB, supervisor {supervisor:.0f} MB; the agent has {theirs:.0f} MB"
    )
    yield Figure("An idle run's memory (RSS)", keeper + supervisor, 60, "MB", detail)
    detail = f"over {IDLE_SECONDS} s; the agent used {agents:.2f}%"
    yield Figure("An idle run's share of a core", sum(used), 1, "%", detail)
