"""Finding data files outside the test folders that only the tests read."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import PurePosixPath

from onward.evidence.crossing import test_names as names
from onward.evidence.crossing.dependencies import is_dependency_file
from onward.system.git import GitError, git
from onward.system.tree_files import TreeFiles

_GREP = "grep -IzF --no-color --no-line-number --no-column --no-recurse-submodules -f -".split()
_DATA = re.compile(
    r"\.(json[l5]?|ndjson|[ct]sv|txt|ya?ml|toml|xml|html|svg|png|in|out|ref|dat|bin|log|stdout)$"
)
# A test that names one of these is testing the file itself.
_PRODUCT = re.compile(
    r"(^|/)(\.|(src|docs?|public|static|locales?|templates)/|index\.html)"
    r"|(^|[/._-])(config|settings|schema|openapi|swagger|manifest|compose|readme|version)s?[/._-]"
    r"|tsconfig|(^|/)(package\.json|pyproject\.toml|Cargo\.toml)$",
    re.I,
)
_PROSE = re.compile(r"\.(md|rst|adoc)$|(^|/)\.git\w+$")
_IMPORTED = re.compile(r"^\s*(?:from|import) +(\w+)", re.M)
_STARTS_CODE = re.compile(
    r"""subprocess|runpy|importlib|child_process|execa|from \.|["'][.@~]+/[\w./-]*(?<!json)["']"""
)


class NamedData:
    """Judges the data files that differ between two trees. `is_for_tests` judges their readers."""

    def __init__(
        self, before: TreeFiles, after: TreeFiles, is_for_tests: Callable[[str], bool]
    ) -> None:
        self._before, self._is_for_tests = before, is_for_tests
        self._paths = set(filter(self._may_be_for_tests, before.differing(after)))
        words = {word for path in self._paths for word in path.split("/")[-2:]}
        self._old, self._new = _Mentions(before, words), _Mentions(after, words)

    def is_fixture(self, path: str) -> bool:
        """Return whether an original test of the code names this file, and no code does."""
        readers = self._old.naming(path) if path in self._paths else set()
        if not (readers and all(map(self._is_for_tests, readers))):
            return False
        is_read_with_code = any(_runs_code(each, self._before) for each in readers)
        return is_read_with_code and all(map(self._is_for_tests, self._new.naming(path)))

    def _may_be_for_tests(self, path: str) -> bool:
        if path not in self._before or not _DATA.search(path) or _PRODUCT.search(path):
            return False
        folders = PurePosixPath(path).parents[:-1]
        is_in_a_package = any(f"{each}/__init__.py" in self._before for each in folders)
        return not (is_in_a_package or is_dependency_file(path) or "\n" in path)


class _Mentions:
    """The lines of a tree that have any of some words. One search by git finds them all."""

    def __init__(self, tree: TreeFiles, words: set[str]) -> None:
        self._tree, self._words = tree, words
        self._found: dict[str, set[str]] = {}

    def naming(self, path: str) -> set[str]:
        """Return the files that name the path, or that read the folder which it is in."""
        *folders, name = path.split("/")
        by_folder = self._matching(folders[-1], _as_a_folder(folders[-1])) if folders else set()
        return (self._matching(name, _as_a_file(name)) | by_folder) - {path}

    def _matching(self, word: str, pattern: str) -> set[str]:
        if pattern not in self._found:
            having = (row for row in self._lines if word in row[1])
            self._found[pattern] = {path for path, line in having if re.search(pattern, line)}
        return self._found[pattern]

    @cached_property
    def _lines(self) -> list[tuple[str, str]]:
        trees, words = self._tree.trees, os.fsencode("\n".join(self._words))
        try:
            output = git(trees.root, *_GREP, self._tree.id, "--", env=trees.env(), stdin=words)
        except GitError:  # no file has them
            return []
        rows = re.findall(r"(?m)^\w+:([^\0]*)\0(.*)", os.fsdecode(output))
        return [(path, line) for path, line in rows if not _PROSE.search(path)]


def _as_a_file(name: str) -> str:
    return rf"""["'`/]{re.escape(name)}(["'`\s]|$)|embed .*\b{re.escape(name)}"""


def _as_a_folder(name: str) -> str:
    """Return a pattern for the folder in a path whose file name is made as the program runs."""
    name, call = re.escape(name), r"(?:Path|[jJ]oin|resolve|[dD]ir(?:Sync)?|[wW]alk)\("
    alone = rf"""["'`](?:[./]*/)?{name}["'`](?!\s*[/,]\s*["'][\w-]+\.\w+["'])"""
    return rf"""["'`/]{name}/[\w-]*["'`*{{$%]|(?:/ *|{call}(?:.{{0,80}}, *)?){alone}|embed {name}"""


def _runs_code(test: str, tree: TreeFiles) -> bool:
    """Return False for a test that uses none of the project's code, and so tests the data."""
    if not (names.is_named_like_a_test(test) and re.search(r"\.(py|[cm]?[jt]sx?)$", test)):
        return True
    text = tree.text(test)
    modules = {part for p in tree if p.endswith(".py") for part in p[:-3].split("/")}
    return bool(_STARTS_CODE.search(text) or modules.intersection(_IMPORTED.findall(text)))
