"""A watched checkout gives git's own answers, whatever happens to it between two looks."""

import contextlib
import os
import random
import shutil

import pytest

from onward.handoff.checkout import Checkout
from onward.redaction import env_files
from onward.system import untracked
from onward.system.trees import Trees
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Hold, Write, report

NAMES = ["a", "b", "build", "x.o", ".env", "node_modules", "s*", ":c", "-d", "é "]
RULES = ["*.o", "build/", "/a", "b/*", "!b/a", ".env", "*", "!*/"]


@pytest.fixture
def repo(bare_machine, monkeypatch):
    monkeypatch.setattr(env_files, "_MAX_FOLDERS", 1)  # so that git is asked, as in a large one
    monkeypatch.setattr(untracked, "_watched", {})
    monkeypatch.setattr(untracked, "_file_system", lambda _: "ext4")
    bare_machine.write({f"{a}/{b}/x.o": "1" for a in NAMES[:3] for b in NAMES[:3]})
    bare_machine.commit()
    untracked.watch(bare_machine.project)
    return bare_machine


@pytest.fixture
def settled(monkeypatch):
    """Counts every folder as old enough to be remembered."""
    monkeypatch.setattr(untracked, "SETTLED_SECONDS", -1)


def await_next_tick(repo):
    (clock := repo.root / "clock").touch()
    before = clock.stat().st_ctime_ns
    eventually(lambda: clock.touch() or clock.stat().st_ctime_ns > before, pause=0.001)


def change_something(repo, dice):  # noqa: C901
    path = repo.project.joinpath(
        *dice.choices(NAMES, [4, 4, 4, 1, 1, 3, 1, 1, 1, 1], k=dice.randint(1, 3))
    )
    if path.resolve() != path and not path.is_symlink():
        return  # it is beyond a link
    git = ("git", "--literal-pathspecs")
    with contextlib.suppress(OSError):  # such as a file where a folder is wanted
        match dice.choice("wwwwddrrlggaaucn"):
            case "w":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(str(dice.random()))
            case "d":
                path.unlink(missing_ok=True)
                path.mkdir()
            case "r":
                path.unlink() if path.is_file() or path.is_symlink() else shutil.rmtree(path)
            case "l":
                shutil.rmtree(path, ignore_errors=True)
                path.symlink_to(repo.project / "missing")
            case "g":
                (path.parent / ".gitignore").write_text("\n".join(dice.sample(RULES, 2)))
            case "a":
                repo.execute(*git, "add", dice.choice(["-f", "-N"]), "--", path)
            case "u":
                repo.execute(*git, "rm", "-rqf", "--cached", "--", path)
            case "c":
                repo.execute(*git, "commit", "-qm", "Work")
            case "n":
                repo.execute(*git, "init", "-q", path)


def answers(root, trees):
    tree = trees.snapshot()
    checkout = Checkout(root, differing=trees.differing_at_last_snapshot())
    return (
        tree,
        (checkout.branch, checkout.commit, checkout.dirty),
        untracked.list_ignored(root),
        env_files.env_files(root, {"HOME": "/nowhere"}),
        untracked.list_ignored(root, ["node_modules/"]),
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", "3"))))
def test_the_answers_are_git_s_own(repo, settled, monkeypatch, seed):
    dice, trees = random.Random(seed), Trees(repo.project, repo.root / "store")
    assert answers(repo.project, trees)[0]
    assert trees.differing_at_last_snapshot() == []
    for _ in range(10):
        await_next_tick(repo)
        for _ in range(5):
            change_something(repo, dice)
        watched = answers(repo.project, trees)
        with monkeypatch.context() as unwatched:
            unwatched.setattr(untracked, "_watched", {})
            assert watched == answers(repo.project, Trees(repo.project, repo.root / "store"))


def folders_read(repo, monkeypatch):
    read, scandir = [], os.scandir
    with monkeypatch.context() as counting:
        counting.setattr(os, "scandir", lambda path: read.append(path) or scandir(path))
        listed = untracked.list_untracked(repo.project)
    return listed, len(read)


def test_only_a_changed_folder_is_read_again(repo, settled, monkeypatch):
    assert folders_read(repo, monkeypatch) == ([], 13)
    await_next_tick(repo)
    times = (folder := repo.project / "a/b").stat()
    (folder / "new").touch()
    os.utime(folder, ns=(times.st_atime_ns, times.st_mtime_ns))

    assert folders_read(repo, monkeypatch) == ([b"a/b/new"], 1)


def test_a_folder_that_has_just_changed_is_not_trusted(repo, monkeypatch):
    monkeypatch.setattr(untracked, "SETTLED_SECONDS", 3600)

    assert folders_read(repo, monkeypatch) == folders_read(repo, monkeypatch) == ([], 13)


def test_a_network_share_is_not_watched(bare_machine, monkeypatch):
    monkeypatch.setattr(untracked, "_file_system", lambda _: "nfs")

    untracked.watch(bare_machine.project)

    assert not untracked.is_watched(bare_machine.project)


@pytest.mark.stand_in_agents
def test_each_step_in_a_large_repository_sees_new_files_and_secrets(machine):
    machine.write({f"src/{n // 15}/{'long_name_' * 6}{n}.txt": "" for n in range(5000)})
    machine.write({".gitignore": ".env\n"})
    machine.commit()
    secret, hold = "k7Vq2mXw9RtB4nLp8ZsD", Hold()
    machine.model.plays(
        Write("src/99/.env", f"DEPLOY={secret}\n"),
        Write("calc.py", MENDED),
        Write("src/7/notes.txt", "1"),
        *report(summary=f"It uses {secret}."),
        hold,
        Write("src/8/wanted.txt", "1"),
        *report(),
    )
    machine.run("--check", "test -e src/8/wanted.txt", "--detach")
    hold.wait()
    handoff = (machine.project / ".onward/t/HANDOFF.md").read_text()
    hold.release()

    assert ("It uses" in handoff, secret in handoff) == (True, False)
    assert all(name in handoff for name in ("calc.py", "src/7/notes.txt"))
    assert machine.onward("wait", "t").outcome == (0, "done", "verified")
    assert machine.onward("status", "t")["verdict"] == "verified"  # by a look at every folder
