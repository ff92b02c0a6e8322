"""The spare checkout has the tree that was asked for, runs its own code, and harms nothing."""

import shutil
import stat
import sys
import sysconfig

import pytest
from msgspec.structs import replace

from onward.evidence.crossing.spare import SpareCheckout, spare_checkout
from onward.model.errors import OnwardError
from onward.model.worktree import Stage, Worktree
from tests.conftest import need
from tests.rig.folders import Folder
from tests.rig.machine import MENDED, ROOT, TEST
from tests.rig.script import Shell, Write, report
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents
MORE_TESTS = {"calc.py": MENDED, "test_calc.py": TEST.replace("(2, 3)", "(3, 2)")}


def at(folder, tree, **options):
    return spare_checkout(folder.home, folder.task, tree, lambda *_: None, **options)


def output(folder, tree, line, **options):
    with at(folder, tree, **options) as spare:
        return folder.shell(spare.command(line), spare)


def everything(folder):
    """Git touches an object that it is asked to write again, so those count by name alone."""
    paths = folder.path.rglob("*")
    return {path: "objects" in path.parts or path.lstat().st_ctime_ns for path in paths}


def with_editable_install(folder, place=".venv"):
    folder.shell(f"{sys.executable} -m venv --without-pip {place}")
    packages = sysconfig.get_path("purelib", "venv", {"base": place})
    folder.write({f"{packages}/app.pth": f"{folder.path}/src\n", f"{packages}/dep/a.py": ""})
    return packages


@pytest.mark.parametrize("is_repository", [True, False])
def test_it_follows_the_trees_and_only_reads_the_folder(tmp_path, is_repository):
    files = {"src/calc.py": "x = 1", "src/gone/a.py": "", "big": "1" * 4_000_001, "d/x": ""}
    folder = Folder(tmp_path, files | {".gitignore": "*.mo\n.venv\n", "src/de/a.mo": "ja"})
    with_editable_install(folder)
    if is_repository:
        folder.commit()
    old = folder.snapshot()
    folder.shell("rm -r d")
    new = folder.snapshot({"src/calc.py": "x = 2", "src/gone/a.py": None, "d": ""})
    before = everything(folder)
    code = "import calc, dep, importlib.util as u; print(calc.x, bool(u.find_spec('gone')))"
    line = f'.venv/bin/python -I -c "{code}"; cat src/de/a.mo; test ! -e left; touch left'
    line += "; echo nein > src/de/a.mo; echo > big"

    assert output(folder, old, "PYTHONPATH=src python3 -c 'import gone.a'") == ""
    answers = [output(folder, tree, line) for tree in (old, new, old)]

    assert answers == ["1 True\nja", "2 False\nja", "1 True\nja"]
    assert output(folder, new, "wc -c < big") == "4000001"
    assert everything(folder) == before
    assert stat.S_IMODE((folder.home.task_dir("id") / "spare").stat().st_mode) == 0o700


def test_an_environment_outside_the_folder_imports_the_spare_or_is_refused(tmp_path):
    folder = Folder(tmp_path, {"src/calc.py": "x = 1"})
    with_editable_install(folder, "../venv")
    old, _ = folder.snapshot(), folder.snapshot({"src/calc.py": "x = 2"})
    check = f"cd {folder.path} && {tmp_path}/venv/bin/python -c 'import calc; print(calc.x)'"
    folder.task = replace(folder.task, options=replace(folder.task.options, checks=(check,)))
    assert output(folder, old, check) == "1"

    isolated = replace(folder.task.options, checks=(check.replace(" -c", " -I -c"),))
    folder.task = replace(folder.task, options=isolated)
    with pytest.raises(OnwardError, match=r"wrong code.*imports calc from"):
        output(folder, old, "true")


def test_borrowed_node_packages_lead_to_its_own_code_and_can_be_left_out(tmp_path):
    files = {"lib/package.json": '{"name": "lib"}', "lib/index.js": "1", ".gitignore": "*.db"}
    installed = {"node_modules/dep/a.js": "", "node_modules/dep/b.js": "", "a.db": "", "b.db": ""}
    folder = Folder(tmp_path, files | installed)
    (folder.path / "node_modules/lib").symlink_to(folder.path / "lib")
    old, _ = folder.snapshot(), folder.snapshot({"lib/index.js": "2"})
    line = "cat node_modules/lib/index.js; echo; echo *.db node_modules/dep/*"

    assert output(folder, old, line) == "1\na.db b.db node_modules/dep/a.js node_modules/dep/b.js"
    without = ("a.db", "node_modules/dep/b.js")
    assert output(folder, old, line, without=without) == "1\nb.db node_modules/dep/a.js"
    output(folder, old, "rm -r node_modules/*")
    assert all((folder.path / name).exists() for name in installed)


def test_the_set_up_runs_again_only_when_dependencies_change(tmp_path):
    settings = "[project]\ndependencies = []\n"
    setup = (f"echo ran >> {tmp_path}/log", "git describe --tags > made; test ! -e broken.lock")
    folder = Folder(tmp_path, {"pyproject.toml": settings, "a.py": ""}, setup=setup)
    folder.commit()
    folder.shell("git tag v1")
    worktree = Worktree(str(folder.path), str(folder.path), "b", "main", "", stage=Stage.READY)
    folder.task = replace(folder.task, worktree=worktree)

    def runs(edit):
        assert output(folder, folder.snapshot(edit), "cat made") == "v1"
        return (tmp_path / "log").read_text().count("ran")

    assert runs({}) == 1
    assert runs({"a.py": "x", "pyproject.toml": settings + "[tool.ruff]\nx = 1\n"}) == 1
    assert runs({"pyproject.toml": settings.replace("[]", '["a"]')}) == 2
    with pytest.raises(OnwardError, match="In Onward's own checkout, the set-up"):
        runs({"broken.lock": ""})
    assert runs({"broken.lock": None}) == 4


@pytest.mark.slow
def test_it_has_submodules_and_decrypted_files(tmp_path):
    crypt = shutil.which("git-crypt") or shutil.which(ROOT / ".tools/git-crypt/usr/bin/git-crypt")
    need(crypt, "git-crypt, which scripts/test --all installs from Debian")
    files = {".gitattributes": "key filter=git-crypt\n", "key": "old ", "../lib/a": "old"}
    folder = Folder(tmp_path, files)
    folder.commit("../lib")
    folder.shell(
        f"git init -q; {crypt} init; git -c protocol.file.allow=always submodule add ../lib"
    )
    folder.commit()
    old, new = folder.snapshot(), folder.snapshot({"key": "new ", "lib/a": "new"})
    line = "git submodule -q update --init; cat key lib/a"

    assert [output(folder, tree, line) for tree in (old, new)] == ["old old", "new new"]


def spares(machine):
    return [path for path in machine.state.glob("tasks/*/spare*") if path.is_dir()]


@pytest.mark.parametrize(
    "ending", [("land", "t"), ("task", "close", "t"), ("gc", "--older-than=0d")]
)
def test_git_does_not_list_it_and_it_goes_with_the_task(machine, ending):
    finished_task(machine, MORE_TESTS)
    assert len(spares(machine)) == 1
    assert len(machine.git("worktree", "list").splitlines()) == 2

    assert machine.onward(*ending).code == 0

    assert spares(machine) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "onward.worktrees.spare.mirror:write_atomically",
        "onward.worktrees.spare.tracked:_write",
        "onward.worktrees.spare.repository:remove",
    ],
)
def test_a_check_that_was_killed_while_filling_it_can_be_run_again(machine, step):
    worktree = finished_task(machine, MORE_TESTS)
    machine.write({"calc.py": MENDED + "# again\n"}, worktree)

    machine.killed(step, "check", "t")

    assert machine.onward("check", "t")["verdict"] == "verified"


def test_a_renamed_test_is_one_change_and_is_not_called_deleted(machine):
    writes = (Write("calc.py", MENDED), Write("pyproject.toml", "[project]\n"))
    machine.model.plays(*writes, Shell("mv test_calc.py test_sums.py"), *report())

    done = machine.run("--check", "true")

    renamed = {"path": "test_sums.py", "change": "renamed", "renamed_from": "test_calc.py"}
    assert machine.onward("diff", "t")["changes"] == done["changes"]
    assert done["changes"][-1] == renamed | {"added": 0, "removed": 0}
    assert "3 files  +2 -1" in machine.text("diff", "t", "--stat").out
    assert "test_sums.py (renamed from test_calc.py)." in done.findings["tests_edited"]
    assert "checks_edited" not in done.findings


@pytest.mark.parametrize(
    ("before", "after", "proofs"),
    [
        ({}, {"calc.py": "x = 2"}, 1),
        ({}, {"other.py": ""}, 2),
        ({}, {"Makefile": "test:"}, 2),
        ({"sitecustomize.py": "import calc"}, {"calc.py": "x = 2"}, 2),
    ],
)
def test_a_proof_stands_while_only_modules_are_edited(tmp_path, monkeypatch, before, after, proofs):
    folder, made = Folder(tmp_path, {"calc.py": "x = 1", "Makefile": "", **before}), []
    monkeypatch.setattr(
        "onward.evidence.crossing.spare.wrong_code_in_copy", lambda *given: made.append(given)
    )
    checkout = SpareCheckout(folder.home, folder.task, lambda *_: None)
    for tree in (folder.snapshot(), folder.snapshot(after)):
        with checkout.at(tree) as spare:
            text = (spare.root / "calc.py").read_text()

    assert (len(made), text) == (proofs, after.get("calc.py", "x = 1"))
