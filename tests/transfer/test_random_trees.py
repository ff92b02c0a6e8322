"""Random working trees go through a parcel and come out the same."""

import os
import random
import shutil

import pytest

from onward.actions.task._new_task import blank_task
from onward.actions.transfer._install_parcel import TakeOptions
from onward.actions.transfer._recipients import Address
from onward.actions.transfer.send import SendOptions, send_task
from onward.actions.transfer.take import take_task
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.lifecycle import create
from tests.rig.team import files_in, state_of

NAMES = [
    "a",
    "b.txt",
    "dir/c",
    "dir/sub/d",
    "-rf",
    ":(top)x",
    "sp ace",
    "文",
    "new\nline",
    'q"\\t',
    "*",
]
NAMES += ["dir", "a/inner", os.fsdecode(b"caf\xe9")]


class Scribbler:
    def __init__(self, machine, seed):
        self.machine, self.chance, self.root = machine, random.Random(seed), machine.project

    def git(self, *arguments):
        self.machine.execute(
            "bash", "-c", 'git --literal-pathspecs "$@" >/dev/null 2>&1', "-", *arguments
        )

    def clear(self, name):
        path = self.root / name
        for above in reversed(path.parents):
            if above.is_relative_to(self.root) and (above.is_symlink() or above.is_file()):
                above.unlink()
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name):
        content = self.chance.choice(
            [b"", b"one\r\ntwo\r\n", b"text\n", self.chance.randbytes(300)]
        )
        self.clear(name).write_bytes(content + str(self.chance.random()).encode()[: len(content)])

    def act(self):
        name = self.chance.choice(NAMES)
        path = self.root / name
        plain = path.is_file() and str(path) == os.path.realpath(path)
        actions = [
            *[lambda: self.write(name)] * 5,
            *[lambda: self.git("add", "--", name)] * 3,
            lambda: self.clear(name),
            lambda: self.clear(name).symlink_to(self.chance.choice(["dir", "b.txt", "nowhere"])),
            lambda: plain and path.chmod(0o755),
            lambda: self.git("add", "-A"),
            lambda: self.git("rm", "--cached", "--", name),
            lambda: self.git("mv", "--", name, self.chance.choice(NAMES)),
            lambda: self.git("commit", "-m", "Work"),
            lambda: self.git("add", "-N", "--", name),
            lambda: self.git("update-index", "--assume-unchanged", "--", name),
            lambda: self.git("update-index", "--skip-worktree", "--", name),
        ]
        self.chance.choice(actions)()


@pytest.mark.parametrize("seed", sorted({*range(int(os.environ.get("ROUND_TRIPS", 40))), 71, 153}))
def test_a_random_tree_arrives_as_it_was(bare_machine, monkeypatch, seed):
    machine, scribbler = bare_machine, Scribbler(bare_machine, seed)
    monkeypatch.setenv("HOME", str(machine.home))
    machine.git("clone", "-q", machine.project, clone := machine.root / "clone")
    if seed % 10 < 2:
        machine.git("checkout", "-q", *[("--detach",), ("--orphan", "unborn")][seed % 10])
    for _ in range(scribbler.chance.randint(10, 70)):
        scribbler.act()
    here, there = (Home.at(machine.root / name, machine.env) for name in ("here", "there"))
    with Registry(here) as registry:
        create(registry, blank_task(registry, "t", machine.project))
    before, everything = state_of(machine, machine.project), files_in(machine.project, skipped=())
    address = Address(encrypt=False, file=machine.root)

    sent = send_task(here, "t", address, SendOptions(with_untracked=True), print)
    into = machine.root / "orphan" if seed % 10 == 1 else None
    taken = take_task(there, sent.file, TakeOptions(folder=clone, into=into), input, print)

    assert files_in(machine.project, skipped=()) == everything
    index, files = state_of(machine, taken.folder)
    assert set(index) ^ set(before[0]) == set()
    assert files == before[1]
