"""Splitting the work into code and tests, and building the two trees that cross them."""

from typing import NamedTuple

from onward.evidence.crossing.dependencies import is_dependency_file
from onward.evidence.crossing.file_roles import FileRoles
from onward.evidence.crossing.layout import Layout
from onward.evidence.crossing.splicing import FileRole
from onward.model.task import Task
from onward.system.tree_files import TreeFile, TreeFiles
from onward.system.trees import Trees

Edits = dict[str, TreeFile | None]  # None removes the file


class SplitChanges(NamedTuple):
    """What the work did to the tests. Paths are from `Trees.root`, and sorted."""

    tests: tuple[str, ...]  # test files that were added, edited or deleted
    fixtures: tuple[str, ...]  # likewise helpers, data, golden files and snapshots
    configuration: tuple[str, ...]  # likewise what configures or launches the checks
    added: frozenset[str]  # those of all three that the original lacks
    deleted: frozenset[str]  # those of all three that no longer exist
    shared: frozenset[str]  # those of all three of which only a part counts, such as `mod tests`
    original_tests_on_new_code: str
    new_tests_on_old_code: str
    layout: Layout | None = None  # None if nothing has changed

    @property
    def support(self) -> tuple[str, ...]:
        """The changed files that any test may depend on."""
        return (*self.fixtures, *self.configuration)

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.tests, *self.support)


def split_changes(task: Task, trees: Trees, original: str, new: str) -> SplitChanges:
    """Return the changes to the tests between two trees, and the ids of the crossed trees."""
    if original == new:
        return SplitChanges((), (), (), frozenset(), frozenset(), frozenset(), new, original)
    after = TreeFiles(trees, new)
    layout = Layout(task, TreeFiles(trees, original), after)
    return _Split(task, layout.original(), after).result()._replace(layout=layout)


def changed_roles(task: Task, trees: Trees, original: str, new: str) -> dict[str, FileRole]:
    """Return the changed files that are not only code, each with what it is to the checks."""
    return _Split(task, TreeFiles(trees, original), TreeFiles(trees, new)).found


class _Split:
    def __init__(self, task: Task, before: TreeFiles, after: TreeFiles) -> None:
        self._roles, self._before, self._after = FileRoles(task, before, after), before, after
        self.found: dict[str, FileRole] = {}
        self._shared: set[str] = set()
        self._back: Edits = {}  # to the new tree
        self._forward: Edits = {}  # to the original tree
        plan = [task.worktree.plan_file] if task.worktree else []  # never a test, wherever it is
        for path in sorted(before.differing(after).difference(task.tracked.byproducts, plan)):
            self._add(path)

    def _add(self, path: str) -> None:
        if role := self._roles.of_whole_file(path):
            self.found[path] = role
            self._back[path], self._forward[path] = self._before.get(path), self._after.get(path)
            return
        self._add_part(path)
        if is_dependency_file(path):  # the new tests may need a new package
            self._forward[path] = self._after.get(path)

    def _add_part(self, path: str) -> None:
        """Cross the part of a file that is tests or settings, if it has one and that changed."""
        if not (splicer := self._roles.splicer(path)):
            return
        old, new = self._before.text(path), self._after.text(path)
        if splicer.role is FileRole.TEST and path not in self._after:
            return  # its tests went with the code that they were about
        if not splicer.differs(old, new):
            return
        self.found[path] = splicer.role
        self._shared.add(path)
        self._back[path] = self._stored(path, splicer.graft(old, onto=new))
        if path in self._before:
            self._forward[path] = self._stored(path, splicer.graft(new, onto=old))

    def _stored(self, path: str, text: str) -> TreeFile | None:
        for tree in (self._before, self._after):
            if text == tree.text(path):
                return tree.get(path)
        return (self._after if path in self._after else self._before).with_text(path, text)

    def result(self) -> SplitChanges:
        found, before, after = self.found, self._before, self._after
        tests, fixtures, configuration = (
            tuple(path for path in found if found[path] is role) for role in FileRole
        )
        return SplitChanges(
            tests,
            fixtures,
            configuration,
            added=frozenset(path for path in found if path not in before),
            deleted=frozenset(path for path in found if path not in after),
            shared=frozenset(self._shared),
            original_tests_on_new_code=after.edited(self._back),
            new_tests_on_old_code=before.edited(self._forward if found else {}),
        )
