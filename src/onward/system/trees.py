"""Naming a folder's content with a git tree id, whether or not it is a repository.

The id depends on content alone, so committing, stashing and touching files do not change it.
Git works on a copy of the index and stores objects in our folder: the repository is only read.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from onward.model.verdict import FileChange
from onward.system.git import GitError, Repository, ask, find_repository, git

# Past these, reading everything that git does not track would hold up the work.
MAX_CHANGED_FILES = 20_000
MAX_CHANGED_BYTES = 2_000_000_000
# Larger files count by their hash alone. No copy is kept, so their lines are not counted.
MAX_STORED_BYTES = 4_000_000

# Never part of the work, even where `git add -A` has swept them into a commit.
_CACHES = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .coverage .DS_Store .onward".split()
NOT_WORK = re.compile(
    rf"(^|/)({'|'.join(map(re.escape, _CACHES))})(/|$)|(^|/)docs/HANDOFF.md$".encode()
)
# Left out unless git tracks them.
_INSTALLED = [".hypothesis/", ".nox/", ".tox/", ".venv/", "node_modules/"]
_SUBMODULE = b"160000"
_CHANGES = {b"A": "added", b"D": "deleted"}


class TooLargeError(Exception):
    pass


class Trees:
    """Snapshots of one folder. Paths are relative to `root`, its repository's if it has one."""

    def __init__(self, folder: Path, store: Path, unseen: Collection[Path] = ()) -> None:
        """`unseen` files and folders are left out."""
        self._store = store
        self._repository = _repository_that_sees(folder)
        self.root = self._repository.root if self._repository else folder
        inside = [path for path in unseen if path.is_relative_to(self.root)]
        self._unseen = {os.fsencode(path.relative_to(self.root)) for path in inside}

    def snapshot(self) -> str | None:
        """None if the content cannot be read, or there is too much of it."""
        try:
            return self._snapshot()
        except (GitError, OSError, TooLargeError):
            return None

    def changes(self, old: str | None, new: str | None) -> list[FileChange] | None:
        """None if either tree is unknown."""
        if not (old and new):
            return None
        if old == new:
            return []
        try:
            fields = self._diff("--name-status", old, new)
        except GitError:
            return None
        lines = self._line_counts(old, new)
        return [
            FileChange(path.decode(errors="replace"), _CHANGES.get(code, "modified"), *counts)
            for code, path in zip(fields[::2], fields[1::2], strict=True)
            for counts in [lines.get(path, ())]
        ]

    def _line_counts(self, old: str, new: str) -> dict[bytes, tuple[int, int]]:
        try:
            rows = [row.split(b"\t", 2) for row in self._diff("--numstat", old, new)]
        except GitError:  # a large file, of which there is no copy
            return {}
        return {path: (int(plus), int(minus)) for plus, minus, path in rows if plus != b"-"}

    def _diff(self, form: str, old: str, new: str) -> list[bytes]:
        flags = ("-r", "-z", "--no-renames", "--ignore-submodules=none", form)
        return _fields(git(self.root, "diff-tree", *flags, old, new, env=self._env()))

    def _env(self) -> dict[str, str]:
        objects = self._store / "objects"
        objects.mkdir(parents=True, exist_ok=True)
        env = {"GIT_OBJECT_DIRECTORY": str(objects)}
        if self._repository:
            # Quoted, because the variable is a list and a path may hold its separator.
            theirs = str(self._repository.common_dir / "objects")
            quoted = '"' + theirs.replace("\\", "\\\\").replace('"', '\\"') + '"'
            return env | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}
        if not (self._store / "HEAD").exists():
            git(self._store, "init", "--quiet", "--bare", "--template=")
        return env | {"GIT_DIR": str(self._store), "GIT_WORK_TREE": str(self.root)}

    def _snapshot(self) -> str:
        env = self._env()
        with tempfile.TemporaryDirectory(dir=self._store) as scratch:
            index = _Index(self.root, env | {"GIT_INDEX_FILE": f"{scratch}/index"})
            if self._repository:
                # With its time: git compares it with a file's to notice a same-second edit.
                with contextlib.suppress(FileNotFoundError):
                    shutil.copy2(self._repository.git_dir / "index", scratch)
            nested = self._catch_up(index)
            for path in nested:
                # A repository inside counts as one entry, whose id is that of its content.
                inner = Trees(self.root / os.fsdecode(path), self._store)._snapshot()
                index.update([b"%s %s\t%s" % (_SUBMODULE, inner.encode(), path)], "--index-info")
            return index.git("write-tree", "--missing-ok").decode().strip()

    def _catch_up(self, index: "_Index") -> set[bytes]:
        """Bring the index up to date with the files. Return the repositories inside."""
        entries = index.entries()
        index.forget_flags(entries)
        unseen = (path for path in entries if path in self._unseen or NOT_WORK.search(path))
        index.update(unseen, "--force-remove", "--stdin")
        within = tuple(path + b"/" for path in self._unseen)
        differing = {
            path
            for path in index.differing() - self._unseen
            if not (path.startswith(within) or NOT_WORK.search(path))
        }
        folders = {path.rstrip(b"/") for path in differing if path.endswith(b"/")}
        folders |= {path for path, (_, mode) in entries.items() if mode == _SUBMODULE}
        index.add({path for path in differing if path.rstrip(b"/") not in folders})
        return {path for path in folders if self._is_repository(path)}

    def _is_repository(self, path: bytes) -> bool:
        folder = self.root / os.fsdecode(path)
        found = find_repository(folder)
        return found is not None and found.root == folder


class _Index:
    """A private index."""

    def __init__(self, root: Path, env: dict[str, str]) -> None:
        self._root = root
        self._env = env

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(self._root, *arguments, env=self._env, stdin=stdin)

    def update(self, lines: Iterable[bytes], *flags: str) -> None:
        if listed := b"".join(line + b"\0" for line in lines):
            self.git("update-index", "-z", *flags, stdin=listed)

    def entries(self) -> dict[bytes, tuple[bytes, bytes]]:
        """Each path's flag letter and mode."""
        rows = (row.partition(b"\t") for row in _fields(self.git("ls-files", "-z", "-s", "-v")))
        return {path: (about[:1], about[2:8]) for about, _, path in rows}

    def forget_flags(self, entries: dict[bytes, tuple[bytes, bytes]]) -> None:
        """Make git look at files that it was told not to, except those a sparse checkout hides."""
        assumed = [path for path, (flag, _) in entries.items() if flag.islower()]
        skipped = [path for path, (flag, _) in entries.items() if flag in b"Ss"]
        present = [path for path in skipped if self._size(path) is not None]
        self.update(assumed, "--no-assume-unchanged", "--stdin")
        self.update(present, "--no-skip-worktree", "--stdin")

    def differing(self) -> set[bytes]:
        caches = [f"--exclude={pattern}" for pattern in _CACHES + _INSTALLED]
        kinds = ("--modified", "--deleted", "--others", "--exclude-standard")
        return set(_fields(self.git("ls-files", "-z", *kinds, *caches)))

    def add(self, paths: set[bytes]) -> None:
        if len(paths) > MAX_CHANGED_FILES:
            raise TooLargeError
        sizes = {path: self._size(path) for path in sorted(paths)}
        present = {path: size for path, size in sizes.items() if size is not None}
        if sum(present.values()) > MAX_CHANGED_BYTES:
            raise TooLargeError
        large = {path for path, size in present.items() if size > MAX_STORED_BYTES}
        flags = ("--add", "--remove", "--replace")
        self.update(paths - present.keys(), "--force-remove", "--stdin")
        self.update((path for path in present if path not in large), *flags, "--stdin")
        self.update(large, *flags, "--info-only", "--stdin")

    def _size(self, path: bytes) -> int | None:
        try:
            return (self._root / os.fsdecode(path)).lstat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return None


def _repository_that_sees(folder: Path) -> Repository | None:
    """A repository that ignores the folder, as a home folder's often does, is blind to it."""
    repository = find_repository(folder)
    if repository and repository.root != folder and ask(folder, "check-ignore", str(folder)):
        return None
    return repository


def _fields(output: bytes) -> list[bytes]:
    return output.split(b"\0")[:-1]
