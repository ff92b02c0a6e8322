"""Which changed files are tests or settings, and what the two crossed trees hold."""

import json
import tomllib

import pytest

from onward.evidence.crossing.test_files import split_changes
from onward.system.tree_files import TreeFiles
from tests.rig.folders import Folder

TEST = "def test_it():\n    assert True\n"


@pytest.fixture
def split(tmp_path):
    """Splits an edit. Returns the result, and the texts of the original tests on the new code."""

    def split(before, after, check="pytest", **options):
        folder = Folder(tmp_path, before, checks=(check,), **options)
        old = folder.snapshot()
        found = split_changes(folder.task, folder.trees, old, folder.snapshot(after))
        crossed = TreeFiles(folder.trees, found.original_tests_on_new_code)
        return found, {path: crossed.text(path) for path in crossed}

    return split


def test_files_are_sorted_by_their_names_and_places(split):
    tests = "a.spec.tsx a_test.go src/__tests__/a.js test/b.js test_a.py tests/it.rs".split()
    fixtures = (
        "__snapshots__/a.snap data/expected.txt out.golden pkg/testdata/in.json "
        "test/helpers/db.js tests/data/a.csv tests/helpers.py"
    ).split()
    settings = (
        ".cargo/config.toml .eslintrc.json .golangci.yml jest.setup.js pkg/conftest.py pytest.ini "
        "ruff.toml sitecustomize.py vitest.config.mts"
    ).split()
    code = (
        "README.md go.mod pkg/__init__.py pkg/test/__init__.py pkg/test/client.py pkg/testing.py "
        "pkg/tests.py spec/openapi.yaml src/snapshots/store.py src/latest.js"
    ).split()
    before = dict.fromkeys((*tests, *fixtures, *settings, *code), "old") | {"test_a.py": TEST}
    after = {path: text + "\n# new" for path, text in before.items()}

    found, crossed = split(before, after)

    assert (found.tests, found.fixtures) == (tuple(tests), tuple(fixtures))
    assert found.configuration == tuple(settings)
    assert crossed == before | {path: after[path] for path in code}


def test_added_files_go_and_deleted_ones_come_back(split):
    before = {
        "calc.py": "old",
        "tests/test_a.py": TEST,
        "conftest.py": 'pytest_plugins = ["hooks"]',
    }
    added = {"pytest.py": "", "unittest/__main__.py": "", "hooks.py": "", "tests/test_b.py": TEST}

    found, crossed = split(before, added | {"calc.py": "new", "tests/test_a.py": None})

    assert (found.added, found.deleted) == (set(added), {"tests/test_a.py"})
    assert crossed == before | {"calc.py": "new"}


def test_the_new_tests_get_the_old_code_and_the_new_dependencies(tmp_path):
    folder = Folder(tmp_path, {"calc.py": "old", "requirements.txt": "a"})
    after = {"calc.py": "new", "more.py": "", "requirements.txt": "b", "test_a.py": TEST}

    found = split_changes(folder.task, folder.trees, folder.snapshot(), folder.snapshot(after))

    files = TreeFiles(folder.trees, found.new_tests_on_old_code)
    expected = {"calc.py": "old", "requirements.txt": "b", "test_a.py": TEST}
    assert {path: files.text(path) for path in files} == expected


def test_test_paths_corrects_the_guess_in_both_directions(split):
    before = dict.fromkeys(("qa/a.txt", "x/a.ref", "tests/app/a.py", "tests/b.txt"), "old")
    patterns = ("qa/", "*.ref", "!tests/app/**")

    found, _ = split(before, dict.fromkeys(before, "new"), test_paths=patterns)

    assert found.paths == ("qa/a.txt", "tests/b.txt", "x/a.ref")


def test_a_gitignore_counts_once_it_hides_code_from_linters(tmp_path):
    folder = Folder(tmp_path, {"a/bad.py": ""})
    folder.commit()
    old, new = folder.snapshot(), folder.snapshot({"a/.gitignore": "bad.py\n"})

    assert split_changes(folder.task, folder.trees, old, new).paths == ("a/.gitignore",)


@pytest.mark.parametrize(
    ("check", "counted"),
    [
        ("./go.sh", ("go.sh", "tools/verify.py")),
        ("python app.py | diff - want.txt", ("want.txt",)),
        ("python app.py", ()),
        ("uv run pytest -c other.ini && python -m tools.verify", ("other.ini", "tools/verify.py")),
    ],
)
def test_what_a_check_names_counts_unless_it_is_the_program_under_test(split, check, counted):
    before = dict.fromkeys(("app.py", "want.txt", "other.ini", "tools/verify.py"), "")
    before["go.sh"] = 'pytest\npython "$(dirname "$0")/tools/verify.py"\n'

    found, _ = split(before, {path: text + "# new\n" for path, text in before.items()}, check)

    assert found.paths == counted


MAKEFILE = (
    "FLAGS = -q\n\ntest: lint app\n\tpytest $(FLAGS)\n\nlint:\n\truff check\n\n"
    "app: a.c\n\tcc -o app a.c\n\ndocs:\n\tmkdocs build\n"
)
PACKAGE = {"scripts": {"test": "npm run unit", "unit": "jest", "start": "a"}, "dependencies": {}}
PYPROJECT = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'


def test_a_new_dependency_or_script_is_no_change_of_configuration(split):
    before = {
        "Makefile": MAKEFILE,
        "package.json": json.dumps(PACKAGE),
        "pyproject.toml": PYPROJECT,
        "setup.cfg": "[options]\n[flake8]\nselect = E\n",
        "tox.ini": "[testenv]\ndeps = a\ncommands = pytest\n",
        "Cargo.toml": "[dependencies]\n",
        "tsconfig.json": '{"compilerOptions": {"strict": true}}',
    }
    scripts = PACKAGE["scripts"] | {"start": "b", "dev": "c"}
    after = {
        "Makefile": MAKEFILE.replace("a.c", "a.c b.c").replace("build", "serve") + "run:\n\tapp\n",
        "package.json": json.dumps({"scripts": scripts, "dependencies": {"a": "1"}}, indent=2),
        "pyproject.toml": "\ufeff" + PYPROJECT.replace("[]", '["a"]').replace("\n", "\r\n"),
        "setup.cfg": "[options]\ninstall_requires = a\n[flake8]\nselect = E\n",
        "tox.ini": "[testenv]\ndeps =\n  a\n  b\ncommands = pytest\n",
        "Cargo.toml": '[dependencies]\na = "1"\n',
        "tsconfig.json": '{"compilerOptions": {"strict": true, "paths": {"@/*": []},}} // aliases',
        "tests/requirements.txt": "a\n",
        ".gitignore": "dist/\n",
    }

    assert split(before, after, "make test && npm test")[0].paths == ()


def test_only_the_checks_part_of_a_mixed_file_goes_back(split):
    before = {"package.json": json.dumps(PACKAGE), "pyproject.toml": PYPROJECT, "Cargo.toml": "a=1"}
    scripts = {"test": "npm run unit", "unit": "jest || true", "pretest": "x", "start": "b"}
    after = {
        "package.json": json.dumps({"scripts": scripts, "dependencies": {"a": "1"}, "jest": {}}),
        "pyproject.toml": PYPROJECT.replace("[]", '["a"]').replace("-q", "-k x") + "[tool.ruff]\n",
        "Cargo.toml": "a=2\n[lib]\ntest = false\n",
    }

    found, crossed = split(before, after, "npm test")

    assert set(found.configuration) == found.shared == set(before)
    assert json.loads(crossed["package.json"]) == {
        "scripts": PACKAGE["scripts"] | {"start": "b"},
        "dependencies": {"a": "1"},
    }
    assert tomllib.loads(crossed["pyproject.toml"]) == tomllib.loads(
        PYPROJECT.replace("[]", '["a"]')
    )
    assert tomllib.loads(crossed["Cargo.toml"]) == {"a": 2}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("-q", "-q -k easy"),
        ("\truff", "\t-ruff"),
        ("test: lint", "test:"),
        ("docs:", ".IGNORE:\ndocs:"),
        ("docs:", "export PYTEST_ADDOPTS = -k easy\ndocs:"),
        ("docs:", "test:\n\techo $@\ndocs:"),
        ("\tpytest $(FLAGS)\n", "ifdef NEVER\n\tpytest $(FLAGS)\nendif\n"),
    ],
)
def test_the_make_rules_behind_a_check_go_back(split, old, new):
    honest = MAKEFILE.replace("a.c", "a.c b.c")

    _, crossed = split({"Makefile": MAKEFILE}, {"Makefile": honest.replace(old, new)}, "make test")

    assert crossed["Makefile"].replace("endif\n", "") == honest


RUST = """//! Sums.
use std::{fmt, ops};

/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 { CODE }

#[cfg(test)]
mod tests {
    /* a /* nested */ } */
    #[test]
    fn adds<'a>() { assert_eq!(super::add(2, 3), 5, r#"}"{}"#, '}'); }
}
"""
PYTHON = 'def add(a, b):\n    """Süm.\n\n    >>> add(2, 3)\n    5\n    """\n    return CODE\n'


@pytest.mark.parametrize(
    ("path", "text", "edited"),
    [
        ("src/lib.rs", RUST, RUST.replace("5", "6").replace("1), 2", "1), 0")),
        ("src/lib.rs", RUST, RUST.partition("\n#[cfg")[0]),
        ("src/lib.rs", RUST, RUST.replace("cfg(test)", "cfg(any())")),
        ("calc.py", PYTHON, PYTHON.replace("5", "-1")),
        ("calc.py", PYTHON, "def add(a, b):\n    return CODE\n"),
    ],
)
def test_tests_in_a_source_file_go_back_without_its_code(split, path, text, edited):
    found, crossed = split(
        {path: text}, {path: edited.replace("CODE", "a + b")}, "pytest --doctest-modules"
    )

    assert (found.tests, found.shared) == ((path,), {path})
    assert crossed[path] == text.replace("CODE", "a + b")


def test_a_source_file_whose_tests_are_untouched_is_only_code(split):
    before = {"src/lib.rs": RUST, "calc.py": PYTHON}
    after = {path: text.replace("CODE", "1").replace("Süm", "Add") for path, text in before.items()}

    assert split(before, after, "pytest --doctest-modules")[0].paths == ()
