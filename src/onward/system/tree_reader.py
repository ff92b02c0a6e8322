"""Reading a folder into a git tree, with as little work as its changes allow."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from onward.system.files import digest, signature
from onward.system.git import Repository, fields, repository_at
from onward.system.git_rules import (
    MAX_CHANGED_BYTES,
    MAX_CHANGED_FILES,
    MAX_STORED_BYTES,
    NOT_WORK,
    UNUSUAL_ROW,
    UNWANTED,
    not_work_in,
)
from onward.system.index import SUBMODULE, Entry, Index, private_index
from onward.system.large_files import LargeFiles
from onward.system.untracked import is_watched, list_untracked

_MOST_COMPARED_FILES = 500


class TooLargeError(Exception):
    pass


class Staged(NamedTuple):
    """The few entries of an index that a snapshot cannot take as they are."""

    checksum: str
    unusual: dict[bytes, Entry]
    left_out: set[bytes]


class TreeReader:
    """Takes the snapshots of one folder. It looks at every file each time.

    It remembers its last snapshot, as most are followed by another of the same files.
    """

    def __init__(
        self, root: Path, repository: Repository | None, store: Path, unseen: Collection[bytes]
    ) -> None:
        self._root, self._repository, self._store, self._unseen = root, repository, store, unseen
        self._staged: Staged | None = None
        self._last: tuple[object, str] = (None, "")  # what a tree was made from, and its id
        # The files that differed from the index at the last snapshot, but for installed packages.
        # They are known only in a watched checkout that has no submodules or flagged files.
        self.last_differing: list[bytes] | None = None

    def read(self, env: Mapping[str, str], inner_tree: Callable[[str], str]) -> str:
        """Return the folder's tree id. `inner_tree` gives that of a repository inside it."""
        self.last_differing = None
        with private_index(self._root, self._repository, env, self._store) as index:
            staged = self.staged_in(index)
            files, folders = self._differing(index, staged)
            nested = (path for path in sorted(folders) if repository_at(self._path(path)))
            # A repository inside counts as one entry, whose id is that of its content.
            links = [
                b"%s %s\t%s" % (SUBMODULE, inner_tree(os.fsdecode(path)).encode(), path)
                for path in nested
            ]
            sizes, settings = _sizes(index, files), self._settings()
            versions = self._versions(sizes)
            made_from = (staged.checksum, settings, self._packs(), links, versions)
            if versions is not None and made_from == (last := self._last)[0]:
                return last[1]
            index.update(staged.left_out, "--force-remove", "--stdin")
            _stage(index, sizes, LargeFiles(index, self._store, settings))
            index.update(links, "--index-info")
            tree = index.write_tree()
            if versions == self._versions(sizes):  # or one changed as git read it
                self._last = (made_from, tree)
            return tree

    def staged_in(self, index: Index) -> Staged:
        """Return what is unusual in a private index."""
        checksum, known = index.checksum(), self._staged
        if known and known.checksum == checksum:
            return known
        rows = b"\0" + index.git("ls-files", "-z", "-v", "-s")
        unusual = {path: Entry(flag, mode) for flag, mode, path in UNUSUAL_ROW.findall(rows)}
        unseen = {path for path in self._unseen if b"\t%s\0" % path in rows}
        self._staged = known = Staged(checksum, unusual, unseen | not_work_in(rows))
        return known

    def _differing(self, index: Index, staged: Staged) -> tuple[set[bytes], set[bytes]]:
        """Return the files that differ from the index, and the folders that may be repositories."""
        index.forget_flags(staged.unusual)
        within = tuple(path + b"/" for path in self._unseen)
        differing = {
            path
            for path in self._modified_or_new(index, staged).difference(self._unseen)
            if not (path.startswith(within) or NOT_WORK.search(path))
        }
        folders = {path.rstrip(b"/") for path in differing if path.endswith(b"/")}
        folders |= {path for path, entry in staged.unusual.items() if entry.mode == SUBMODULE}
        return {path for path in differing if path.rstrip(b"/") not in folders}, folders

    def _modified_or_new(self, index: Index, staged: Staged) -> set[bytes]:
        if not is_watched(self._root):
            return index.differing(UNWANTED)
        modified = fields(index.git("ls-files", "-z", "--modified"))
        flags = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in UNWANTED))
        differing = {*modified, *list_untracked(self._root, *flags, env=index.env)}
        self.last_differing = None if staged.unusual else sorted(differing)
        return differing

    def _versions(self, sizes: Mapping[bytes, int | None]) -> dict[bytes, str] | None:
        """Return a text for each file that changes with it, or None if that takes too long.

        The text has a digest, since a file's times do not show an edit within the same tick.
        """
        total = sum(filter(None, sizes.values()))
        if len(sizes) > _MOST_COMPARED_FILES or total > MAX_STORED_BYTES:
            return None
        return {path: _version(self._path(path)) for path in sizes}

    def _settings(self) -> str:
        """Return a text that changes with the repository's own settings for filters."""
        folder = self._repository.common_dir if self._repository else self._store
        return " ".join(signature(folder / name) for name in ("config", "info/attributes"))

    def _packs(self) -> int | None:
        """Return when git last repacked, as it may then have pruned objects of the last tree."""
        with suppress(OSError):
            if self._repository:
                return (self._repository.common_dir / "objects/pack").stat().st_mtime_ns
        return None

    def _path(self, path: bytes) -> Path:
        return self._root / os.fsdecode(path)


def _sizes(index: Index, paths: set[bytes]) -> dict[bytes, int | None]:
    """Return each file's size. It is None if the file is gone, or a link has its folder's place."""
    if len(paths) > MAX_CHANGED_FILES:
        raise TooLargeError(f"it has more than {MAX_CHANGED_FILES:,} changed or untracked files")

    @cache
    def is_linked(folder: bytes) -> bool:
        is_link = folder and (index.root / os.fsdecode(folder)).is_symlink()
        return bool(is_link or (folder and is_linked(folder.rpartition(b"/")[0])))

    sizes = {
        path: None if is_linked(path.rpartition(b"/")[0]) else index.size(path)
        for path in sorted(paths)
    }
    if sum(filter(None, sizes.values())) > MAX_CHANGED_BYTES:
        limit = MAX_CHANGED_BYTES // 10**9
        raise TooLargeError(f"its changed or untracked files have more than {limit} GB")
    return sizes


def _version(file: Path) -> str:
    if file.is_symlink():
        return f"{signature(file)} {file.readlink()}"
    with suppress(FileNotFoundError):
        if file.is_file():
            return f"{signature(file)} {file.stat().st_mode} {digest(file)}"
    return signature(file)


def _stage(index: Index, sizes: Mapping[bytes, int | None], large_files: LargeFiles) -> None:
    present = {path: size for path, size in sizes.items() if size is not None}
    small = (path for path, size in present.items() if size <= MAX_STORED_BYTES)
    index.update(sizes.keys() - present.keys(), "--force-remove", "--stdin")
    index.update(small, "--add", "--remove", "--replace", "--stdin")
    large_files.add([path for path, size in present.items() if size > MAX_STORED_BYTES])
