"""Each test's result, read from the real runners."""

import os
import sys
from pathlib import Path

import pytest

from onward.evidence.results import can_narrow, run_check, suite_of

PYTEST = {
    "test_a.py": """import pytest, subprocess, sys
@pytest.mark.parametrize("n", [1, 2])
def test_n(n): assert n == 1
@pytest.mark.xfail
def test_later(): assert 0
def test_nested(): assert subprocess.call([sys.executable, "-m", "unittest", "-q", "inner"]) == 1
""",
    "test_b.py": "import missing",
    "inner.py": "import unittest\nclass T(unittest.TestCase):\n def test_in(self): self.fail()",
}
UNITTEST = """import unittest
class T(unittest.TestCase):
    def test_ok(self): pass
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 1)
    @unittest.skip("no")
    def test_skip(self): pass
"""


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "a project"
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }

    def run(command, files, variables=(), **options):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        log = tmp_path / "logs/check.log"
        return run_check(command, folder, env | dict(variables), 100, log, **options)

    run.folder = folder
    return run


def outcomes(check):
    return {case.id: case.outcome for case in suite_of(check).cases}


def test_pytest_behind_make_goes_on_and_ignores_a_nested_runner(run):
    check = run("make test", PYTEST | {"Makefile": "test:\n\tpytest -qx\n"}, keep_going=True)
    assert outcomes(check) == {
        "test_b.py": "failed",
        "test_a.py::test_n[1]": "passed",
        "test_a.py::test_n[2]": "failed",
        "test_a.py::test_later": "skipped",
        "test_a.py::test_nested": "passed",
    }
    assert suite_of(check).is_complete
    assert can_narrow("make test", run.folder)
    Path(check.log).with_suffix(".tests.json").unlink()
    assert suite_of(check) is None


def test_a_narrowed_check_loads_no_other_file(run):
    files = PYTEST | {"test_c.py": "def test_c(): pass"}
    check = run("PYTHONPATH=. pytest -q", files, only=["test_c.py"])
    assert (check.command, check.exit_code) == ("PYTHONPATH=. pytest -q", 0)
    assert outcomes(check) == {"test_c.py::test_c": "passed"}


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("make", {"Makefile": "export PYTHONPATH := src\ntest:\n\tpytest -q\n"}),
        (
            "make",
            {"Makefile": "test:\n\tsh ci/t.sh\n", "ci/t.sh": "PYTHONPATH=src python -m pytest"},
        ),
    ],
)
def test_a_script_that_replaces_pythonpath_keeps_the_probe_and_its_own_path(run, command, scripts):
    files = {"src/own.py": "", "test_c.py": "import own\ndef test_c(): pass"}
    assert outcomes(run(command, files | scripts)) == {"test_c.py::test_c": "passed"}


@pytest.mark.slow
def test_xdist_workers_keep_going_and_are_narrowed(run):
    check = run("pytest -p xdist.plugin -n 1 -x", PYTEST, keep_going=True, only=["test_a.py"])
    assert list(outcomes(check).values()) == ["passed", "failed", "skipped", "passed"]


def test_unittest(run):
    check = run("python -m unittest", {"test_a.py": UNITTEST, "test_b.py": "import missing"})
    assert outcomes(check) == {
        "test_a.T.test_ok": "passed",
        "test_a.T.test_skip": "skipped",
        "test_a.T.test_sub": "failed",
        "test_b": "failed",
    }
    assert {case.file for case in suite_of(check).cases} == {"test_a.py", "test_b.py"}


def test_failures_are_read_from_the_output_where_no_probe_reaches(run):
    check = run("python -I -m unittest", {"test_a.py": UNITTEST})
    assert outcomes(check) == {"test_a.T.test_sub": "failed"}
    assert not suite_of(check).names_every_test


@pytest.mark.parametrize("command", ["pytest", "python -m unittest"])
def test_an_exit_on_import_is_incomplete(run, command):
    check = run(command, {"test_a.py": "import os; os._exit(0)"})
    assert (check.exit_code, suite_of(check).is_complete) == (0, False)


def test_another_check_has_no_results(run):
    assert suite_of(run("echo fine", {"a": ""})) is None
    assert not can_narrow("echo fine", run.folder)
