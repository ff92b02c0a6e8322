"""Which files and folders the work has moved. A file has moved if its name turns up elsewhere."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from onward.system.tree_files import TreeFiles


class Moves:
    def __init__(
        self, before: Collection[str], after: Collection[str], files: dict[str, str]
    ) -> None:
        """`files` has the new path of each moved file."""
        self.before, self.after, self.files = before, after, files

    @classmethod
    def between(cls, before: TreeFiles, after: TreeFiles) -> "Moves":
        changed, added = sorted(before.differing(after)), defaultdict(list)
        for path in (path for path in changed if path not in before):
            added[posixpath.basename(path)].append(path)
        gone = (path for path in changed if path not in after)
        pairs = [(old, new) for old in gone for new in added[posixpath.basename(old)]]
        files: dict[str, str] = {}
        taken = set()
        for old, new in sorted(pairs, key=lambda pair: -_shared_end(*pair)):
            if old not in files and new not in taken:
                files[old] = new
                taken.add(new)
        return cls(before, after, files)

    def leads(self, old: str, new: str) -> bool:
        """Return whether the file or folder `old` became `new`, and no other file moved there."""
        left = {path for path in self.files if is_within(path, old)}
        arrived = {path for path in self.files if is_within(self.files[path], new)}
        if not left or left != arrived:
            return False
        return not (_has(self.after, old) or _has(self.before, new))

    def is_new_root(self, folder: str, old_roots: Iterable[str]) -> bool:
        """Return whether code has moved into the folder, and nothing there hides a module."""
        if not any(is_within(new, folder) for new in self.files.values()):
            return False
        others = (root for root in old_roots if root != folder)
        left = set().union(*(_modules(self.after, root) for root in others))
        return left.isdisjoint(_modules(self.after, folder))

    def whole_folders(self) -> dict[str, str]:
        """Return the new path of each folder that has moved and left nothing behind."""
        left, there = _folders(self.after), _folders(self.before)
        found = defaultdict(set)
        for old, new in self.files.items():
            parents = zip(PurePosixPath(old).parents, PurePosixPath(new).parents, strict=False)
            for one, other in parents:
                found[str(one)].add(str(other))
                if one.name != other.name:
                    break
        single = {old: new.pop() for old, new in found.items() if len(new) == 1}
        return {old: new for old, new in single.items() if old not in left and new not in there}

    def go_packages(self) -> dict[str, str]:
        """Return the new folder of each Go package whose code has all moved there."""
        found = defaultdict(set)
        for path in (p for p in self.before if p.endswith(".go") and not p.endswith("_test.go")):
            found[posixpath.dirname(path)].add(posixpath.dirname(self.files.get(path, path)))
        single = {old: new.pop() for old, new in found.items() if len(new) == 1}
        return {old: new for old, new in single.items() if new not in found}


def is_within(path: str, place: str) -> bool:
    return place == "." or f"{path}/".startswith(f"{place}/")


def _has(paths: Iterable[str], place: str) -> bool:
    return any(is_within(path, place) for path in paths)


def _folders(paths: Iterable[str]) -> set[str]:
    inner = {posixpath.dirname(path) for path in paths}
    return {str(each) for folder in inner for each in PurePosixPath(folder, "_").parents}


def _modules(paths: Iterable[str], root: str) -> set[str]:
    """Return the Python modules that can be imported from a folder."""
    inside = (p for p in paths if p.endswith((".py", ".pyi")) and is_within(p, root))
    names = (posixpath.splitext(posixpath.relpath(path, root))[0] for path in inside)
    return {name.removesuffix("/__init__") for name in names} - {"__init__", "conftest"}


def _shared_end(one: str, other: str) -> int:
    """Return how many parts two paths have in common at their ends."""
    ends = zip(one.split("/")[::-1], other.split("/")[::-1], strict=False)
    return next((count for count, (a, b) in enumerate(ends) if a != b), one.count("/") + 1)
