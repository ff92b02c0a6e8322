"""Naming a folder's content with a git tree id, whether or not it is a repository.

The id depends on content alone, so committing, stashing and touching files do not change it.
Git works on a copy of the index and stores objects in our folder: the repository is only read.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from onward.model.verdict import FileChange
from onward.system.git import (
    GitError,
    Repository,
    ask,
    borrowing,
    fields,
    find_repository,
    git,
    repository_at,
)
from onward.system.git_rules import (
    MAX_CHANGED_BYTES,
    MAX_CHANGED_FILES,
    MAX_STORED_BYTES,
    NOT_WORK,
    UNWANTED,
)
from onward.system.index import SUBMODULE, Index, private_index

_CHANGES = {b"A": "added", b"D": "deleted"}


class TooLargeError(Exception):
    pass


class Trees:
    """Snapshots of one folder. Paths are relative to `root`, its repository's if it has one."""

    def __init__(self, folder: Path, store: Path, unseen: Collection[Path] = ()) -> None:
        """Keep snapshots in `store`. The files and folders in `unseen` are left out of them."""
        self._store = store
        self.repository = _repository_that_sees(folder)
        self.root = self.repository.root if self.repository else folder
        inside = [path for path in unseen if path.is_relative_to(self.root)]
        self._unseen = {os.fsencode(path.relative_to(self.root)) for path in inside}

    def snapshot(self) -> str | None:
        """Return the folder's tree id, or None if its content is unreadable or too large."""
        try:
            return self._snapshot()
        except (GitError, OSError, TooLargeError):
            return None

    def inside(self, path: str) -> "Trees":
        """Return the snapshots of a repository inside this one, such as a submodule."""
        return Trees(self.root / path, self._store)

    def of_commit(self, commit: str) -> str:
        """Return the tree id that a clean checkout of the commit would have."""
        with private_index(self.root, None, self.env(), self._store) as index:
            index.git("read-tree", commit)
            self._forget_unseen(index, entries := index.entries())
            linked = (path for path, entry in entries.items() if entry.mode == SUBMODULE)
            for path in (path for path in linked if repository_at(self.root / os.fsdecode(path))):
                recorded = index.git("rev-parse", f":0:{os.fsdecode(path)}").decode().strip()
                with suppress(GitError):  # the submodule lacks that commit
                    inner = Trees(self.root / os.fsdecode(path), self._store).of_commit(recorded)
                    index.update([b"%s %s\t%s" % (SUBMODULE, inner.encode(), path)], "--index-info")
            return index.write_tree()

    def patch(
        self, old: str, new: str, skipped: Iterable[str], *flags: str
    ) -> tuple[bytes, list[str]]:
        """Return the patch between two trees, and the files that it leaves out.

        Those are the files that were too large to keep a copy of.
        """
        rows = self._diff("--raw", old, new)
        ids = {
            id_: os.fsdecode(path)
            for about, path in zip(rows[::2], rows[1::2], strict=True)
            for id_ in about.split()[2:4]
            if id_.strip(b"0") and SUBMODULE not in about.lstrip(b":").split()[:2]
        }
        asked = git(self.root, "cat-file", "--batch-check", env=self.env(), stdin=b"\n".join(ids))
        lacking = sorted({ids[id_] for id_ in re.findall(rb"(\w+) missing", asked)})
        unseen = map(os.fsdecode, self._unseen)
        excluded = (f":(exclude,literal){path}" for path in (*skipped, *lacking, *unseen))
        form = ("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", *flags)
        patch = git(self.root, *form, old, new, "--", *excluded, env=self.env())
        return patch, lacking

    def changes(self, old: str | None, new: str | None) -> list[FileChange] | None:
        """Return the files that differ between two trees, or None if either is unknown."""
        if not (old and new):
            return None
        if old == new:
            return []
        try:
            listed = self._diff("--name-status", old, new)
        except GitError:
            return None
        lines = self._line_counts(old, new)
        return [
            FileChange(path.decode(errors="replace"), _CHANGES.get(code, "modified"), *counts)
            for code, path in zip(listed[::2], listed[1::2], strict=True)
            if path not in self._unseen  # an older tree may have it
            for counts in [lines.get(path, (0, 0))]
        ]

    def diffstat(
        self, old: str | None, new: str | None, skipped: Collection[str] = ()
    ) -> list[FileChange] | None:
        """Return the changes as a person counts them: a renamed file is one change, not two."""
        if (changes := self.changes(old, new)) is None:
            return None
        shown = {each.path: each for each in changes if each.path not in skipped}
        if old and new and {"added", "deleted"} <= {each.change for each in shown.values()}:
            for rename in self._renames(old, new):
                if rename.path in shown and rename.renamed_from in shown:
                    del shown[rename.renamed_from]
                    shown[rename.path] = rename
        return list(shown.values())

    def _renames(self, old: str, new: str) -> Iterator[FileChange]:
        flags = ("-r", "-z", "-M", "--diff-filter=R", "--numstat")
        with suppress(GitError):  # a large file, of which there is no copy
            rows = fields(git(self.root, "diff-tree", *flags, old, new, env=self.env()))
            names = [row.decode(errors="replace") for row in rows]
            for counts, before, after in zip(names[::3], names[1::3], names[2::3], strict=True):
                plus, minus = (int(each.strip("-") or 0) for each in counts.split())
                yield FileChange(after, "renamed", plus, minus, before)

    def _line_counts(self, old: str, new: str) -> dict[bytes, tuple[int, int]]:
        try:
            rows = [row.split(b"\t", 2) for row in self._diff("--numstat", old, new)]
        except GitError:  # a large file, of which there is no copy
            return {}
        return {path: (int(plus), int(minus)) for plus, minus, path in rows if plus != b"-"}

    def _diff(self, form: str, old: str, new: str) -> list[bytes]:
        flags = ("-r", "-z", "--no-renames", "--ignore-submodules=none", form)
        return fields(git(self.root, "diff-tree", *flags, old, new, env=self.env()))

    def env(self) -> dict[str, str]:
        """Return the variables with which git finds these trees, and stores others beside them."""
        objects = self._store / "objects"
        if self.repository:
            return borrowing(self.repository, objects)
        if not (self._store / "HEAD").exists():
            objects.mkdir(parents=True, exist_ok=True)
            git(self._store, "init", "--quiet", "--bare", "--template=")
        return {"GIT_DIR": str(self._store), "GIT_WORK_TREE": str(self.root)}

    def _snapshot(self) -> str:
        with private_index(self.root, self.repository, self.env(), self._store) as index:
            for path in self._catch_up(index):
                # A repository inside counts as one entry, whose id is that of its content.
                inner = Trees(self.root / os.fsdecode(path), self._store)._snapshot()
                index.update([b"%s %s\t%s" % (SUBMODULE, inner.encode(), path)], "--index-info")
            return index.write_tree()

    def _forget_unseen(self, index: Index, paths: Iterable[bytes]) -> None:
        unseen = (path for path in paths if path in self._unseen or NOT_WORK.search(path))
        index.update(unseen, "--force-remove", "--stdin")

    def _catch_up(self, index: Index) -> set[bytes]:
        """Bring the index up to date with the files. Return the repositories inside."""
        entries = index.entries()
        index.forget_flags(entries)
        self._forget_unseen(index, entries)
        within = tuple(path + b"/" for path in self._unseen)
        differing = {
            path
            for path in index.differing(UNWANTED) - self._unseen
            if not (path.startswith(within) or NOT_WORK.search(path))
        }
        folders = {path.rstrip(b"/") for path in differing if path.endswith(b"/")}
        folders |= {path for path, entry in entries.items() if entry.mode == SUBMODULE}
        _add(index, {path for path in differing if path.rstrip(b"/") not in folders})
        return {path for path in folders if repository_at(self.root / os.fsdecode(path))}


def _add(index: Index, paths: set[bytes]) -> None:
    if len(paths) > MAX_CHANGED_FILES:
        raise TooLargeError
    sizes = {path: index.size(path) for path in sorted(paths)}
    present = {path: size for path, size in sizes.items() if size is not None}
    if sum(present.values()) > MAX_CHANGED_BYTES:
        raise TooLargeError
    large = {path for path, size in present.items() if size > MAX_STORED_BYTES}
    flags = ("--add", "--remove", "--replace")
    index.update(paths - present.keys(), "--force-remove", "--stdin")
    index.update((path for path in present if path not in large), *flags, "--stdin")
    index.update(large, *flags, "--info-only", "--stdin")


def _repository_that_sees(folder: Path) -> Repository | None:
    """Return the folder's repository, unless that ignores the folder.

    A repository in a home folder often ignores everything, and so would show no change.
    """
    repository = find_repository(folder)
    if repository and repository.root != folder and ask(folder, "check-ignore", str(folder)):
        return None
    return repository
