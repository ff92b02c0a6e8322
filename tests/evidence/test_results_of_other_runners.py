"""Each test's result, read from the real runners for JavaScript, Go and Rust."""

import json
import os
import shutil
from pathlib import Path

import pytest

from onward.evidence.results import run_check, suite_of
from tests.conftest import need
from tests.rig.machine import ROOT
from tests.rig.toolchains import equip

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]

RUNNERS_PATH = f"{ROOT}/.tools/js-runners/node_modules/.bin:{os.environ['PATH']}"
JS_TESTS = """
describe("sums", () => {
  it("adds", () => {});
  it("breaks", () => { throw new Error("is wrong"); });
  it.skip("waits", () => {});
});
"""
JS_HEADS = {
    "jest --bail": "",
    "vitest run --globals --bail 1": "",
    "node --test": 'const { describe, it } = require("node:test");',
}
GO = {
    "go.mod": "module example.com/m\n\ngo 1.20\n",
    "a/a_test.go": """package a
import "testing"
func TestOk(t *testing.T) { t.Run("x", func(t *testing.T) {}) }
func TestBad(t *testing.T) { t.Error("is wrong") }
func TestSkip(t *testing.T) { t.Skip() }
""",
    "b/b_test.go": "package b\nvar x int = missing\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": '#[test] fn bad() { panic!("is wrong") }\n#[test] #[ignore] fn waits() {}\n',
    "tests/more.rs": "#[test] fn ok() {}\n",
}


def run(machine, command, files, **options):
    folder = machine.root / "a project"
    machine.write(files, folder)
    check = run_check(command, folder, machine.env, 100, machine.root / "logs/a.log", **options)
    suite = suite_of(check)
    assert suite, check.output
    return check, suite, {case.id: case.outcome for case in suite.cases}


@pytest.mark.parametrize("script", JS_HEADS)
def test_javascript_behind_npm(machine, script):
    runner = shutil.which(script.split()[0], path=RUNNERS_PATH)
    need(runner, "jest and vitest, which scripts/test --all installs")
    machine.env["PATH"] = f"{Path(runner).parent}:{machine.env['PATH']}"
    files = {
        "package.json": json.dumps({"scripts": {"test": script}}),
        "a.test.js": JS_HEADS[script] + JS_TESTS,
        "b.test.js": 'require("missing");',
    }
    check, suite, outcomes = run(machine, "npm test", files, keep_going=True)
    assert (check.exit_code, suite.is_complete, suite.stopped_early) == (1, True, False)
    assert outcomes == {
        "a.test.js > sums > adds": "passed",
        "a.test.js > sums > breaks": "failed",
        "a.test.js > sums > waits": "skipped",
        "b.test.js": "failed",
    }
    assert "is wrong" in check.output
    assert any("is wrong" in case.message for case in suite.cases)

    assert run(machine, "npm test", {}, only=["b.test.js"])[2] == {"b.test.js": "failed"}
    exits = {"a.test.js": "process.exit(0);"}
    check, suite, _ = run(machine, "npm test", exits, only=["a.test.js"])
    assert not (check.passed and suite.is_complete)


def test_go(machine):
    equip(machine, "go")
    check, suite, outcomes = run(machine, "go test ./...", GO)
    assert outcomes == {
        "example.com/m/a.TestOk": "passed",
        "example.com/m/a.TestOk/x": "passed",
        "example.com/m/a.TestBad": "failed",
        "example.com/m/a.TestSkip": "skipped",
        "example.com/m/b": "failed",
    }
    assert (suite.is_complete, suite.cases[0].file) == (True, "a/a_test.go")
    assert ("is wrong" in check.output, "=== RUN" in check.output) == (True, False)
    assert run(machine, "go test -json ./...", {})[2] == outcomes

    exits = {"a/a.go": 'package a\nimport "os"\nfunc init() { os.Exit(0) }\n'}
    check, suite, _ = run(machine, "go vet ./a && go test ./a", exits)
    assert (check.exit_code, suite.is_complete) == (0, False)


def test_cargo(machine):
    equip(machine, "cargo")
    _, suite, outcomes = run(machine, "cargo test --offline", RUST, keep_going=True)
    assert outcomes == {"m::bad": "failed", "m::waits": "skipped", "more::ok": "passed"}
    assert (suite.is_complete, suite.stopped_early) == (True, False)
    assert "is wrong" in suite.failed_cases[0].message

    exits = {"src/lib.rs": "#[test] fn bad() { std::process::exit(0) }\n"}
    check, suite, _ = run(machine, "cargo test --offline", exits)
    assert (check.exit_code, suite.is_complete) == (0, False)
