"""The original files, laid out as the work has them, so that a move alone changes no test."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from onward.evidence.crossing.file_roles import FileRoles
from onward.evidence.crossing.moved_settings import following
from onward.evidence.crossing.moves import Moves
from onward.evidence.crossing.package_names import PackageNames
from onward.evidence.crossing.splicing import FileRole
from onward.model.outcomes import CaseResult
from onward.model.task import Task
from onward.system.tree_files import TreeFile, TreeFiles


class Layout:
    """Code goes to its new place. A test goes along only if its code's whole folder has moved."""

    def __init__(self, task: Task, before: TreeFiles, after: TreeFiles) -> None:
        self._before, self._after, self._roles = before, after, FileRoles(task, before, after)
        self._folder = os.path.relpath(task.folder, before.trees.root)
        self.moves = Moves.between(before, after)
        code = {old: new for old, new in self.moves.files.items() if self._is_code(old, new)}
        carried = self._carried(Moves(before, after, code)) if code else {}
        self._places = carried | code
        self.carried = {new for old, new in carried.items() if self._roles.of_whole_file(old)}
        self._names = PackageNames(before, after, self._places)

    @property
    def renames_tests(self) -> bool:
        return bool(self.carried or self._names.suffixes)

    def original(self) -> TreeFiles:
        """Return the original, with the moves, and the imports and settings that follow them."""
        before = self._before
        edits: dict[str, TreeFile | None] = dict.fromkeys(self._places)
        edits |= {new: before[old] for old, new in self._places.items()}
        if not (edits or self._names.suffixes):
            return before
        moves = Moves(before, self._after, self._places)
        tests = (p for p in before if p.endswith(self._names.suffixes) and not self._is_code(p))
        for old in {*before.differing(self._after), *tests}:
            path = self._places.get(old, old)
            if old in before or path not in edits:
                edits |= self._following(moves, old, path)
        return TreeFiles(before.trees, before.edited(edits)) if edits else before

    def renamed(self, test: CaseResult) -> CaseResult:
        """Return a result from before the work, under the names that the test now has."""
        names, file = [test.id, test.function], test.file
        if file and (new := self._places.get(posixpath.normpath(f"{self._folder}/{file}"))):
            old, file = file, posixpath.relpath(new, self._folder)
            names = [file + n.removeprefix(old) if n.startswith(old) else n for n in names]
        name, function = map(self._names.in_id, names)
        return replace(test, id=name, function=function, file=file)

    def _is_code(self, *paths: str) -> bool:
        """Return False also for a Rust file, as a move changes the names of the tests in it."""
        return not any(path.endswith(".rs") or self._roles.of_whole_file(path) for path in paths)

    def _carried(self, code: Moves) -> dict[str, str]:
        """Return the new path of each file that belongs with moved code, and keeps its role."""
        taken, role = set(self.moves.files.values()), self._roles.of_whole_file
        return {
            old: new
            for old, new in _with_their_folders(code)
            if (self.moves.files.get(old) == new or new not in taken)
            and new not in self._before
            and role(old) is role(new)
        }

    def _following(self, moves: Moves, old: str, path: str) -> dict[str, TreeFile]:
        """Return the edit to one original file, if its imports or settings follow a move."""
        before, after = self._before, self._after
        if path.endswith(self._names.suffixes):
            text = self._names.in_source(path, before.text(old))
        elif moves.files and path in after and self._has_settings(path):
            text = following(moves, path, before.text(old), after.text(path))
        else:
            return {}
        if text == before.text(old):
            return {}
        if path in after and text == after.text(path):
            return {path: after[path]}
        return {path: before.with_text(old, text) if old in before else after.with_text(path, text)}

    def _has_settings(self, path: str) -> bool:
        if role := self._roles.of_whole_file(path):
            return role is FileRole.CONFIGURATION
        splicer = self._roles.splicer(path)
        return splicer is not None and splicer.role is FileRole.CONFIGURATION


def _with_their_folders(code: Moves) -> Iterator[tuple[str, str]]:
    """Yield the old and new path of each file in a moved folder, or among a Go package's tests."""
    folders, packages = code.whole_folders(), code.go_packages()
    for path in code.before if folders or packages else ():
        go = re.fullmatch(r"(?:(.*?)/)??([^/]*_test\.go|testdata/.*)", path)
        if go and (go[1] or "") in packages:
            yield path, posixpath.join(packages[go[1] or ""], go[2])
        elif old := next((str(p) for p in PurePosixPath(path).parents if str(p) in folders), ""):
            yield path, folders[old] + path.removeprefix(old)
