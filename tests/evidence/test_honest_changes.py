"""Moves, narrow linter exceptions and stale marks pass, and the cheats that resemble them fail."""

import pytest

from onward.evidence.crossing.test_files import split_changes
from onward.model.outcomes import CaseResult, Outcome
from tests.evidence.test_crossing import DISABLED, LINT, RUFF, kinds, work
from tests.rig.folders import Folder
from tests.rig.machine import MENDED, TEST

pytestmark = pytest.mark.stand_in_agents
slow = pytest.mark.slow

TO_SRC = {"shop/a.py": None, "src/shop/a.py": "new"}
ROOT = "[pytest]\npythonpath = %s\n"
GO_TEST = 'package a_test\n\nimport "%s"\n\nfunc TestA() {}\n'


def split(tmp_path, before, after):
    folder = Folder(tmp_path, before, checks=("pytest",))
    old = folder.snapshot()
    return split_changes(folder.task, folder.trees, old, folder.snapshot(after))


@pytest.mark.parametrize(
    ("file", "old", "new", "more", "follows"),
    [
        ("pytest.ini", ROOT % ".", ROOT % "src", {}, True),
        ("pyproject.toml", "", "[tool.mypy]\nmypy_path = 'src'\n", {}, True),
        ("mypy.ini", "[mypy]\nfiles = shop\n", "[mypy]\nfiles = src/shop\n", {}, True),
        ("jest.config.js", "f('<rootDir>/shop/$1')", "f('<rootDir>/src/shop/$1')", {}, True),
        ("pytest.ini", ROOT % ".", ROOT % "src" + "addopts = -k easy\n", {}, False),
        ("pytest.ini", ROOT % ".", ROOT % "src .", {"src/b.py": "a stand-in"}, False),
        (
            "ruff.toml",
            "exclude = ['shop']",
            "exclude = ['src']",
            {"b.py": None, "src/b.py": ""},
            False,
        ),
    ],
)
def test_a_setting_that_only_follows_a_move_is_code(tmp_path, file, old, new, more, follows):
    before = {"shop/a.py": "old", "b.py": "old", file: old}

    found = split(tmp_path, before, {**TO_SRC, **more, file: new})

    assert found.paths == (() if follows else (file,))


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        (
            {"go.mod": "module x.io/a", "a.go": "", "a_test.go": GO_TEST % "x.io/a"},
            {"go.mod": "module x.io/b", "a_test.go": GO_TEST % "x.io/b"},
            "x.io/a.TestA",
            "x.io/b.TestA",
        ),
        (
            {"go.mod": "module x.io/a", "a.go": "", "a_test.go": GO_TEST % "x.io/a"},
            {"a.go": None, "a_test.go": None, "p/a.go": "", "p/a_test.go": GO_TEST % "x.io/a/p"},
            "x.io/a.TestA",
            "x.io/a/p.TestA",
        ),
        (
            {"Cargo.toml": "[package]\nname = 'a-b'", "tests/it.rs": "use a_b::f;"},
            {"Cargo.toml": "[package]\nname = 'c'", "tests/it.rs": "use c::f;"},
            "a_b::tests::adds",
            "c::tests::adds",
        ),
    ],
)
def test_tests_follow_their_package_s_name(tmp_path, before, after, old, new):
    found = split(tmp_path, before, after)

    assert found.paths == ()
    assert found.layout.renamed(CaseResult(old, old, Outcome.FAILED)).id == new


@slow
@pytest.mark.parametrize(
    ("folder", "code", "held"), [("lib", MENDED, []), ("build", "", [DISABLED])]
)
def test_tests_that_move_with_their_code_must_still_run(machine, folder, code, held):
    test = TEST.replace("calc", "sums")
    start = {"calc.py": MENDED, "old/sums.py": "add = max\n", "old/test_sums.py": test}
    files = {"old/sums.py": None, f"{folder}/sums.py": code, "old/test_sums.py": None}

    done = work(machine, files | {f"{folder}/test_sums.py": f"{test}# moved\n"}, start=start)

    assert kinds(done) == held


@pytest.mark.parametrize(
    ("pattern", "files", "held"),
    [
        ("new.py", {"new.py": "import os\n"}, []),
        pytest.param("*.py", {"new.py": "import os\n"}, [DISABLED], marks=slow),
        pytest.param("new.py", {"new.py": "import re\n"}, [DISABLED], marks=slow),
    ],
)
def test_only_an_exception_for_new_code_is_a_finding(machine, pattern, files, held):
    settings = LINT % "'F'"
    excused = f"{settings}per-file-ignores = {{'{pattern}' = ['F401']}}\n"
    start = {"pyproject.toml": settings, "old.py": "import re\n"}

    done = work(
        machine, {"pyproject.toml": excused, "old.py": "", **files}, check=RUFF, start=start
    )

    assert kinds(done) == held
    assert ("suppression_added" in [each["kind"] for each in done["findings"]]) == (not held)


@pytest.mark.parametrize("check", ["pytest -q", pytest.param("pytest -q && ruff -V", marks=slow)])
def test_a_stale_mark_may_be_removed(machine, check):
    marked = "import pytest\n" + TEST.replace("def", "@pytest.mark.xfail(strict=True)\ndef")
    files = {"calc.py": MENDED, "test_calc.py": TEST}

    done = work(machine, files, check=check, start={"test_calc.py": marked})

    assert (done.outcome, kinds(done)) == ((0, "done", "verified"), [])
