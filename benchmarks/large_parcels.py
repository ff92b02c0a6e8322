"""Taking a large task by git, beside a tenth of that task, and beside the released Onward."""

import random
import resource
import shutil
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.corpus import MB, generate
from benchmarks.measuring import Figure, scratch_machine, seconds
from tests.rig.machine import Machine
from tests.rig.released import COMMIT, released_command
from tests.rig.team import write_ssh_key
from tests.rig.worktrees import add_remote

ROUNDS = 3
MEGABYTES, FILES = 300, 10_000
_OFFERS = ("for-each-ref", "--format=%(refname) %(objectname)", "refs/onward/offers")


class Cost(NamedTuple):
    wall: float
    cpu: float  # of Onward and of every git, the remote's included


def figures() -> Iterator[Figure]:
    with _offering(MEGABYTES // 10, FILES // 10) as alice:
        small = _median([_take(alice, "onward") for _ in range(ROUNDS)])
    with _offering(MEGABYTES, FILES) as alice:
        large = _median([_take(alice, "onward") for _ in range(ROUNDS)])
        released = _take(alice, *released_command(alice.root / "released"))
    name = f"`take` by git of a {MEGABYTES} MB file and {FILES:,} dirty files"
    detail = f"{large.cpu:.1f} s against {small.cpu:.1f} s, median of {ROUNDS}"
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
        sent = alice.onward("send", "t", "--key", write_ssh_key(alice.root / "bob"))
        assert len(sent.json.get("changes", ())) == files + 1, sent.out[:2000]
        yield alice


def _take(alice: Machine, *onward: object) -> Cost:
    """Take the task into a new clone, check its files, and put the offer back."""
    remote = alice.root / "remote.git"
    offer = alice.git(*_OFFERS, cwd=remote).split()
    with scratch_machine() as bob:
        shutil.rmtree(bob.project)
        bob.git("clone", "-q", "--no-local", "--single-branch", remote, bob.project, cwd=bob.root)
        command = (*onward, "take", "t", "--identity", alice.root / "bob", "--json")
        results, before = [], _childrens_cpu()
        wall = seconds(lambda: results.append(bob.execute(*command, cold=True)))
        cost = Cost(wall, _childrens_cpu() - before)
        assert results[0].code == 0, results[0].out
        others = ("-x", ".git", "-x", ".onward")
        assert bob.execute("diff", "-rq", *others, alice.project, results[0]["folder"]).code == 0
    alice.git("update-ref", *offer, cwd=remote)
    return cost


def _childrens_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
