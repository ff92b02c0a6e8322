"""Telling which files are tests, fixtures or the checks' configuration, and which are code."""

import os
import posixpath
import re
from functools import cached_property
from pathlib import PurePosixPath

from onward.evidence.crossing import test_names as names
from onward.evidence.crossing.check_commands import CheckCommands
from onward.evidence.crossing.inline_tests import PythonDoctests, RustTests
from onward.evidence.crossing.makefiles import Makefile, is_makefile
from onward.evidence.crossing.mixed_files import is_tsconfig, settings_splicer
from onward.evidence.crossing.named_data import NamedData
from onward.evidence.crossing.splicing import FileRole, Splicer
from onward.evidence.crossing.test_paths import TestPaths
from onward.evidence.crossing.type_stubs import TYPE_CHECKER, overrides_its_module
from onward.model.task import Task
from onward.settings.files import PROJECT_FILE
from onward.system.tree_files import TreeFiles

_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml")
_SUPPORT = re.compile(r"/(conftest|__init__)\.py$")
_HAS_TESTS = re.compile(
    r"^class .*\(.*TestCase\)|^\s*(import|from) (pytest|unittest)\b(?s:.*)def test"
    r"|def test\w*\((?s:.*)\bassert|^assert ",
    re.M,
)


class FileRoles:
    """Judges files by their names, their content, the task's checks and its `test_paths`."""

    def __init__(self, task: Task, before: TreeFiles, after: TreeFiles) -> None:
        self._task, self._before, self._after = task, before, after
        self._folder = os.path.relpath(task.folder, before.trees.root)
        self._test_paths = TestPaths(task.options.test_paths, self._settings_folder())
        self._test_folders: dict[str, bool] = {}
        self._data = NamedData(before, after, self._is_for_tests)

    def of_whole_file(self, path: str) -> FileRole | None:
        """Return the role of a file that is all tests or all configuration, or else None."""
        corrected = self._test_paths.judge(path)
        if corrected is False:
            return None
        if corrected is None and names.TEST_REQUIREMENTS.fullmatch(path):
            return None
        if names.CONFIGURATION.search(path) or self._shadows_a_runner(path):
            return FileRole.CONFIGURATION
        if role := self._among_tests(
            path, is_in_test_folder=corrected or self._is_with_tests(path)
        ):
            return role
        if is_makefile(path) or is_tsconfig(path):
            return None  # only a part of these counts, even if a check names them
        is_named = path in self._commands.named_files or self._is_plugin(path)
        if is_named or self._hides_code(path) or self._overrides_types(path):
            return FileRole.CONFIGURATION
        return FileRole.FIXTURE if self._data.is_fixture(path) else None

    def splicer(self, path: str) -> Splicer | None:
        """Return what separates tests or settings from the rest of a file that may have both."""
        if self._test_paths.judge(path) is False:
            return None
        if path.endswith(".rs"):
            return RustTests()
        if path.endswith(".py"):
            return PythonDoctests() if self._runs_doctests else None
        if is_makefile(path):
            calls = self._commands.calls_of("just" if "justfile" in path.lower() else "make")
            return Makefile(calls, self._makefiles) if calls else None
        return settings_splicer(path, self._commands)

    def _settings_folder(self) -> str:
        """Return the folder of the settings file, from which `test_paths` is read."""
        own = PurePosixPath(self._folder)
        folders = (each for each in (own, *own.parents) if str(each / PROJECT_FILE) in self._after)
        return self._task.settings_dir or str(next(folders, ""))

    def _among_tests(self, path: str, *, is_in_test_folder: bool) -> FileRole | None:
        is_source = bool(names.SOURCE.search(path))
        if names.FIXTURE.search(path) and not (is_source and names.is_named_like_a_test(path)):
            return FileRole.FIXTURE
        if names.TEST.search(path) or self._is_python_test(path, is_in_test_folder):
            return FileRole.TEST
        if is_in_test_folder:
            is_test = names.TEST_BY_PLACE.search(path) and not names.HELPER.search(path)
            return FileRole.TEST if is_test else FileRole.FIXTURE
        if path.endswith((".md", ".rst", ".txt")) and self._runs_doctests:
            if self._has(path, re.compile(r"^\s*>>> ", re.M)):
                return FileRole.FIXTURE
        return FileRole.FIXTURE if names.DATA_FIXTURE.search(path) and not is_source else None

    def _is_for_tests(self, path: str) -> bool:
        """Return whether a file is a test, or one of the tests' helpers."""
        if (corrected := self._test_paths.judge(path)) is not None:
            return corrected
        role = self._among_tests(path, is_in_test_folder=self._is_with_tests(path))
        return bool(role) or posixpath.basename(path) == "conftest.py"

    def _overrides_types(self, path: str) -> bool:
        is_checked = TYPE_CHECKER.search(self._commands.text)
        return bool(is_checked) and overrides_its_module(path, self._before, self._after)

    def _is_python_test(self, path: str, is_in_test_folder: bool) -> bool:
        if not names.PYTHON_TEST.search(path):
            return path.endswith(".py") and self._is_given_to_a_runner(path)
        is_usual = posixpath.basename(path).startswith("test_") or path.endswith("_test.py")
        if is_usual and (is_in_test_folder or self._has(path, re.compile(r"def test"))):
            return True
        return self._has(path, _HAS_TESTS) or (is_usual and self._is_only_collected(path))

    def _is_only_collected(self, path: str) -> bool:
        """Return whether a new module is run by the test runner alone, as no code names it."""
        module = PurePosixPath(path).stem
        others = (p for p in self._before.differing(self._after) if p != path)
        return path not in self._before and not any(module in self._after.text(p) for p in others)

    def _is_given_to_a_runner(self, path: str) -> bool:
        """Return whether pytest collects a file with an unusual name, and finds tests in it."""
        is_named = any(
            posixpath.basename(path) in word
            for words in self._commands.calls_of("pytest")
            for word in words
        )
        return (is_named or "python_files" in self._pytest_settings) and self._has(path, _HAS_TESTS)

    def _has(self, path: str, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(tree.text(path)) for tree in (self._before, self._after))

    def _is_with_tests(self, path: str) -> bool:
        """Return whether the path is a test folder or in one. The task's own folder is none."""
        own = PurePosixPath(self._folder)
        folders = (each for each in PurePosixPath(path).parents if not own.is_relative_to(each))
        return any(self._is_test_folder(str(folder)) for folder in folders)

    def _is_test_folder(self, folder: str) -> bool:
        if folder not in self._test_folders:
            self._test_folders[folder] = self._judge_folder(folder)
        return self._test_folders[folder]

    def _judge_folder(self, folder: str) -> bool:
        parent, name = posixpath.split(folder)
        is_usual = names.TEST_FOLDER.fullmatch(name)
        if not (is_usual or names.POSSIBLE_TEST_FOLDER.fullmatch(name)):
            return False
        # A package's `test` may be part of the product, as `django.test` is.
        if is_usual and not (name == "test" and f"{parent}/__init__.py" in self._before):
            return True
        if not is_usual and f"{parent}/__init__.py" in self._before:
            return False
        inside = [p for p in {*self._before, *self._after} if p.startswith(f"{folder}/")]
        others = [p for p in inside if names.SOURCE.search(p) and not names.is_named_like_a_test(p)]
        code = [p for p in others if not (names.HELPER.search(p) or _SUPPORT.search(p))]
        tests = sum(map(names.is_named_like_a_test, inside))
        return tests > len(code) and not any(p.endswith(".go") for p in code)

    def _hides_code(self, path: str) -> bool:
        """Return whether a `.gitignore` now covers code that is still there. Linters skip that."""
        folder, name = posixpath.split(path)
        if name != ".gitignore":
            return False
        old, new = (set(tree.text(path).splitlines()) for tree in (self._before, self._after))
        added = TestPaths((x for x in new - old if x.strip()[:1] not in ("", "#", "!")), folder)
        return any(added.judge(each) for each in self._after if names.SOURCE.search(each))

    def _shadows_a_runner(self, path: str) -> bool:
        """Return whether a new module would be imported in place of a runner, or loaded by it."""
        if path.endswith("-info/entry_points.txt"):
            return "[pytest11]" in self._after.text(path)
        for folder in {self._folder, ".", "src", posixpath.join(self._folder, "src")}:
            first = posixpath.relpath(path, folder).split("/")[0]
            if first.split(".")[0] in names.RUNNER_MODULES and path.endswith((".py", ".pyc")):
                place = posixpath.normpath(posixpath.join(folder, first))
                return not any(f"{old}/".startswith(f"{place}/") for old in self._before)
        return False

    def _is_plugin(self, path: str) -> bool:
        module = "." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return path.endswith(".py") and any(module.endswith(f".{name}") for name in self._plugins)

    @cached_property
    def _plugins(self) -> set[str]:
        """The modules that pytest is told to load, unless the project itself is a plugin."""
        if "pytest11" in self._pytest_settings:
            return set()
        given = re.findall(
            r"""-p["', ]+([\w.]+)""", f"{self._commands.text} {self._pytest_settings}"
        )
        conftests = "\n".join(self._texts("conftest.py", "tests/conftest.py"))
        listed = re.findall(r"(?m)^pytest_plugins\b[^=]*=\s*([\[(][^\])]*|.*)", conftests)
        return {*given, *re.findall(r"""["']([\w.]+)["']""", " ".join(listed))}

    @cached_property
    def _pytest_settings(self) -> str:
        return "\n".join(self._texts(*_PYTEST_SETTINGS))

    def _texts(self, *file_names: str) -> list[str]:
        folders = dict.fromkeys((self._folder, "."))
        paths = (posixpath.normpath(f"{each}/{name}") for each in folders for name in file_names)
        return [self._before.text(path) for path in paths]

    @cached_property
    def _runs_doctests(self) -> bool:
        return "doctest" in self._commands.text or "--doctest-" in self._pytest_settings

    @cached_property
    def _makefiles(self) -> list[str]:
        return [self._before.text(path) for path in self._before if is_makefile(path)]

    @cached_property
    def _commands(self) -> CheckCommands:
        options = self._task.options
        return CheckCommands((*options.checks, *options.hidden_checks), self._folder, self._before)
