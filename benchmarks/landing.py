"""What the inspection adds to a landing, and how often it holds ordinary work."""

import itertools
import os
import statistics
import sys
from collections.abc import Iterator
from unittest import mock

from msgspec.structs import replace

from benchmarks.measuring import Figure, scratch_machine, seconds
from onward.actions.task._new_task import blank_task
from onward.evidence.holds.inspection import inspect
from onward.model.holds import Hold
from onward.model.worktree import LandingWay, Stage, Worktree
from tests.rig.machine import ROOT, Machine
from tests.rig.script import Write, report

ROUNDS = 7
REPLAYED, LAST_REPLAYED = 50, "5d4fab0"
# The holds that are right to ask about, by their commit and the file that they name.
RIGHTLY_HELD = {
    ("afed860", "src/onward/demo/shop.py"),  # a made-up token that looks like a real one
    ("a2aa1cd", "tests/unit/test_handoff_text.py"),  # a made-up private key and JWT
    ("a2aa1cd", "src/onward/runs/handoff_dir.py"),  # it removes what its parent had just added
}
_LAND = "from onward.cli.main import main; main()"
# The same command, but with an inspection that looks at nothing and loads no scanner.
_LAND_UNINSPECTED = f"""
from onward.actions.land import _merge_and_check as merging
merging.WorktreeMerge._inspect = lambda self: None
{_LAND}"""


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine:
        yield added_time(machine)
    with scratch_machine() as machine, mock.patch.dict(os.environ, machine.env, clear=True):
        held = list(replay(machine))
    detail = "".join(f"\n  {commit} {hold.kind}: {hold.message}" for commit, hold in held)
    wrong = [hold for commit, hold in held if {(commit, f) for f in hold.files} - RIGHTLY_HELD]
    wrong += [hold for _, hold in held if not hold.files]
    yield Figure(f"False holds in {REPLAYED} real commits", len(wrong), 0, "holds", detail)


def added_time(machine: Machine) -> Figure:
    """Each landing adds five real source files. The first round only warms up."""
    names = (f"t{number}" for number in itertools.count())
    sources = sorted((ROOT / "src/onward/runs").glob("*.py"))[-5:]

    def land(script: str) -> float:
        name = next(names)
        files = (Write(f"{name}/{file.name}", f"# {name}\n{file.read_text()}") for file in sources)
        machine.model.plays(*files, *report(task=name))
        assert machine.run("--worktree", "--check", "true", task=name).code == 0
        took = seconds(lambda: machine.execute(sys.executable, "-c", script, "land", name))
        assert (machine.project / name).is_dir()
        return took

    times = [(land(_LAND), land(_LAND_UNINSPECTED)) for _ in range(ROUNDS + 1)][1:]
    ours, bare = map(statistics.median, zip(*times, strict=True))
    detail = f"{ours:.2f} s against {bare:.2f} s ({ours / bare:.2f}x), median of {ROUNDS}"
    return Figure("The inspection, added to a landing", ours - bare, 1, "s", detail)


def replay(machine: Machine) -> Iterator[tuple[str, Hold]]:
    """Inspect each of this project's commits as a task that began before its parent was made.

    So the base moves under every task, and the task then edits what the base has just gained.
    """
    main, folder = machine.root / "main", machine.root / "worktree"
    machine.git("clone", "-q", ROOT, main)
    machine.git("switch", "-q", "--detach", cwd=main)
    machine.git("worktree", "add", "-q", "-b", "feature/t", folder, cwd=main)
    commits = machine.git(
        "rev-list", "--first-parent", f"-{REPLAYED + 2}", LAST_REPLAYED, cwd=main
    ).split()
    with machine.registry() as registry:
        task = blank_task(registry, "t", folder)
    for commit, parent, start in zip(commits, commits[1:], commits[2:], strict=False):
        machine.git("branch", "-f", "base", parent, cwd=main)
        machine.git("reset", "-q", "--hard", parent, cwd=folder)
        machine.git("read-tree", "-u", "--reset", commit, cwd=folder)
        worktree = Worktree(str(folder), str(main), "feature/t", "base", start, stage=Stage.READY)
        found = inspect(registry.home, replace(task, worktree=worktree), LandingWay())
        yield from ((commit[:7], hold) for hold in found.holds)
