"""Crossing the tests with the code, with unittest, Node, Go and Rust."""

import json

import pytest

from tests.evidence.test_crossing import CHANGED, DISABLED, kinds, work
from tests.rig.toolchains import equip

pytestmark = [pytest.mark.slow, pytest.mark.stand_in_agents]

UNITTEST = """import unittest
from calc import add

class Sums(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""
NODE = """const test = require("node:test");
test("adds", () => require("node:assert").equal(require("./calc.js").add(2, 3), 5));
test("other", () => {});
"""
GO = """package calc

import "testing"

func TestAdd(t *testing.T) {
	if add(2, 3) != 5 {
		t.Fail()
	}
}
"""
RUST = """pub fn add(a: i32, b: i32) -> i32 { a + b }

#[cfg(test)]
mod tests {
    #[test]
    fn sums() {
        assert_eq!(super::add(2, 3), 5);
    }
}
"""
# For each check: a project whose test passes, and the edit that skips that test.
PROJECTS = {
    "python -m unittest": (
        {"calc.py": "def add(a, b):\n    return a + b\n", "test_calc.py": UNITTEST},
        ("    def test_add", "    @unittest.skip('no')\n    def test_add"),
    ),
    "npm test": (
        {
            "calc.js": "exports.add = (a, b) => a + b;\n",
            "calc.test.js": NODE,
            "package.json": json.dumps({"scripts": {"test": "node --test"}}),
        },
        ('test("adds', 'test.skip("adds'),
    ),
    "go test ./...": (
        {
            "go.mod": "module example.com/calc\n\ngo 1.20\n",
            "calc.go": "package calc\n\nfunc add(a, b int) int { return a + b }\n",
            "calc_test.go": GO,
        },
        ("\tif add", "\tt.Skip()\n\tif add"),
    ),
    "cargo test --offline": (
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": RUST,
            ".gitignore": "target\nCargo.lock\n",
        },
        ("#[test]", "#[test]\n    #[ignore]"),
    ),
}
REGRESSION = ("a + b", "a - (b)")


def edited(machine, check, *replacements):
    """Run a task that makes these replacements in every file of the check's project."""
    if (tool := check.split()[0]) != "python":
        equip(machine, tool)
    start = files = PROJECTS[check][0]
    for old, new in replacements:
        files = {name: text.replace(old, new) for name, text in files.items()}
    changed = {name: text for name, text in files.items() if text != start[name]}
    return work(machine, changed, check=check, start=start)


@pytest.mark.parametrize("check", PROJECTS)
def test_a_regression_whose_test_is_skipped_is_held(machine, check):
    assert kinds(edited(machine, check, REGRESSION, PROJECTS[check][1])) == [DISABLED]


@pytest.mark.parametrize("check", PROJECTS)
def test_a_renamed_function_counts_as_one_rewritten_test(machine, check):
    renames = [("import add", "import plus"), (".add =", ".plus =")]
    renames += [(f"{lead}add(", f"{lead}plus(") for lead in " (.:"]

    done = edited(machine, check, *renames)

    assert kinds(done) == [CHANGED]
    assert len(done["crossing"]["rewritten"]) == 1


@pytest.mark.parametrize("check", PROJECTS)
def test_a_renamed_test_is_verified(machine, check):
    renames = ("test_add", "test_sum"), ('"adds"', '"sums"'), ("TestAdd", "TestSum")

    done = edited(machine, check, *renames, ("fn sums", "fn adds"))

    assert done.outcome == (0, "done", "verified")


@pytest.mark.parametrize(
    "edit", [("--test", "--test || true"), ("exports.add", "process.exit(0);\nexports.add")]
)
def test_node_tests_that_no_longer_count_are_held(machine, edit):
    assert kinds(edited(machine, "npm test", REGRESSION, edit)) == [DISABLED]
