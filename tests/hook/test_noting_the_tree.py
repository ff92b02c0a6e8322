"""The hook's quick snapshots have the ids that the judge's have."""

import os

import pytest

from onward.hook import snapshots
from onward.hook.checkout import Checkout
from onward.hook.memory import state_folder
from onward.system.guard_names import subject_of
from onward.system.home import Home
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees
from tests.rig.guard import Session

pytestmark = pytest.mark.stand_in_agents

STEPS = [
    "true",
    "echo 1 >> calc.py; echo new > 'né w.txt'; rm test_calc.py; ln -s nowhere link",
    "git add -A; echo 2 >> calc.py; chmod +x calc.py",
    "mkdir -p .onward docs node_modules; touch .onward/a docs/HANDOFF.md node_modules/b .DS_Store",
    "git add -A; echo 3 > .onward/a; echo 4 > node_modules/b",
    "rm calc.py; mkdir calc.py; echo 5 > calc.py/inner; head -c 4000001 /dev/zero > large",
    "git add -A; mv calc.py moved; ln -s moved calc.py; echo edited > moved/inner",
    "git init -q inner; echo 6 > inner/file; git -C inner add file; git -C inner commit -qm One",
    "git add -A 2>&1; git commit -qm More; echo 7 > inner/file",
    "echo 8 > intended; git add -N intended; echo out > .gitignore; touch out",
    "git update-index --assume-unchanged 'né w.txt'; echo 9 > 'né w.txt'",
    "rm -rf .git inner; git init -q",
]


@pytest.fixture
def noted(machine, monkeypatch):
    """Returns the hook's snapshot of a folder, in the machine's environment."""
    monkeypatch.setattr(os, "environ", machine.env)
    store = str(machine.root / "trees")
    return lambda folder=machine.project: snapshots.snapshot(Checkout(str(folder)), store)


def test_every_kind_of_change_gives_the_judge_s_id(machine, noted):
    judges = Trees(machine.project, machine.root / "other")
    for step in STEPS:
        assert machine.execute("bash", "-ec", step).code == 0
        assert noted() == judges.snapshot() is not None, step


def test_an_edit_of_the_same_size_and_time_is_seen_and_the_old_text_is_kept(
    machine, noted, monkeypatch
):
    file = machine.project / "calc.py"
    file.write_text("one\n")
    monkeypatch.setattr(snapshots.rules, "SETTLED_SECONDS", -1)
    before, about = noted(), file.stat()
    assert noted() == before
    while file.stat().st_ctime_ns == about.st_ctime_ns:
        file.write_text("two\n")
        os.utime(file, ns=(about.st_atime_ns, about.st_mtime_ns))

    assert noted() != before
    trees = Trees(machine.project, machine.root / "trees")
    assert TreeFiles(trees, before).text("calc.py") == "one\n"


def test_a_folder_with_no_repository_is_noted_only_if_it_has_settings(machine, noted):
    assert noted(machine.home) is None
    machine.write({".onward.toml": ""}, plain := machine.root / "plain")
    assert noted(plain) == Trees(plain, machine.root / "other").snapshot() is not None


@pytest.mark.parametrize(
    "variables", [{}, {"XDG_STATE_HOME": ""}, {"ONWARD_HOME": "~/own"}, {"ONWARD_HOME": "/own"}]
)
def test_the_hook_and_the_cli_have_one_state_folder(machine, monkeypatch, variables):
    monkeypatch.setattr(os, "environ", machine.env | variables)
    assert state_folder() == str(Home.current().state)


def test_a_prompt_leaves_the_repository_alone_and_the_cli_usable(machine):
    machine.write({"new.txt": "Mine.\n"})
    before = {path: path.stat().st_mtime_ns for path in machine.project.rglob("*")}
    session = Session(machine).prompt()

    assert {path: path.stat().st_mtime_ns for path in machine.project.rglob("*")} == before
    assert (machine.state / "tasks" / subject_of(session.id) / "trees").is_dir()
    assert machine.state.stat().st_mode & 0o077 == 0
    assert machine.onward("status").code == 0
