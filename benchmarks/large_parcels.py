"""Taking a large task by git, beside a tenth of that task, and beside the released Onward."""

import random
import resource
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.corpus import MB, generate
from benchmarks.measuring import Figure, scratch_machine
from tests.rig.machine import Machine, Result
from tests.rig.released import COMMIT, released_command
from tests.rig.team import write_ssh_key
from tests.rig.worktrees import add_remote

ROUNDS = 3  # of the small task. The large one takes too long to repeat
MEGABYTES, FILES = 300, 10_000
_OFFERS = ("for-each-ref", "--format=%(refname) %(objectname)", "refs/onward/offers")


class Cost(NamedTuple):
    wall: float
    cpu: float  # of Onward and of every git, the remote's included


def figures() -> Iterator[Figure]:
    with _offering(MEGABYTES // 10, FILES // 10) as alice:
        small = _median([_take(alice, "onward") for _ in range(ROUNDS)])
    with _offering(MEGABYTES, FILES) as alice:
        large = _take(alice, "onward")
        released = _take(alice, *released_command(alice.root / "released"))
    name = f"`take` by git of a {MEGABYTES} MB file and {FILES:,} dirty files"
    detail = f"{large.cpu:.1f} s against {small.cpu:.1f} s"
    yield Figure(f"{name}, to a tenth of that, in CPU", large.cpu / small.cpu, 11, "x", detail)
    detail = f"{large.wall:.1f} s against {released.wall:.1f} s"
    yield Figure(f"The same `take`, to {COMMIT}'s", large.wall / released.wall, 0.5, "x", detail)


@contextmanager
def _offering(megabytes: int, files: int) -> Iterator[Machine]:
    """Yield a machine that has sent a task. Half of its files are changed, and half are new."""
    with scratch_machine() as alice:
        names = [f"src/part{number // 100}/file{number}.py" for number in range(files)]
        alice.write({name: f"# {name}\n" for name in names[::2]})
        alice.commit()
        add_remote(alice)
        generate(alice.home / ".claude", sessions=1, total_mb=0.1)
        [transcript] = alice.home.glob(".claude/projects/*/*.jsonl")
        assert alice.onward("task", "adopt", transcript.stem, "--task", "t", "-C", ".").code == 0
        alice.write({name: f"# {name}\n" + "size = 1\n" * 100 for name in names})
        with (alice.project / "large.bin").open("wb") as file:
            file.writelines(random.Random(seed).randbytes(MB) for seed in range(megabytes))
        sent = _run(alice, "onward", "send", "t", "--key", write_ssh_key(alice.root / "bob"))
        assert len(sent["changes"]) == files + 1
        yield alice


def _take(alice: Machine, *onward: object) -> Cost:
    """Take the task into a new clone, check its files, and put the offer back."""
    remote = alice.root / "remote.git"
    offer = alice.git(*_OFFERS, cwd=remote).split()
    with scratch_machine() as bob:
        shutil.rmtree(bob.project)
        bob.git("clone", "-q", "--no-local", "--single-branch", remote, bob.project, cwd=bob.root)
        began = Cost(time.perf_counter(), _childrens_cpu())
        taken = _run(bob, *onward, "take", "t", "--identity", alice.root / "bob")
        cost = Cost(time.perf_counter() - began.wall, _childrens_cpu() - began.cpu)
        others = ("-x", ".git", "-x", ".onward")
        assert bob.execute("diff", "-rq", *others, alice.project, taken["folder"]).code == 0
    alice.git("update-ref", *offer, cwd=remote)
    return cost


def _run(machine: Machine, *command: object) -> Result:
    """Run a command in a new process, with no time limit."""
    process = machine.spawn(*command, "--json")
    out, err = process.communicate()
    assert process.returncode == 0, (out[:2000], err)
    return Result(0, out, err)


def _childrens_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
