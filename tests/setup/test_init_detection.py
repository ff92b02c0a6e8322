"""What `init` proposes for projects as people keep them. None of the tools is run."""

import json
import tomllib

import pytest

from onward.settings.toolchains.proposal import propose
from onward.settings.toolchains.text import settings_text

pytestmark = pytest.mark.stand_in_agents

TESTS = {"tests/test_a.py": "def test_a(): pass\n"}
LIBRARY = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "a"\n'
VENV, PIP = "python3 -m venv .venv", ".venv/bin/python -m pip install -q"
PYTEST, UV_PYTEST = "python3 -m pytest -q", "uv run --no-sync python -m pytest -q"
POETRY = "env -u VIRTUAL_ENV -u CONDA_PREFIX poetry"
NO_LOCK = "npm install --no-package-lock"
PLACEHOLDER = 'echo "Error: no test specified" && exit 1'


def package(test=None, scripts=None, **fields):
    return json.dumps({"scripts": ({"test": test} if test else {}) | (scripts or {}), **fields})


def node(test=None, scripts=None, **fields):
    return {"package.json": package(test, scripts, **fields)}


# Each has its files, then the set-up and the checks that are right for it.
PROJECTS = {
    "uv with a group and an extra": (
        {
            "pyproject.toml": f'{LIBRARY}optional-dependencies.dev = ["ruff"]\n'
            '[dependency-groups]\ntest = ["pytest"]\ndocs = ["sphinx"]\n',
            "uv.lock": "",
            **TESTS,
        },
        ["uv sync --frozen --group test --extra dev"],
        [UV_PYTEST, "uv run --no-sync python -m ruff check ."],
    ),
    "uv workspace with no lock": (
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
            "libs/a/pyproject.toml": LIBRARY,
            "libs/a/tests/test_a.py": "",
            **TESTS,
        },
        ["uv sync --all-packages && git clean -fq uv.lock", "uv pip install --python .venv pytest"],
        [f"{UV_PYTEST} --ignore=libs/a", f"cd libs/a && {UV_PYTEST}"],
    ),
    "pip with an extra, saved on Windows": (
        {
            "pyproject.toml": f"\ufeff{LIBRARY}optional-dependencies.tests = []\n".replace(
                "\n", "\r\n"
            ),
            "requirements-dev.txt": "",
            "docs/requirements.txt": "",
            **TESTS,
        },
        [VENV, f"{PIP} -e '.[tests]' -r requirements-dev.txt pytest"],
        [PYTEST],
    ),
    "pip with a group": (
        {"pyproject.toml": f'{LIBRARY}[dependency-groups]\ndev = ["pytest"]\n', **TESTS},
        [VENV, f"{PIP} 'pip>=25.1'", f"{PIP} -e . --group dev pytest"],
        [PYTEST],
    ),
    "an application that pip cannot install": (
        {"pyproject.toml": '[project]\ndependencies = ["flask>=3"]\n', "app.py": "", **TESTS},
        [VENV, f"{PIP} 'flask>=3' pytest"],
        [PYTEST],
    ),
    "unittest, tox and committed metadata": (
        {
            "setup.py": "",
            "tox.ini": "[testenv]\ndeps =\n  mock>=4\n  py27: six\n",
            "a.egg-info/PKG-INFO": "",
            "tests/test_a.py": "class A(unittest.TestCase): pass",
        },
        [VENV, f"{PIP} -e . 'mock>=4'", "git checkout -q -- '*.egg-info/*'"],
        ["python3 -m unittest discover -s tests"],
    ),
    "poetry": (
        {"pyproject.toml": "[tool.poetry.group.test.dependencies]\n", "poetry.lock": "", **TESTS},
        [
            "POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true "
            f"{POETRY} install --with test"
        ],
        [f"{POETRY} run python -m pytest -q"],
    ),
    "npm": (
        node("jest", {"lint": "eslint .", "typecheck": "tsc"}) | {"package-lock.json": ""},
        ["npm ci"],
        ["npm test", "npm run typecheck", "npm run lint"],
    ),
    "the placeholder": (node(PLACEHOLDER, {"lint": "eslint --fix ."}), [NO_LOCK], []),
    "jest watching": (node("jest --watch"), [NO_LOCK], ["npm test -- --watch=false"]),
    "react watching": (node("react-scripts test"), [NO_LOCK], ["npm test -- --watchAll=false"]),
    "a script that runs once": (
        node("vitest watch", {"test:run": "vitest run"}),
        [NO_LOCK],
        ["npm run test:run"],
    ),
    "node watching": (
        node("node --test --watch test/"),
        [NO_LOCK],
        ['PATH="$PWD/node_modules/.bin:$PATH" node --test test/'],
    ),
    "tests of the build": (
        node("node --test dist/", {"build": "tsc"}),
        [NO_LOCK],
        ["npm run build", "npm test"],
    ),
    "packageManager over a stray lock": (
        node("vitest --watch", packageManager="pnpm@9.0.0") | {"yarn.lock": ""},
        ["pnpm install --no-lockfile"],
        ["pnpm test --run"],
    ),
    "yarn 1": (node("jest") | {"yarn.lock": ""}, ["yarn install --frozen-lockfile"], ["yarn test"]),
    "yarn 4": (
        node("jest", packageManager="yarn@4.1.0") | {"yarn.lock": ""},
        ["yarn install --immutable"],
        ["yarn test"],
    ),
    "bun": (
        node() | {"bun.lock": "", "a.test.ts": ""},
        ["bun install --frozen-lockfile"],
        ["bun test"],
    ),
    "npm workspace": (
        node(workspaces=["a"]) | {"a/package.json": package("jest"), "package-lock.json": ""},
        ["npm ci"],
        ["npm test --workspaces --if-present"],
    ),
    "cargo workspace": (
        {"Cargo.toml": "[workspace]\n", "Cargo.lock": "", "a/Cargo.toml": "[package]\n"},
        ["cargo fetch --locked"],
        ["cargo test --locked --workspace"],
    ),
    "make over go": (
        {"go.mod": "", "go.sum": "", "a.go": "", "Makefile": "install:\nlint:\ntest: lint\n"},
        ["go mod download"],
        ["make test", "make lint"],
    ),
    "make in docker": (
        {"go.mod": "", "a.go": "", "Makefile": "test:\n\tdocker run a\n"},
        [],
        ["go test ./..."],
    ),
    "a variable that is no target": ({"Makefile": "test := 1\n"}, [], []),
    "just": ({"justfile": "setup:\n  a\ntest *args:\n  b\n"}, ["just setup"], ["just test"]),
    "mise": ({"mise.toml": '[tasks.test]\nrun = "a"\n'}, [], ["mise run test"]),
    "a monorepo": (
        {
            "api/requirements.txt": "",
            "api/test_a.py": "",
            "jobs/requirements.txt": "",
            "jobs/test_a.py": "",
            "the $(web)/package.json": package("jest"),
            "tools/go.mod": "",
            "tools/a.go": "",
            "examples/a/package.json": package("jest"),
            "broken/package.json": "{",
        },
        [
            *(
                f"cd {folder} && {command}"
                for folder in ("api", "jobs")
                for command in (VENV, f"{PIP} -r requirements.txt pytest")
            ),
            f"cd 'the $(web)' && {NO_LOCK}",
        ],
        [
            f'cd api && PATH="$PWD/.venv/bin:$PATH" {PYTEST}',
            f'cd jobs && PATH="$PWD/.venv/bin:$PATH" {PYTEST}',
            "cd 'the $(web)' && npm test",
            "cd tools && go test ./...",
        ],
    ),
}


def test_each_kind_of_project_gets_its_commands(bare_machine):
    """One repository has them all, each in its own folder, which is far quicker."""
    machine, root = bare_machine, bare_machine.project
    for name, (files, _, _) in PROJECTS.items():
        machine.write(files, root / name)
    machine.write({".gitignore": ".venv/\n"})
    machine.commit()

    for name, (_, setup, checks) in PROJECTS.items():
        settings = propose(root, "HEAD", name, root, is_fixed=True).settings
        written = tomllib.loads(settings_text(settings))
        assert (written.get("setup", []), written["checks"]) == (setup, checks), name


def test_env_files_are_copied_but_not_those_for_production(bare_machine):
    machine = bare_machine
    machine.write({".gitignore": ".env*\nnode_modules\n", "api/a.py": "", "test.env": ""})
    machine.commit()
    others = (".env.production", ".env.example", "node_modules/a/.env", "api/.env.d/pyvenv.cfg")
    machine.write(dict.fromkeys((".env", ".env.local", "api/.env", *others), ""))

    assert machine.onward("init")["copy"] == [".env", ".env.local", "api/.env"]


def test_the_file_goes_beside_the_project_that_init_is_called_in(bare_machine):
    machine = bare_machine
    machine.write({"web/package.json": package("jest"), "web/src/a.js": "", "lib/a.py": ""})
    machine.commit()

    inner, outer = (machine.onward("init", "-C", folder) for folder in ("web/src", "lib"))

    assert inner["file"] == str(machine.project / "web/.onward.toml")
    assert (inner["checks"], outer["checks"]) == (["npm test"], [PYTEST, "cd web && npm test"])
    assert outer["file"] == str(machine.project / ".onward.toml")
