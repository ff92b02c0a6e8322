"""Naming a folder's content with a git tree id, whether or not it is a repository.

The id depends on content alone, so committing, stashing and touching files do not change it.
Git works on a copy of the index and stores objects in our folder: the repository is only read.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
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
from onward.system.index import SUBMODULE, private_index
from onward.system.tree_reader import TooLargeError, TreeReader

_CHANGES = {b"A": "added", b"D": "deleted"}
_LARGE_INDEX_BYTES = 500_000  # about 5,000 files


class Trees:
    """Snapshots of one folder. Paths are relative to `root`, its repository's if it has one."""

    def __init__(self, folder: Path, store: Path, unseen: Collection[Path] = ()) -> None:
        """Keep snapshots in `store`. The files and folders in `unseen` are left out of them."""
        self._store = store
        self.failure = ""  # why a snapshot last failed
        self.repository = _repository_that_sees(folder)
        self.root = self.repository.root if self.repository else folder
        inside = [path for path in unseen if path.is_relative_to(self.root)]
        self._unseen = {os.fsencode(path.relative_to(self.root)) for path in inside}
        self._reader = TreeReader(self.root, self.repository, store, self._unseen)

    @cached_property
    def has_many_files(self) -> bool:
        with suppress(OSError):
            if self.repository:
                return (self.repository.git_dir / "index").stat().st_size > _LARGE_INDEX_BYTES
        return False

    def snapshot(self) -> str | None:
        """Return the folder's tree id, or None if its content is unreadable or too large."""
        try:
            return self._snapshot()
        except (GitError, OSError, TooLargeError) as error:
            self.failure = str(error)
            return None

    def differing_at_last_snapshot(self) -> list[bytes] | None:
        """Return the changed and new files that the last snapshot found, or None if not known.

        Untracked folders of installed packages, such as `node_modules`, are left out.
        """
        return self._reader.last_differing

    def inside(self, path: str) -> "Trees":
        """Return the snapshots of a repository inside this one, such as a submodule."""
        return Trees(self.root / path, self._store)

    def of_commit(self, commit: str) -> str:
        """Return the tree id that a clean checkout of the commit would have."""
        with private_index(self.root, None, self.env(), self._store) as index:
            index.git("read-tree", commit)
            staged = self._reader.staged_in(index)
            index.update(staged.left_out, "--force-remove", "--stdin")
            linked = (path for path, entry in staged.unusual.items() if entry.mode == SUBMODULE)
            for path in (path for path in linked if repository_at(self.root / os.fsdecode(path))):
                recorded = index.git("rev-parse", f":0:{os.fsdecode(path)}").decode().strip()
                with suppress(GitError):  # the submodule lacks that commit
                    inner = self.inside(os.fsdecode(path)).of_commit(recorded)
                    index.update([b"%s %s\t%s" % (SUBMODULE, inner.encode(), path)], "--index-info")
            return index.write_tree()

    def patch(
        self, old: str, new: str, skipped: Iterable[str], *flags: str
    ) -> tuple[bytes, list[str]]:
        """Return the patch between two trees, and the files that it leaves out.

        Those are the files that were too large to keep a copy of.
        """
        lacking = self._without_copy(old, new)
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

    def changed_paths(self, old: str, new: str) -> set[str]:
        return set(map(os.fsdecode, self._diff("--name-only", old, new)))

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

    def _without_copy(self, old: str, new: str) -> list[str]:
        """Return the changed files that were too large to keep a copy of."""
        rows = self._diff("--raw", old, new)
        files = [
            (id_, os.fsdecode(path))
            for about, path in zip(rows[::2], rows[1::2], strict=True)
            for id_ in about.split()[2:4]
            if id_.strip(b"0") and SUBMODULE not in about.lstrip(b":").split()[:2]
        ]
        ids = b"\n".join(id_ for id_, _ in files)
        asked = git(self.root, "cat-file", "--batch-check", env=self.env(), stdin=ids)
        missing = set(re.findall(rb"(\w+) missing", asked))
        return sorted({path for id_, path in files if id_ in missing})

    def _renames(self, old: str, new: str) -> Iterator[FileChange]:
        rows = self._numstat(old, new, "-M", "--diff-filter=R")
        names = [row.decode(errors="replace") for row in rows]
        for counts, before, after in zip(names[::3], names[1::3], names[2::3], strict=True):
            plus, minus = (int(each.strip("-") or 0) for each in counts.split())
            yield FileChange(after, "renamed", plus, minus, before)

    def _line_counts(self, old: str, new: str) -> dict[bytes, tuple[int, int]]:
        rows = (row.split(b"\t", 2) for row in self._numstat(old, new))
        return {path: (int(plus), int(minus)) for plus, minus, path in rows if plus != b"-"}

    def _numstat(self, old: str, new: str, *flags: str) -> list[bytes]:
        """Return git's counts of changed lines, for the files of which there is a copy."""
        with suppress(GitError):
            return self._diff("--numstat", *flags, old, new)
        with suppress(GitError):
            excluded = (f":(exclude,literal){path}" for path in self._without_copy(old, new))
            return self._diff("--numstat", *flags, old, new, "--", *excluded)
        return []

    def _diff(self, *arguments: str) -> list[bytes]:
        flags = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        env = self.env() | {"GIT_INDEX_FILE": str(self._store / "no-index")}  # or git reads it all
        return fields(git(self.root, "diff-tree", *flags, *arguments, env=env))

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
        return self._reader.read(self.env(), lambda path: self.inside(path)._snapshot())


def _repository_that_sees(folder: Path) -> Repository | None:
    """Return the folder's repository, unless that ignores the folder.

    A repository in a home folder often ignores everything, and so would show no change.
    """
    repository = find_repository(folder)
    if repository and repository.root != folder and ask(folder, "check-ignore", str(folder)):
        return None
    return repository
