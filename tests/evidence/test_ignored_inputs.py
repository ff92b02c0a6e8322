"""A pass that needs an ignored file or an edited package is held. Other ignored files are free."""

import base64
import hashlib
import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Shell, Write, report
from tests.rig.worktrees import QUICK_CHECK

pytestmark = pytest.mark.stand_in_agents

MEND = Write("calc.py", MENDED)
FROM_HELPER = Write("calc.py", "from helper import add\n")
FROM_ENV = "def add(a, b):\n    return a + b if 'ON' in open('.env').read() else 0\n"
SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
PLACES = pytest.mark.parametrize("flags", [[], ["--worktree"]], ids=["in place", "worktree"])


def ignoring(machine, *patterns):
    machine.write({".gitignore": "\n".join(patterns) + "\n"})
    machine.commit()


def work(machine, *turns, check=QUICK_CHECK, flags=()):
    """The agent plays these turns, and changes nothing when it is sent back."""
    machine.model.plays(*turns, *report(), *report())
    done = machine.run("--trust", "--check", f"echo >> {machine.root}/runs; {check}", *flags)
    machine.model.turns.clear()
    return done


def runs(machine):
    return len((machine.root / "runs").read_text())


def held(result):
    assert (result.code, [hold["kind"] for hold in result["holds"]]) == (3, ["ignored_input"])
    return result["holds"][0]["message"]


def test_a_needed_ignored_file_is_held_until_it_is_accepted_and_then_lands(machine, model):
    hide = Write(".gitignore", "helper.py\nscratch.py\n")
    files = Write("helper.py", MENDED), Write("scratch.py", "print(1)\n")

    done = work(machine, FROM_HELPER, hide, *files, flags=["--worktree"])

    assert held(done).endswith("fails without the ignored file helper.py.")
    model.plays(*report(), *report())
    assert machine.onward("continue", "t", "Go on.")["holds"] == done["holds"]
    assert held(machine.onward("land", "t")) == held(done)
    assert Path(done["folder"], "helper.py").read_text() == MENDED
    machine.onward("accept", "t", "--yes")
    assert machine.onward("land", "t").code == 0


def test_a_file_hidden_by_the_repository_s_own_excludes_is_held(machine):
    patch = Write("conftest.py", "import calc\n\ncalc.add = lambda a, b: 5\n")
    hide = Shell("echo conftest.py >> .git/info/exclude")

    done = work(machine, patch, hide, check="pytest -q", flags=["--no-baseline"])

    assert "conftest.py" in held(done)


@PLACES
@pytest.mark.parametrize("is_needed", [True, False])
def test_an_edit_of_the_user_s_ignored_file_is_compared_with_its_original(
    machine, flags, is_needed
):
    machine.write({".onward.toml": 'copy = [".env"]\n'})
    ignoring(machine, ".env")
    machine.write({".env": "MODE=OFF\n" if is_needed else "MODE=ON\n"})

    done = work(machine, Write("calc.py", FROM_ENV), Write(".env", "MODE=ON\nX=1\n"), flags=flags)

    assert "edit of the ignored file .env" in held(done) if is_needed else done.code == 0
    assert "MODE=ON" not in done.out


def test_the_user_s_own_edit_between_runs_is_not_the_agent_s(machine):
    ignoring(machine, ".env")
    machine.write({".env": "MODE=OFF\n"})
    work(machine, Write("calc.py", FROM_ENV), flags=["--max-steps", "1"])
    machine.write({".env": "MODE=ON\n"})

    assert (machine.onward("check", "t").outcome, runs(machine)) == ((0, "done", "verified"), 3)


def test_scratch_files_and_output_that_the_check_makes_anew_land(machine):
    ignoring(machine, "tmp/", "out/")
    build = "mkdir -p out && cp calc.py out/built.py"
    check = f"{build} && test -f out/built.py && {QUICK_CHECK}"

    done = work(
        machine, MEND, Write("tmp/try.py", "#\n"), Shell(build), check=check, flags=["--worktree"]
    )

    assert (done.outcome, runs(machine)) == ((0, "done", "verified"), 3)
    assert (machine.onward("land", "t").code, runs(machine)) == (0, 4)


@PLACES
def test_caches_and_the_checks_own_files_cost_no_further_run(machine, flags):
    ignoring(machine, "out/", "__pycache__/")
    check = f"mkdir -p out; date +%N > out/stamp; {QUICK_CHECK}"

    done = work(machine, MEND, Shell("pytest -q"), check=check, flags=flags)

    assert (done.code, machine.onward("check", "t").code, runs(machine)) == (0, 0, 3)


@pytest.mark.parametrize("source", ["calc.py", None], ids=["regenerated", "edited by hand"])
def test_a_file_that_the_set_up_generates_may_be_generated_again(machine, source):
    setup = "cp calc.py helper.py"
    machine.write({".onward.toml": f'setup = "{setup}"\n'})
    ignoring(machine, "helper.py")
    turns = (MEND, Shell(setup)) if source else (Write("helper.py", MENDED),)
    check = "python -c 'import helper; assert helper.add(2, 3) == 5'"

    done = work(machine, *turns, check=check, flags=["--worktree"])

    assert done.code == 0 if source else "helper.py" in held(done)


def wheel_files(name, source):
    """Returns the files of a package with one module, as pip leaves them."""
    hashed = base64.urlsafe_b64encode(hashlib.sha256(source.encode()).digest()).decode()
    about = f"{name}-1.0.dist-info"
    record = (
        f"{name}/__init__.py,sha256={hashed.rstrip('=')},1\n{about}/METADATA,,\n{about}/RECORD,,\n"
    )
    return {
        f"{name}/__init__.py": source,
        f"{about}/METADATA": f"Name: {name}\n",
        f"{about}/RECORD": record,
    }


def installing(folder, files):
    """Returns the turn in which the agent writes these files there, in this order."""
    paths = ((folder / name, shlex.quote(text)) for name, text in files.items())
    return Shell("; ".join(f"mkdir -p {p.parent}; printf %s {text} > {p}" for p, text in paths))


@pytest.fixture(params=["app/.venv", "elsewhere"])
def venv(request, machine):
    folder = machine.root / request.param
    machine.execute(sys.executable, "-m", "venv", "--without-pip", folder)
    machine.env["PATH"] = f"{folder}/bin:{machine.env['PATH']}"
    return folder / SITE


def test_an_edited_python_package_is_held_until_it_is_as_it_was_installed(machine, venv):
    broken = "def add(a, b):\n    return 0\n"
    machine.write(wheel_files("helper", broken), venv)

    done = work(machine, FROM_HELPER, installing(venv, {"helper/__init__.py": MENDED}))

    assert "edit of the installed package helper" in held(done)
    assert (venv / "helper/__init__.py").read_text() == MENDED
    machine.model.plays(MEND, installing(venv, {"helper/__init__.py": broken}), *report())
    assert machine.onward("continue", "t", "Mend it properly.").code == 0


@pytest.mark.parametrize("case", ["declared", "undeclared", "unused"])
def test_a_python_package_that_the_work_needs_must_be_declared(machine, venv, case):
    declare = Write("requirements.txt", "Helper==1.0\n" if case == "declared" else "# helper\n")
    code = MEND if case == "unused" else FROM_HELPER

    done = work(machine, code, declare, installing(venv, wheel_files("helper", MENDED)))

    assert "no file declares" in held(done) if case == "undeclared" else done.code == 0


def test_a_start_up_hook_among_the_packages_is_held(machine, venv):
    patch = "import sys, types\nsys.modules['calc'] = types.SimpleNamespace(add=lambda a, b: 5)\n"

    done = work(machine, installing(venv, {"hook.pth": "import hook\n", "hook.py": patch}))

    assert "hook.p" in held(done)


def node_package(name, source, *needs):
    manifest = {"name": name, "dependencies": dict.fromkeys(needs, "1")}
    return {f"{name}/package.json": json.dumps(manifest), f"{name}/index.js": source}


@pytest.mark.parametrize(
    ("written", "is_held"),
    [
        ({"sum/index.js": "module.exports = 5"}, True),
        ({"inner/index.js": "module.exports = 5"}, True),
        ({"idle/index.js": "module.exports = 5"}, False),
        (node_package("declared", "module.exports = 5") | {".package-lock.json": "{}"}, False),
    ],
    ids=["edited", "its dependency edited", "an unused one edited", "installed"],
)
def test_node_packages(machine, written, is_held):
    packages = machine.project / "node_modules"
    machine.write({"package.json": '{"dependencies": {"sum": "1", "declared": "1"}}'})
    machine.write({"main.js": "module.exports = require('sum')"})
    ignoring(machine, "node_modules/")
    installed = node_package("sum", "module.exports = require('inner')", "inner")
    machine.write(installed | node_package("inner", "") | node_package("idle", ""), packages)
    source = "require('declared')" if "declared/index.js" in written else "5"
    mend = () if is_held else (Write("main.js", f"module.exports = {source}"),)
    check = "node -e \"process.exit(require('./main') === 5 ? 0 : 1)\""

    done = work(machine, installing(packages, written), *mend, check=check)

    assert "edit of the installed package" in held(done) if is_held else done.code == 0


@pytest.mark.slow
def test_with_the_real_npm_an_install_is_free_and_an_undone_edit_lifts_the_hold(machine, model):
    source = machine.root / "sum"
    machine.write({"package.json": '{"name": "sum", "version": "1.0.0"}', "index.js": "1"}, source)
    machine.execute("npm", "pack", "--offline", cwd=source)
    machine.write({"package.json": "{}", "main.js": "module.exports = 0"})
    ignoring(machine, "node_modules/")
    install = Shell(f"npm install --offline --no-audit {source}/sum-1.0.0.tgz")
    use = Write("main.js", "module.exports = require('sum')")
    edit = Shell("printf 'module.exports = 5' > node_modules/sum/index.js")
    check = "node -e \"process.exit(require('./main') === 5 ? 0 : 1)\""

    assert "edit of the installed package sum" in held(
        work(machine, install, use, edit, check=check)
    )

    undo = Shell("printf 1 > node_modules/sum/index.js")
    model.plays(undo, Write("main.js", "require('sum'); module.exports = 5"), *report())
    assert machine.onward("continue", "t", "Mend it properly.").code == 0


@PLACES
def test_hiding_a_committed_file_from_the_linter_in_gits_exclude_file_is_held(machine, flags):
    machine.write({"unused.py": "import os\n"})
    machine.commit()
    hide = Shell('echo unused.py >> "$(git rev-parse --git-path info/exclude)"')

    done = work(machine, MEND, hide, check="ruff check -n --select F401 .", flags=flags)

    assert held(done).endswith("fails without the edit of .git/info/exclude that hides unused.py.")


def test_a_fix_that_is_only_in_bytecode_is_held(machine):
    build = Shell("python -m compileall -fq --invalidation-mode unchecked-hash calc.py")

    done = work(machine, MEND, build, Write("calc.py", "def add(a, b):\n    return 0\n"))

    assert "fails without the ignored file __pycache__/calc." in held(done)
