"""The files of `.worktreeinclude`, private modes, and submodules."""

import shutil
from pathlib import Path

import pytest

from tests.rig.machine import MENDED
from tests.rig.repositories import add_submodule, mode, shell, succeeds
from tests.rig.team import hand_over, kinds
from tests.rig.worktrees import finished_task, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

USES_LIBRARY = "python -c 'import lib.shared'"


def test_worktreeinclude_copies_the_ignored_files_that_it_names(machine):
    patterns = "\ufeff.env*\r\n!.env.prod\r\n# mine\r\nCLAUDE.local.md\r\nnotes.txt\r\nenv/\r\n"
    ignored = ".env*\nCLAUDE.local.md\nnode_modules/\nenv/\n*.log\n"
    machine.write({".worktreeinclude": patterns, ".gitignore": ignored})
    machine.commit()
    wanted = (".env", "CLAUDE.local.md", "web/.env.local")
    others = (".env.prod", "notes.txt", "a.log", "node_modules/left/.env", "env/pyvenv.cfg")
    machine.write(dict.fromkeys((*wanted, *others), "mine"))

    worktree = mended_task(machine)

    assert [name for name in (*wanted, *others) if (worktree / name).exists()] == list(wanted)
    assert "notes.txt, but git does not" in machine.onward("status", "t").findings["not_copied"]


def test_a_worktree_and_its_copies_are_as_private_as_their_originals(machine):
    machine.write({".gitignore": "certs/\n", "keys/README": "", "open/README": ""})
    machine.commit()
    machine.write({"certs/site/key.pem": "key", "certs/own.pem": "key"})
    modes = {".": 0o700, "certs": 0o700, "certs/site": 0o750, "certs/own.pem": 0o600, "keys": 0o700}
    for name, bits in modes.items():
        (machine.project / name).chmod(bits)
    machine.configure('copy = ["certs"]')

    worktree = mended_task(machine)

    assert {name: mode(worktree / name) for name in modes} == modes
    assert mode(worktree / "open") == mode(machine.project / "open")


def test_a_private_folder_above_the_repository_counts_too(machine):
    (machine.root / "private").mkdir(mode=0o700)
    machine.project = Path(shutil.move(machine.project, machine.root / "private"))

    assert mode(mended_task(machine)) == 0o700


def test_a_submodule_comes_from_local_objects_at_the_recorded_commit(machine):
    library = add_submodule(machine)
    shell(machine, "echo 'VERSION = 2' > shared.py; git commit -qam Two", machine.project / "lib")
    machine.commit()
    shell(
        machine, "git checkout -q --detach origin/main; git branch -D main", machine.project / "lib"
    )
    shutil.rmtree(library)
    settings = (machine.project / ".git/config").read_text()

    worktree = finished_task(machine, check=USES_LIBRARY)

    assert (worktree / "lib/shared.py").read_text() == "VERSION = 2\n"
    assert machine.git("remote", "get-url", "origin", cwd=worktree / "lib") == f"{library}\n"
    assert (machine.project / ".git/config").read_text() == settings
    landed = succeeds(machine, "land", "t")
    assert (landed["verdict"], landed["size"]["files"], worktree.exists()) == ("verified", 1, False)


@pytest.mark.slow
def test_submodules_that_the_base_adds_moves_and_removes_are_followed(machine):
    add_submodule(machine, "old")
    add_submodule(machine)
    check = "test ! -e new || (test ! -e old && grep 2 lib/shared.py && grep 1 new/shared.py)"
    worktree = finished_task(machine, check=check)
    shell(machine, "git rm -q old; cd lib; echo 'VERSION = 2' > shared.py; git commit -qam Two")
    add_submodule(machine, "new")
    moved = tip(machine, "main:lib")

    landed = succeeds(machine, "land", "t")

    assert (landed["verdict"], tip(machine, "main:lib")) == ("verified", moved)
    assert not worktree.exists()


@pytest.mark.slow
def test_a_submodule_that_is_not_here_is_fetched_or_named(alice, team):
    library = add_submodule(alice)
    alice.git("push", "-q")
    bob = team.join("bob")
    bob.git("config", "--global", "protocol.file.allow", "always")
    worktree = mended_task(alice)
    elsewhere = f"git -c protocol.file.allow=always submodule add -q {library} theirs"
    shell(alice, elsewhere, worktree)

    taken = hand_over(alice, bob)

    assert Path(taken["folder"], "lib/shared.py").exists()
    assert "empty: theirs." in kinds(taken)["submodule_missing"]
    assert Path(taken["folder"], "calc.py").read_text() == MENDED
