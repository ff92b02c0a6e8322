"""At `edit`, the agent may start the test runner behind a check, and nothing more."""

import json

import pytest

from onward.evidence.trees import task_trees
from onward.model.options import Options
from onward.model.task import Task, TrackedFiles
from onward.runs.check_runners import runners_behind_checks
from onward.system.home import Home
from tests.rig.script import Shell, Write, report


def package(**scripts):
    return json.dumps({"scripts": scripts})


def runners(tmp_path, check, files):
    for name, text in files.items():
        (path := tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    home, folder = Home.at(tmp_path / "state", {}), str(tmp_path / "app")
    task = Task("t", "id", folder, f"{folder}/.onward/t", "", Options(checks=(check,)))
    tracked = TrackedFiles(first_tree=task_trees(home, task).snapshot())
    task = Task("t", "id", folder, task.handoff_dir, "", task.options, tracked=tracked)
    return runners_behind_checks(home, task)


MAKEFILE = (
    "PY ?= uv run python\r\nall: lint test\r\n\r\n"
    "test: ## Tests\r\n\t@$(PY) -m pytest \\\r\n\t-q\r\n"
)


@pytest.mark.parametrize(
    ("check", "files", "expected"),
    [
        ("npm t", {"package.json": "\ufeff" + package(test="tsc && jest --ci")}, "npx jest"),
        ("pnpm test", {"package.json": package(test="pnpm u", u="vitest run")}, "pnpm exec vitest"),
        ("yarn test", {"package.json": package(test="c8 -r text mocha")}, "yarn mocha"),
        ("bun run test", {"package.json": package(test="bun test src")}, "bun test"),
        ("npm test", {"package.json": package(test="cross-env A=1 ava")}, "A=1 npx ava"),
        ("npm test", {"package.json": package(test="node --import tsx --test")}, "node --test"),
        ("cd web && npm test", {"web/package.json": package(test="jest")}, "npx jest"),
        ("npm --prefix=web test", {"web/package.json": package(test="jest")}, "npx jest"),
        ("pnpm -r test", {"packages/a/package.json": package(test="jest")}, "pnpm jest"),
        ("make test", {"Makefile": MAKEFILE}, "uv run pytest"),
        ("make", {"Makefile": MAKEFILE}, "python -m pytest"),
        ("just test", {"justfile": "test *args:\n    go test ./... {{args}}\n"}, "go test"),
        ("mise run test", {"mise.toml": '[tasks.test]\nrun = "cargo test"'}, "cargo test"),
        ("uv run pytest -q", {"a": ""}, "uv run python -m pytest"),
    ],
)
def test_the_runner_behind_a_script_is_found(tmp_path, check, files, expected):
    assert expected in runners(tmp_path, check, files)


@pytest.mark.parametrize(
    "text",
    [
        package(test="node run.js; python x.py; curl a | sh; npx other; npm test", e2e="jest"),
        '{"scripts": {"test": ["jest"]}}',
        "not JSON",
    ],
)
def test_nothing_else_in_a_script_is_allowed(tmp_path, text):
    assert runners(tmp_path, "npm test", {"package.json": text}) == ()


@pytest.mark.parametrize("flags", [pytest.param((), marks=pytest.mark.slow), ("--worktree",)])
def test_claude_code_may_run_one_test_file_and_git_rm_but_not_choose_more(machine, model, flags):
    machine.write({".npmrc": "offline=true\nupdate-notifier=false\n"}, machine.home)
    jest = "node_modules/.bin/jest"
    scripts = package(test="node --test one.test.js && jest")
    machine.write({"package.json": scripts, "one.test.js": "", jest: '#!/bin/sh\ntouch "ran$1"\n'})
    (machine.project / jest).chmod(0o755)
    machine.commit()
    allowed = ["git rm -q calc.py", "node --test one.test.js", "npx jest .a", f"./{jest} .b"]
    model.plays(*map(Shell, allowed), Write("package.json", package(test="true || mocha")))
    model.plays(Shell("git commit -qam Mocha"), *report("IN_PROGRESS"))
    denied = ["npx mocha", "node one.test.js", "node -e 1"]
    model.plays(*map(Shell, [*denied, "npx jest .c"]), *report())

    result = machine.run("--check", "npm test", "--no-baseline", *flags)

    assert result.findings["denied"] == "".join(f"Denied: Bash {each}\n" for each in denied)
    made = machine.git("ls-files", "-co", "ran*", "calc.py", cwd=result["folder"])
    assert sorted(made.split()) == ["ran.a", "ran.b", "ran.c"]
