"""Tasks in worktrees, for tests of what comes after the run."""

from pathlib import Path

from tests.rig.machine import MENDED
from tests.rig.script import Write, report

# The project's one test, without the quarter of a second that pytest takes to start.
QUICK_CHECK = "python -c 'import test_calc; test_calc.test_add()'"


def finished_task(machine, files=None, *flags, task="t", check="pytest -q"):
    """The agent has written these files in a worktree, and is done. Returns the worktree."""
    files = {"calc.py": MENDED} if files is None else files
    machine.model.plays(*(Write(*each) for each in files.items()), *report(task=task))
    checks = ("--check", check) if check else ()
    done = machine.run("--worktree", "--trust", *checks, *flags, task=task)
    assert done.json.get("state") == "done", done.out
    return Path(done["worktree"]["path"])


def mended_task(machine, files=None, *flags, task="t"):
    """The same, for a test that needs only a check that failed and now passes."""
    return finished_task(machine, files, *flags, task=task, check=QUICK_CHECK)


def tip(machine, name="main"):
    return machine.git("rev-parse", name).strip()


def add_remote(machine):
    remote = machine.root / "remote.git"
    machine.git("init", "-q", "--bare", "-b", "main", remote)
    machine.git("remote", "add", "origin", remote)
    machine.git("push", "-qu", "origin", "main")
    return remote


def as_if_git_was_killed_making(machine, worktree):
    """It has written the worktree's record and `.git`, and not yet its HEAD."""
    record = machine.project / ".git/worktrees" / worktree.name
    machine.write({"HEAD": "0" * 40 + "\n", "locked": "initializing\n"}, record)
    machine.execute("find", worktree, "-mindepth", "1", "!", "-name", ".git", "-delete")
