"""The work that is being crossed: its trees, and what it did to the tests."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from onward.evidence.crossing import sources
from onward.evidence.crossing.moved_helpers import without_clashes
from onward.evidence.crossing.python_patches import patches_in
from onward.evidence.crossing.test_files import split_changes
from onward.model.outcomes import CaseResult
from onward.model.task import Task
from onward.system.git import commit_of
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees

# Configuration that is also code for the tests, and so may have to follow a change to the code.
_TEST_CODE = re.compile(r"(^|/)(conftest\.py|[^/]*[sS]etup[^/]*\.[cm]?[jt]sx?)$")
_ADDED_IMPORT = re.compile(r'\+\s*(import |from \S+ import |use |const .* = require\(|"[\w./-]+"$)')
_IMPORT = re.compile(r"[-+](import |from \S+ import |const .* = require\()")


class Work:
    """Paths are from the root of the trees, unless a name says otherwise."""

    def __init__(self, task: Task, trees: Trees, original: str, new: str) -> None:
        self.task, self.trees, self.original, self.new = task, trees, original, new
        self._folder = os.path.relpath(task.folder, trees.root)
        self._not_work = self._find_what_is_not_work()
        tracked = replace(task.tracked, byproducts=tuple(self._not_work))
        self.split = split_changes(replace(task, tracked=tracked), trees, original, new)
        self.crossed = self.split.original_tests_on_new_code

    @cached_property
    def new_files(self) -> TreeFiles:
        return TreeFiles(self.trees, self.new)

    @cached_property
    def crossed_files(self) -> TreeFiles:
        """The original tests, with the new code."""
        return TreeFiles(self.trees, self.crossed)

    @cached_property
    def runnable(self) -> str:
        """The tree on which the original tests run, as `crossed` may declare a helper twice."""
        return without_clashes(self.crossed_files, self.new_files, self.split.tests)

    @cached_property
    def original_files(self) -> TreeFiles:
        return TreeFiles(self.trees, self.original)

    @property
    def settings(self) -> list[str]:
        """The changed configuration, without the likes of `conftest.py`."""
        return [path for path in self.split.configuration if not _TEST_CODE.search(path)]

    @cached_property
    def hooks(self) -> list[str]:
        """The test files with new code that acts on other files' tests, such as a `TestMain`."""
        old, new, paths = self.crossed_files, self.new_files, self.split.tests
        known = {hook for path in paths for hook in sources.hooks_in(path, old.text(path))}
        return [path for path in paths if sources.hooks_in(path, new.text(path)) - known]

    @cached_property
    def patches(self) -> list[str]:
        """The Python test files that newly change something imported, even inside a function."""
        old, new, paths = self.crossed_files, self.new_files, self.split.tests
        known = {patch for path in paths for patch in patches_in(path, old.text(path))}
        return [path for path in paths if patches_in(path, new.text(path)) - known]

    @property
    def edits_what_was_there(self) -> bool:
        """Whether the work has changed configuration, or a test or fixture that it did not add."""
        existing = set(self.split.paths) - self.split.added
        return bool(self.split.configuration) or not all(map(self._only_adds_tests, existing))

    def with_original_settings(self) -> str:
        """Return the new tree, with the settings as they were."""
        return self.new_files.edited({path: self.crossed_files.get(path) for path in self.settings})

    def is_original(self, tree: str | None) -> bool:
        """Return whether a tree is the original, apart from what checks and the set-up make."""
        if tree == self.original:
            return True
        changes = self.trees.changes(tree, self.original)
        return changes is not None and self._not_work.issuperset(each.path for each in changes)

    def path_of(self, test: CaseResult) -> str | None:
        return posixpath.normpath(posixpath.join(self._folder, test.file)) if test.file else None

    def from_the_tasks_folder(self, paths: Iterable[str]) -> list[str]:
        return sorted(posixpath.relpath(path, self._folder) for path in paths)

    def files_of(self, test: CaseResult) -> list[str]:
        """Return the changed test files that had the test."""
        if (path := self.path_of(test)) in self.split.tests:
            return [path] if path else []
        if path and sources.defines(self.crossed_files.text(path), test.function):
            return []
        tests = self.split.tests  # the runner names no file, or the test is inherited
        return [p for p in tests if sources.defines(self.crossed_files.text(p), test.function)]

    def has_edited(self, test: CaseResult) -> bool:
        """Return whether the test's own lines were changed or removed."""
        return any(
            sources.lines_of(self.crossed_files.text(path), test.function)
            != sources.lines_of(self.new_files.text(path), test.function)
            for path in self.files_of(test)
        )

    def expects_to_fail(self, test: CaseResult) -> bool:
        """Return whether the work has marked the test with `it.fails` or the like."""
        paths = {*self.files_of(test), *self.split.added.intersection(self.split.tests)}
        paths.update({self.path_of(test) or ""}.intersection(self.split.tests))
        old, new = (
            sum(sources.expected_failures(files.text(path), test.function) for path in paths)
            for files in (self.crossed_files, self.new_files)
        )
        return new > old

    def still_has(self, test: CaseResult) -> bool:
        """Return whether the test is still written in the file where it was."""
        paths = self.files_of(test) or filter(None, [self.path_of(test)])
        return any(_has(self.new_files.text(path), test) for path in paths)

    def had(self, test: CaseResult) -> bool:
        """Return whether it is written in the original, and is no entry that a runner made up."""
        gone = (path for path in self.original_files if path not in self.new_files)
        paths = filter(None, (self.path_of(test), *self.split.tests, *gone))
        own = filter(None, [self.path_of(test)]) if test.is_whole_file else paths
        return any(_has(self.original_files.text(path), test) for path in own)

    def _only_adds_tests(self, path: str) -> bool:
        old, new = self.crossed_files.text(path), self.new_files.text(path)
        known = sources.names_in(old)
        lines = sources.changed_lines(old, new, lambda name: name not in known)
        others = (line for line in lines if not (_ADDED_IMPORT.match(line) or _IMPORT.match(line)))
        return bool(sources.names_in(new) - known) and not any(others)

    def _find_what_is_not_work(self) -> set[str]:
        """Return the files that the checks or the set-up made.

        A committed file is none of them, even if a check wrote it again after the agent deleted it.
        """
        worktree, made = self.task.own_worktree, set(self.task.tracked.byproducts)
        made.update(worktree.copied if worktree else ())
        if not made or self.original == self.new:
            return made
        if worktree:
            return made.difference(self.original_files)
        head = commit_of(self.trees.root, "HEAD") if "GIT_DIR" not in self.trees.env() else None
        return made - set(TreeFiles(self.trees, head) if head else ()).intersection(
            self.original_files
        )


def _has(text: str, test: CaseResult) -> bool:
    return (
        bool(sources.names_in(text)) if test.is_whole_file else sources.defines(text, test.function)
    )
