"""What reading a folder costs when it has very many files, or a very large one."""

import itertools
import os
import resource
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.measuring import Figure, ratio, scratch_machine
from tests.rig.machine import Machine
from tests.rig.script import Say, Turn, Write, receipt, report

FILES, FILES_IN_A_FOLDER = 100_000, 20
STEPS = 5  # that are measured
GIGABYTE = 10**9


def figures() -> Iterator[Figure]:
    with scratch_machine(stand_in_agents=True) as machine:
        yield large_file(machine)
    with scratch_machine(stand_in_agents=True) as machine:
        commit_many_files(machine)
        yield further_step(machine, "in the checkout", "here")
        yield further_step(machine, "in a worktree", "apart", "--worktree")


def large_file(machine: Machine) -> Figure:
    """Two clones have a verified task each. One has had the large file since before its run."""
    other = machine.root / "other"
    machine.git("clone", "-q", ".", other)
    with (machine.project / "data.bin").open("wb") as file:
        file.writelines(itertools.repeat(os.urandom(GIGABYTE // 1000), 1000))
    for task, folder in (("large", machine.project), ("none", other)):
        machine.model.plays(*report(task=task))
        assert machine.run("--check", "true", task=task, cwd=folder)["verdict"] == "verified"

    def status(task: str) -> None:
        assert machine.onward("status", task, cold=True)["verdict"] == "verified"

    name = "`status TASK` beside an untracked 1 GB file, to none"
    return ratio(name, lambda: status("large"), lambda: status("none"), 1.5, rounds=15)


def commit_many_files(machine: Machine) -> None:
    for number in range(FILES):
        folder = number // FILES_IN_A_FOLDER
        path = machine.project / f"src/area_{folder // 50}/part_{folder}/module_{number}.py"
        if number % FILES_IN_A_FOLDER == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"NUMBER = {number % 100}\n")
    time.sleep(1)  # git keeps reading the files that are from the same second as its index
    machine.git("config", "gc.auto", "0")
    machine.commit()


def further_step(machine: Machine, where: str, task: str, *flags: str) -> Figure:
    """In each step the agent edits a file and says "done". The check fails until the last one.

    As each step begins, this reads the supervisor's CPU time, and then runs the peer.
    """
    used, peer = [], []

    def turns() -> Iterator[Turn]:
        folder = Path(machine.onward("status", task)["folder"])
        supervisor = psutil.Process(machine.stored_run(task).progress.supervisor.pid)
        for step in range(STEPS + 2):
            used.append(sum(supervisor.cpu_times()[:4]))  # with its ended children's
            peer.append(_git_status_seconds(machine, folder))
            yield Write(f"src/area_0/part_0/{task}.py", f"STEP = {step}\n")
            yield Write(f".onward/{task}/result.json", receipt())
            yield Say("That is all.")

    script = turns()
    machine.model.next_turn = lambda _: next(script)
    check = f"grep -q {STEPS + 1} src/area_0/part_0/{task}.py"
    result = machine.run("--check", check, "--max-steps", STEPS + 2, *flags, task=task, cold=True)
    assert (result["verdict"], result["steps"]) == ("verified", STEPS + 2), result.out
    ours = statistics.median(b - a for a, b in itertools.pairwise(used[1:]))
    theirs = statistics.median(peer)
    name = f"Each further step {where} with {FILES:,} files, to `git status`"
    detail = f"{ours * 1000:.0f} ms of CPU against {theirs * 1000:.0f} ms, median of {STEPS}"
    return Figure(name, ours / theirs, 3, "x", detail)


def _git_status_seconds(machine: Machine, folder: Path) -> float:
    """Return its CPU time. It leaves the index as it is, so that it does none of Onward's work."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    machine.git("--no-optional-locks", "status", cwd=folder)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
