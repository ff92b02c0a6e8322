"""Kills that are aimed at each write to something that the user owns, and a disk that fills.

A git filter or hook stops git in the middle of the write, and the test sends the signal then.
"""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

from onward.system import processes
from onward.worktrees.checkouts import branches
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Write, report
from tests.rig.worktrees import finished_task, tip

pytestmark = [pytest.mark.stand_in_agents, pytest.mark.slow]

OLD = {name: f"old {name}\nend\n" for name in ("a.txt", "m.slow", "z.txt", "gone", "turns")}
NEW = {name: f"new {name}\nend\n" for name in ("a.txt", "b/new", "m.slow", "turns/inner", "z.txt")}


class Trap:
    """A script that stops the first process which runs it with the armed word, in that folder."""

    def __init__(self, machine):
        self.machine, self.armed, self.caught = machine, *(machine.root / n for n in ("on", "pid"))
        machine.program(
            "trap-here",
            f'#!/bin/sh\n[ "$(cat {self.armed} 2>&1)" = "$1 $(pwd -P)" ] || exit 0\n'
            f"rm {self.armed}; echo $$ > {self.caught}.new; mv {self.caught}.new {self.caught}\n"
            "exec sleep 100\n",
        )
        for way in ("smudge", "clean"):
            machine.git("config", f"filter.slow.{way}", f"trap-here {way}; cat")
        machine.write({".git/info/attributes": "*.slow filter=slow\n"})

    def spring(self, word, folder, *command, number=signal.SIGKILL, send=os.killpg):
        """Signal an onward command once it is in the trap. Returns the trapped process."""
        self.caught.unlink(missing_ok=True)
        self.armed.write_text(f"{word} {folder}")
        child = self.machine.spawn(
            "env", "--default-signal", "onward", *command, start_new_session=True
        )
        eventually(lambda: self.caught.exists() or child.poll() is not None)
        assert self.caught.exists(), child.communicate()
        trapped = processes.identify(int(self.caught.read_text()))
        send(child.pid, number)
        child.wait()
        return trapped


@pytest.fixture
def trap(machine):
    machine.write({**OLD, "staged": "0\n", "unstaged": "0\n"})
    machine.commit()
    return Trap(machine)


def rewriting_task(machine, check="true"):
    worktree = finished_task(machine, check=check)
    for name in ("gone", "turns"):
        (worktree / name).unlink()
    machine.write(NEW, worktree)
    machine.write({"staged": "mine\n"})
    machine.git("add", "staged")
    machine.write({"staged": "mine, and more\n", "unstaged": "mine\n", "notes": "mine\n"})
    return worktree


def assert_landed(machine):
    assert {name: (machine.project / name).read_text() for name in NEW} == NEW
    assert machine.git("status", "--porcelain") == "MM staged\n M unstaged\n?? notes\n"
    assert machine.git("show", ":staged") == "mine\n"
    assert (machine.project / "staged").read_text() == "mine, and more\n"
    assert not (machine.project / "gone").exists()
    git_dir = machine.project / ".git"
    assert [*git_dir.rglob("*.lock"), *git_dir.glob("onward-*")] == []


@pytest.mark.parametrize(
    ("number", "send"),
    [
        (signal.SIGINT, os.killpg),
        (signal.SIGHUP, os.killpg),
        (signal.SIGKILL, os.killpg),
        (signal.SIGKILL, os.kill),
        (signal.SIGTERM, os.kill),
    ],
)
def test_land_finishes_an_update_of_the_checkout_that_was_interrupted(machine, trap, number, send):
    rewriting_task(machine)
    trapped = trap.spring("smudge", machine.project, "land", "t", number=number, send=send)
    assert (machine.project / "a.txt").read_text() == NEW["a.txt"]
    assert (machine.project / "z.txt").read_text() == OLD["z.txt"]

    landed = machine.onward("land", "t")

    assert (landed.code, landed.json.get("task_state")) == (0, "closed"), landed.out
    assert_landed(machine)
    assert not processes.is_alive(trapped)


def test_a_kill_as_the_first_of_1500_files_changes(machine, trap):
    names = [f"many/{number:04}" for number in range(1500)]
    machine.write(dict.fromkeys(names, "old\n"))
    machine.commit()
    machine.write(dict.fromkeys(names, "new\n"), rewriting_task(machine))
    child = machine.spawn("onward", "land", "t", start_new_session=True)
    first = machine.project / names[0]
    eventually(lambda: not _is_old(first), pause=0)
    os.killpg(child.pid, signal.SIGKILL)
    child.wait()

    assert machine.onward("land", "t").code == 0
    assert {(machine.project / name).read_text() for name in names} == {"new\n"}
    assert_landed(machine)


def _is_old(file):
    with contextlib.suppress(FileNotFoundError):
        return file.read_text() == "old\n"
    return False


def test_another_task_finishes_it_even_after_a_second_kill(machine, trap):
    finished_task(machine, {"other": "o\n"}, task="u", check="true")
    rewriting_task(machine)
    trap.spring("smudge", machine.project, "land", "t")
    machine.write({"a.txt": NEW["a.txt"][:5]})
    trap.spring("smudge", machine.project, "land", "t")

    assert machine.onward("land", "u").code == 0

    assert_landed(machine)
    assert machine.onward("land", "t")["task_state"] == "closed"


@pytest.mark.parametrize(("name", "text"), [("a.txt", "mine\n"), ("z.txt", "old z.txt\n")])
def test_an_edit_after_the_kill_stays_and_the_rest_is_put_back(machine, trap, name, text):
    rewriting_task(machine)
    trap.spring("smudge", machine.project, "land", "t")
    machine.write({name: text})

    error = machine.onward("land", "t")["error"]

    assert (error["kind"], error["message"].endswith(f"to {name}.")) == ("base_dirty", True)
    assert {each: (machine.project / each).read_text() for each in OLD} == OLD | {name: text}
    assert not (machine.project / "b").exists()


def test_a_lock_that_is_not_onwards_stays(machine, trap):
    rewriting_task(machine)
    trap.spring("smudge", machine.project, "land", "t")
    lock = machine.project / ".git/index.lock"
    eventually(lambda: lock.stat().st_nlink == 2)
    lock.unlink()
    lock.touch()

    error = machine.onward("land", "t")["error"]

    assert (error["kind"], str(lock) in error["message"]) == ("git_locked", True)
    lock.unlink()
    assert machine.onward("land", "t").code == 0
    assert_landed(machine)


@pytest.mark.parametrize(
    ("step", "lock"), [("--ff-only", "refs/heads/main"), ("--delete", "packed-refs")]
)
def test_a_kill_while_git_writes_a_ref(machine, trap, step, lock):
    rewriting_task(machine)
    hook = f"#!/bin/sh\n[ $1 = prepared ] && [ -e .git/{lock}.lock ] && trap-here ref\nexit 0\n"
    machine.program("reference-transaction", hook)
    real = (machine.bin / "git").resolve()
    (machine.bin / "git").unlink()
    with_hook = f"GIT_CONFIG_PARAMETERS= exec {real} -c core.hooksPath={machine.bin}"
    machine.program(
        "git",
        f'#!/bin/bash\n[[ "$*" = *{step}* ]] && {with_hook} "${{@/#core.hooksPath=*/a.b=c}}"\n'
        f'exec {real} "$@"\n',
    )
    trap.spring("ref", machine.project, "land", "t")
    assert (machine.project / f".git/{lock}.lock").exists()

    assert machine.onward("land", "t").code == 0

    assert_landed(machine)
    assert branches(machine.project) == ["main"]


def test_a_kill_while_the_work_is_staged(machine, trap):
    worktree = rewriting_task(machine)
    own_index = 'test -n "$GIT_INDEX_FILE" || trap-here clean; cat'
    machine.git("config", "filter.slow.clean", own_index)
    trap.spring("clean", worktree, "land", "t")
    assert (machine.project / ".git/worktrees/t/index.lock").exists()

    assert machine.onward("land", "t").code == 0

    assert_landed(machine)


def test_a_commit_hook_that_outlives_land_is_ended_by_the_next(machine, trap):
    worktree = rewriting_task(machine)
    machine.program("pre-commit", "#!/bin/sh\ntrap-here hook\n")
    shutil.copy(machine.bin / "pre-commit", machine.project / ".git/hooks")
    trapped = trap.spring("hook", worktree, "land", "t", send=os.kill)

    assert machine.onward("land", "t").code == 0

    assert not processes.is_alive(trapped)
    assert_landed(machine)


def test_a_merge_that_was_cut_short_is_not_taken_for_the_work(machine, trap):
    worktree = finished_task(machine, check="true")
    theirs = dict.fromkeys(("a.txt", "m.slow", "z.txt"), "theirs\n")
    machine.write(theirs)
    machine.commit()
    base = tip(machine)
    trap.spring("smudge", worktree, "land", "t")
    assert not (worktree / "m.slow").exists()

    assert machine.onward("land", "t").code == 0

    assert machine.git("diff", "--name-only", base, "main") == "calc.py\n"


@pytest.mark.parametrize("on_limit", ["-", "''"], ids=["git dies", "its writes fail"])
def test_a_full_disk_is_named_and_land_finishes_once_there_is_room(machine, trap, on_limit):
    worktree = rewriting_task(machine)
    machine.write({"big": "x" * 300_000}, worktree)
    real = (machine.bin / "git").resolve()
    (machine.bin / "git").unlink()
    # From the update of the checkout on, no git may write more than a few blocks to a file.
    full = machine.root / "full"
    limit = f'case "$*" in *--ff-only*) touch {full};; esac; [ -e {full} ] && ulimit -f 8'
    machine.program("git", f'#!/bin/sh\ntrap {on_limit} XFSZ\n{limit}\nexec {real} "$@"\n')
    base = tip(machine)

    error = machine.onward("land", "t")["error"]

    assert (error["kind"], tip(machine)) == ("disk_full", base)
    assert "Free some space" in error["hint"]
    assert {name: (machine.project / name).read_text() for name in OLD} == OLD
    machine.program("git", f'#!/bin/sh\nexec {real} "$@"\n')
    assert machine.onward("land", "t").code == 0
    assert_landed(machine)
    assert (machine.project / "big").stat().st_size == 300_000


@pytest.mark.parametrize(("verb", "then"), [("land", "stop"), ("check", "stop"), ("land", "check")])
def test_a_check_that_outlives_its_command_is_named_and_ended(machine, trap, verb, then):
    orphan_file = machine.root / "orphan"
    check = f"[ -e {trap.armed} ] && (sleep 100 & echo $! > {orphan_file}); trap-here check"
    worktree = rewriting_task(machine, check)
    trapped = trap.spring("check", worktree, verb, "t")
    orphan = processes.identify(int(orphan_file.read_text()))
    assert processes.is_alive(trapped)
    assert "outlived" in machine.onward("status", "t").findings["left_running"]

    after = machine.onward(then, "t")

    assert (processes.is_alive(trapped), processes.is_alive(orphan)) == (False, False)
    assert "left_running" not in after.findings


@pytest.mark.parametrize(
    ("send", "work", "name"), [(os.killpg, {}, "t"), (os.kill, {}, "t"), (os.killpg, NEW, "t-2")]
)
def test_a_run_that_is_killed_while_it_checks_out(machine, model, trap, send, work, name):
    machine.configure('worktree_template = "$project_root/../trees/$feature_name"\n')
    path = machine.root / "trees/t"
    trap.spring("smudge", path, "run", "--worktree", "--task", "t", "Go", send=send)
    machine.write({"a.txt": work["a.txt"]} if work else {}, path)
    model.plays(Write("calc.py", MENDED), *report())

    done = machine.run("--worktree")

    assert (done["state"], done["worktree"]["branch"]) == ("done", f"feature/{name}")
    assert Path(done["folder"], "z.txt").read_text() == OLD["z.txt"]
    assert (path / "a.txt").read_text() == (work or OLD)["a.txt"]
