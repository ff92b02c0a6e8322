"""The checks and the agent import the task's code, or else the work is held."""

import shutil
import sys
from pathlib import Path

import pytest

from onward.model.options import Options
from onward.model.task import Task
from onward.model.worktree import Worktree
from onward.worktrees.environment import task_environment
from onward.worktrees.wrong_code import wrong_code_holds
from tests.conftest import need
from tests.rig.machine import VENV_BIN
from tests.rig.script import Shell, Write, report
from tests.rig.worktrees import finished_task, tip

pytestmark = pytest.mark.stand_in_agents

SHOW = "-c 'import lib; print(lib.VALUE)'"
WORK = {"src/lib/__init__.py": "VALUE = 'worktree'\n"}
# As an editable install's finder does, it also answers for the package's own modules.
FINDER = """
import sys, os, importlib.util
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        stem = os.path.join({source!r}, *name.split("."))
        for file in (stem + "/__init__.py", stem + ".py"):
            if os.path.exists(file):
                return importlib.util.spec_from_file_location(name, file)
sys.meta_path.append(Finder)
"""


@pytest.fixture
def packages(machine):
    """The main checkout has a library and a virtual environment. Returns its site-packages."""
    machine.write({"src/lib/__init__.py": "VALUE = 'main'\n", "src/lib/old.py": ""})
    machine.write({".gitignore": ".venv\n_version.py\n__pycache__\nnode_modules\n"})
    machine.commit()
    machine.execute(sys.executable, "-m", "venv", "--without-pip", ".venv")
    return next(machine.project.glob(".venv/lib/*/site-packages"))


@pytest.fixture
def installed(machine, packages):
    (packages / "__editable__.lib.pth").write_text(f"{machine.project}/src\n")
    machine.env["PATH"] = f"{machine.project}/.venv/bin:{machine.env['PATH']}"


def task_in_a_worktree(machine, *checks):
    root = machine.root / "tree"
    if not root.exists():
        machine.git("worktree", "add", "-q", "--detach", root)
        machine.write(WORK, root)
    worktree = Worktree(str(root), str(machine.project), "t", "main", "0" * 40)
    return Task("t", "1", str(root), str(root), "", Options(checks=checks), worktree=worktree)


def output_of(machine, task, line):
    env = task_environment(machine.env, task)
    return machine.execute("bash", "-c", line, cwd=task.folder, env=env).out.strip()


@pytest.mark.parametrize("kind", ["pth", "finder", "link", "PYTHONPATH"])
def test_python_imports_the_worktree_however_the_project_is_installed(machine, packages, kind):
    source, python = machine.project / "src", machine.project / ".venv/bin/python"
    if kind == "pth":
        (packages / "easy-install.pth").write_text(f"{source}\n")
    elif kind == "finder":
        finder = FINDER.format(source=str(source))
        machine.write({"lib.pth": "import lib_finder\n", "lib_finder.py": finder}, packages)
    elif kind == "link":
        (packages / "lib").symlink_to(source / "lib")
    else:
        machine.env["PYTHONPATH"] = str(source)
    machine.write({"src/lib/_version.py": "NUMBER = 7\n"})
    task = task_in_a_worktree(machine, f"{python} {SHOW}")
    Path(task.folder, "src/lib/old.py").rename(Path(task.folder, "src/lib/new.py"))
    script = (
        "import lib.new, lib._version, importlib.util as u; "
        "print(lib.VALUE, lib._version.NUMBER, u.find_spec('lib.old'))"
    )

    assert output_of(machine, task, f'{python} -c "{script}"') == "worktree 7 None"
    assert wrong_code_holds(task, task.worktree, machine.env) == []


def test_pytest_imports_the_worktree_too(machine, packages):
    machine.write({"tests/test_lib.py": "import lib\ndef test(): assert lib.VALUE == 'worktree'"})
    machine.commit()
    machine.env["PYTHONPATH"] = str(machine.project / "src")

    assert "1 passed" in output_of(machine, task_in_a_worktree(machine), f"{VENV_BIN}/pytest tests")


def test_another_sitecustomize_and_ignored_packages_still_work(machine, packages):
    machine.write({"sitecustomize.py": "print('site')", "v.pth": f"{machine.project}/v"}, packages)
    machine.write({"v/vendored.py": "print('vendored')", ".git/info/exclude": "v/\n"})
    line = f"{machine.project}/.venv/bin/python -c 'import vendored'"

    assert output_of(machine, task_in_a_worktree(machine), line) == "site\nvendored"


def test_a_check_is_held_exactly_if_it_imports_the_main_checkout(machine, installed):
    need(shutil.which("make"), "make")
    recipes = f"PY = python\nall: bad\nbad:\n\t@PYTHONPATH=. $(PY) {SHOW}\ngood:\n\t@$(PY) {SHOW}\n"
    machine.write({"Makefile": recipes, "test.sh": f"export PYTHONPATH=tests\npython {SHOW}\n"})
    machine.commit()
    checks = {
        f"python {SHOW}": "worktree",
        f"PYTHONPATH=src python {SHOW}": "worktree",
        f"PYTHONPATH=tests:$PYTHONPATH python {SHOW}": "worktree",
        f"cd src && python -E {SHOW}": "worktree",
        "make good": "worktree",
        f"python -I {SHOW}": "main",
        f"PYTHONPATH=tests python {SHOW}": "main",
        f"env -u PYTHONPATH python {SHOW}": "main",
        f"cd {machine.project} && python {SHOW}": "main",
        "make": "main",
        "sh test.sh": "main",
    }

    for check, imported in checks.items():
        task = task_in_a_worktree(machine, check)
        is_held = bool(wrong_code_holds(task, task.worktree, machine.env))
        assert (output_of(machine, task, check), is_held) == (imported, imported == "main"), check


@pytest.mark.real_agents
def test_the_agent_and_the_checks_import_the_tasks_code(machine, model, agent, installed):
    command = "python -c 'import lib; print(lib.VALUE.upper() * 2)'"
    model.plays(*(Write(*each) for each in WORK.items()), Shell(command), *report())

    done = machine.run("--worktree", "--permissions", "shell", "--check", f"python {SHOW}")

    assert (done.outcome, done["holds"]) == ((0, "done", "verified"), [])
    assert done["checks"][0]["output"] == "worktree\n"
    assert "WORKTREEWORKTREE" in model.sent()


def test_wrong_code_is_named_first_and_holds_run_check_land_and_undo(machine, model, installed):
    model.plays(*(Write(*each) for each in WORK.items()), *report())
    isolated, before = f"python -I {SHOW}", tip(machine)

    ran = machine.run("--worktree", "--check", isolated)

    assert ran.err.index("Held (wrong_code)") < ran.err.index("Step 1")
    for held in (ran, machine.onward("check", "t"), machine.onward("land", "t")):
        assert held.outcome == (3, "done", "unverified")
        assert [hold["kind"] for hold in held["holds"]] == ["wrong_code"]
    assert tip(machine) == before

    landed = machine.onward("land", "t", "--check", f"python {SHOW}")
    assert (landed.code, landed["holds"], "wrong_code" in landed.findings) == (0, [], False)

    after, refused = tip(machine), machine.onward("undo", "t", "--check", isolated)
    assert (refused.code, refused["error"]["kind"], tip(machine)) == (3, "held", after)


def test_a_failure_on_the_wrong_code_is_not_sent_back(machine, model, installed):
    model.plays(*(Write(*each) for each in WORK.items()), *report())

    ran = machine.run("--worktree", "--check", f"python -I {SHOW} | grep worktree")

    assert (ran["state"], ran["steps"], ran["holds"][0]["kind"]) == ("rejected", 1, "wrong_code")


def test_a_link_to_the_main_checkouts_workspace_package_is_held(machine, packages):
    machine.write({"packages/ui/package.json": '{"name": "@shop/ui"}', "package.json": "{}"})
    machine.write({".onward.toml": "setup = 'ln -s $WORKSPACE_ROOT/node_modules .'"})
    machine.commit()
    (machine.project / "node_modules/@shop").mkdir(parents=True)
    (machine.project / "node_modules/@shop/ui").symlink_to("../../packages/ui")

    finished_task(machine, check="true")

    [hold] = machine.onward("land", "t")["holds"]
    assert f"Node loads @shop/ui from {machine.project}/packages/ui" in hold["message"]
    machine.onward("accept", "t", "--yes")
    assert machine.onward("land", "t").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("editable", [True, False])
def test_a_real_install_is_redirected_and_a_copy_is_held(machine, packages, editable):
    backend = 'build-system = { requires = ["uv_build"], build-backend = "uv_build" }'
    machine.write({"pyproject.toml": f'{backend}\nproject = {{ name = "lib", version = "1" }}'})
    machine.commit()
    install = ("pip", "install", "--offline", "--python", ".venv")
    done = machine.execute(VENV_BIN / "uv", *install, *["-e"] * editable, ".")
    assert done.code == 0, done.err

    finished_task(machine, WORK, check=f"{machine.project}/.venv/bin/python {SHOW}")

    status = machine.onward("status", "t")
    expected = ("worktree\n", "verified") if editable else ("main\n", "unverified")
    assert (status["checks"][0]["output"], status["verdict"]) == expected
