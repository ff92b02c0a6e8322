"""`init`, `run` and `land` on projects that the real package managers have made."""

import shlex
from pathlib import Path

import pytest

from tests.rig.script import Write, report, review
from tests.rig.toolchains import equip

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]

PYTHON_TEST = "from shop import price\n\n\ndef test_price():\n    assert price() == {}\n"
NODE_TEST = "require('node:test')('price', () => require('assert').equal(require('{}'), {{}}))\n"


def sh(machine, script):
    done = machine.execute("bash", "-ec", script)
    assert done.code == 0, done.out + done.err


# Each makes a project, and returns its code and its test, with a gap for the price.


def with_uv(machine):
    sh(machine, "uv init -q --lib --name shop --vcs none && uv add -q --group test pytest")
    machine.write({".gitignore": "__pycache__/\n"})
    code = "def price():\n    return {}\n"
    return ("src/shop/__init__.py", code), ("tests/test_shop.py", PYTHON_TEST)


def with_pip(machine):
    """The user's own environment is active, and has the main checkout installed."""
    manifest = (
        '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
        '[project]\nname = "shop"\nversion = "1"\n'
    )
    files = {"requirements-dev.txt": "pytest\n", ".gitignore": "__pycache__/\nvenv/\n"}
    machine.write({"pyproject.toml": manifest, "src/shop/__init__.py": "", **files})
    sh(machine, "python3 -m venv venv && venv/bin/pip install -qe . && rm -r src/*.egg-info")
    venv = machine.project / "venv"
    machine.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{machine.env['PATH']}"}
    code = "def price():\n    return {}\n"
    return ("src/shop/__init__.py", code), ("tests/test_shop.py", PYTHON_TEST)


def with_npm(machine):
    """A workspace, in whose main checkout node_modules/prices links to the main checkout's code."""
    script = shlex.quote("scripts.test=node --test")
    sh(
        machine,
        f"npm init -y; npm init -y -w prices; npm init -y -w shop; npm pkg set -w shop {script}",
    )
    machine.write({".gitignore": "node_modules/\n"})
    test = NODE_TEST.format("prices")
    return ("prices/index.js", "module.exports = {}\n"), ("shop/price.test.js", test)


def with_pnpm(machine):
    files = {
        "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n",
        "packages/prices/package.json": '{"name": "prices", "version": "1.0.0"}',
        "packages/shop/package.json": '{"name": "shop", "scripts": {"test": "node --test"}}',
    }
    machine.write({".gitignore": "node_modules/\n", **files})
    sh(machine, "pnpm init && pnpm --filter shop add --workspace prices")
    code, test = "module.exports = {}\n", NODE_TEST.format("prices")
    return ("packages/prices/index.js", code), ("packages/shop/price.test.js", test)


def with_cargo(machine):
    sh(machine, "cargo init -q --lib --name shop --vcs git && cargo generate-lockfile -q")
    test = "#[test]\nfn price() {{ assert_eq!(shop::PRICE, {}); }}\n"
    return ("src/lib.rs", "pub const PRICE: u32 = {};\n"), ("tests/price.rs", test)


def with_go(machine):
    sh(machine, "go mod init example.com/shop")
    test = (
        'package shop\n\nimport "testing"\n\n'
        "func TestPrice(t *testing.T) {{\n\tif Price != {} {{\n\t\tt.Fail()\n\t}}\n}}\n"
    )
    return ("shop.go", "package shop\n\nconst Price = {}\n"), ("shop_test.go", test)


@pytest.mark.parametrize(
    ("tool", "make", "check"),
    [
        ("uv", with_uv, "uv run --no-sync python -m pytest -q"),
        ("pip", with_pip, "python3 -m pytest -q"),
        ("npm", with_npm, "cd shop && npm test"),
        ("pnpm", with_pnpm, "pnpm --recursive test"),
        ("cargo", with_cargo, "cargo test --locked"),
        ("go", with_go, "go test ./..."),
    ],
    ids="uv pip npm pnpm cargo go".split(),
)
def test_init_run_and_land(machine, model, tool, make, check):
    equip(machine, tool)
    machine.git("rm", "-q", "calc.py", "test_calc.py")
    files = make(machine)
    machine.write({name: text.format(1) for name, text in files})
    machine.commit()

    found = machine.onward("init", "--yes")

    assert (found.code, found["proved"], found["written"]) == (0, True, True), found.out
    assert (found["tools"], found["checks"]) == ([tool], [check])
    assert machine.git("status", "--porcelain") == "?? .onward.toml\n"

    # The test passes only on the worktree's own code. A second session approves its rewriting.
    model.plays(*(Write(name, text.format(20)) for name, text in files), *report(), review())
    done = machine.run("--worktree")

    assert done.outcome == (0, "done", "verified"), done.out
    changed = machine.git("status", "--porcelain", cwd=Path(done["worktree"]["path"]))
    assert sorted(changed.splitlines()) == sorted(f" M {name}" for name, _ in files)

    landed = machine.onward("land", "t")

    assert landed.code == 0, landed.out
    assert machine.git("diff", "--name-only", "main~").split() == sorted(dict(files))
    assert machine.git("worktree", "list").count("\n") == 1
