"""Reading the files of a snapshot, and making a new snapshot with some of them replaced."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from onward.system.git import GitError, answer, fields, git
from onward.system.index import private_index
from onward.system.trees import Trees

_MOST_FOLDERS = 30  # that are listed one at a time


class TreeFile(NamedTuple):
    mode: str
    id: str

    @property
    def is_plain(self) -> bool:
        """False for a symbolic link or a submodule."""
        return self.mode.startswith("100")


@lru_cache(maxsize=4)
def _listing(trees: Trees, tree: str) -> bytes:
    """Return git's list of a tree's files. A verdict reads the same few trees many times."""
    return git(trees.root, "ls-tree", "-r", "-z", tree, env=trees.env())


def _files_in(listing: bytes) -> dict[str, TreeFile]:
    files = {}
    for row in fields(listing):
        about, _, path = row.partition(b"\t")
        mode, kind, id_ = about.decode().split()
        if kind != "tree":
            files[os.fsdecode(path)] = TreeFile(mode, id_)
    return files


class TreeFiles(Mapping[str, TreeFile]):
    """The files of one tree, by their paths from the root. A submodule is one entry.

    Listing a large repository is slow, and most readers want only a few of its files. So there it
    lists single folders, until many are wanted.
    """

    def __init__(self, trees: Trees, tree: str) -> None:
        self.trees, self.id, self._env = trees, tree, trees.env()
        self._texts: dict[str, str] = {}
        self._folders: dict[str, dict[str, TreeFile]] = {}
        self._all: dict[str, TreeFile] | None = None
        if not trees.has_many_files:
            self._every_file()
        self._beside("")  # so that an unknown tree raises here

    def __getitem__(self, path: str) -> TreeFile:
        return self._beside(path)[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._every_file())

    def __len__(self) -> int:
        return len(self._every_file())

    def _every_file(self) -> dict[str, TreeFile]:
        if self._all is None:
            self._all = _files_in(_listing(self.trees, self.id))
        return self._all

    def _beside(self, path: str) -> dict[str, TreeFile]:
        """Return at least the files that are in the same folder as the path."""
        if self._all is not None:
            return self._all
        folder = path[: path.rfind("/") + 1]
        if "\0" in folder or not {"", ".", ".."}.isdisjoint(folder.split("/")[:-1]):
            return {}
        if folder not in self._folders:
            if len(self._folders) >= _MOST_FOLDERS:
                return self._every_file()
            words = ("--literal-pathspecs", "ls-tree", "-z", self.id, "--", folder or ".")
            self._folders[folder] = _files_in(git(self.trees.root, *words, env=self._env))
        return self._folders[folder]

    def differing(self, other: "TreeFiles") -> set[str]:
        if self.trees.has_many_files:
            return self.trees.changed_paths(self.id, other.id)
        return {path for path, _ in self._every_file().items() ^ other._every_file().items()}

    def content(self, path: str) -> bytes:
        """Return the file as a checkout would have it: decrypted, and with its line endings."""
        asked = ("cat-file", "--filters", f"--path={path}") if self[path].is_plain else ()
        return git(self.trees.root, *(asked or ("cat-file", "blob")), self[path].id, env=self._env)

    def text(self, path: str) -> str:
        """Return the file's text without a BOM and with plain newlines. Empty if there is none."""
        if path not in self._texts:
            self._texts[path] = ""
            with suppress(GitError):  # a large file, of which there is no copy
                data = self.content(path) if path in self and self[path].is_plain else b""
                text = data.decode("utf-8-sig", errors="surrogateescape")
                self._texts[path] = text.replace("\r\n", "\n")
        return self._texts[path]

    def with_text(self, path: str, text: str) -> TreeFile:
        """Store another text for one of the files, with that file's mode and line endings."""
        if self[path].is_plain and b"\r\n" in self.content(path):
            text = text.replace("\n", "\r\n")
        data = text.encode(errors="surrogateescape")
        words = ("hash-object", "-w", "--stdin", f"--path={path}")
        id_ = answer(self.trees.root, *words, env=self._env, stdin=data)
        return TreeFile(self[path].mode if self[path].is_plain else "100644", id_)

    def edited(self, edits: Mapping[str, TreeFile | None]) -> str:
        """Return the id of this tree with those files put in, or for None taken out."""
        if not edits:
            return self.id
        gone = TreeFile("0", "0" * len(self.id))
        rows = sorted((file or gone, path) for path, file in edits.items())  # removals first
        with private_index(self.trees.root, None, self._env) as index:
            index.git("read-tree", self.id)
            lines = (os.fsencode(f"{file.mode} {file.id}\t{path}") for file, path in rows)
            index.update(lines, "--add", "--replace", "--index-info")
            return index.write_tree()
