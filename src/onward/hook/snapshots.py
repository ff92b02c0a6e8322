"""Naming a checkout's content as `Trees.snapshot` does, in a fraction of its time.

The id is the same, and the objects go to the same store. Rare kinds of checkout are left to
`Trees` itself.
"""

import os
import time
import zlib
from contextlib import suppress

from onward.hook.checkout import Checkout, Git
from onward.hook.memory import state_folder
from onward.system import git_rules as rules

_SUBMODULE = b"160000"


class _UnusualError(Exception):
    """The checkout has conflicts, is sparse, or has files that git is told not to look at."""


def snapshot(checkout: Checkout, store: str) -> str | None:
    """Return the tree id of the checkout's files, or None if they cannot be noted.

    A folder with neither a repository nor Onward's settings is not noted: it may be a whole home.
    """
    if not checkout.is_tracked():
        has_settings = os.path.exists(f"{checkout.folder}/.onward.toml")
        return _by_trees(checkout, store) if has_settings else None
    if _holds_state(checkout):
        return _by_trees(checkout, store)
    try:
        return _Snapshot(checkout, store).take()
    except (_UnusualError, ChildProcessError):  # git refuses a file behind a link, for one
        return _by_trees(checkout, store)
    except OverflowError:
        return None


def _holds_state(checkout: Checkout) -> bool:
    return os.path.realpath(state_folder()).startswith(f"{checkout.root}/")


def _by_trees(checkout: Checkout, store: str) -> str | None:
    from pathlib import Path

    from onward.system.trees import Trees

    return Trees(Path(checkout.folder), Path(store), [Path(state_folder())]).snapshot()


class _Snapshot:
    def __init__(self, checkout: Checkout, store: str) -> None:
        self._root, self._store = checkout.root, store
        self._index, self._copy = f"{checkout.git_dir}/index", f"{store}/hook.index"
        self._last = f"{store}/hook.{zlib.crc32(os.fsencode(checkout.root)):x}.tree"
        theirs = f"{checkout.common_dir}/objects".replace("\\", "\\\\").replace('"', '\\"')
        self._env = {
            "GIT_INDEX_FILE": self._copy,
            "GIT_OBJECT_DIRECTORY": f"{store}/objects",
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{theirs}"',
        }

    def take(self) -> str:
        index = _stat(self._index)
        differing, unseen, folders = self._look()
        inner = {path: tree for path in sorted(folders) if (tree := self._inner_tree(path))}
        files = {path: _stat(self._path(path)) for path in sorted(differing)}
        signature = repr((_times(index), inner, [(p, _times(s)) for p, s in files.items()]))
        if tree := self._recall(signature):
            return tree
        settled = time.time() - rules.SETTLED_SECONDS
        tree = self._write(files, unseen, inner)
        if all(each.st_ctime < settled for each in files.values() if each):
            self._remember(signature, tree)
        return tree

    def _look(self) -> tuple[set[bytes], set[bytes], set[bytes]]:
        """Return the changed and new files, tracked ones that are no work, and inner checkouts."""
        excluded = (f"--exclude={pattern}" for pattern in rules.UNWANTED)
        others = Git(self._root, "ls-files", "-z", "--others", "--exclude-standard", *excluded)
        listing = (*rules.BY_CHANGE_TIME, "ls-files", "-z", "-v", "-s", "--modified")
        tracked = b"\0" + Git(self._root, *listing).output()
        unusual, untracked = rules.UNUSUAL_ROW.findall(tracked), others.output().split(b"\0")[:-1]
        if any(flag not in b"HC" for flag, _, _ in unusual):  # `C` differs from the index
            raise _UnusualError
        folders = {path for _, mode, path in unusual if mode == _SUBMODULE}
        paths = (*untracked, *(path for _, _, path in unusual))
        work = {path for path in paths if not rules.NOT_WORK.search(path)}
        folders |= {path[:-1] for path in work if path.endswith(b"/")}
        differing = {path for path in work if path.rstrip(b"/") not in folders}
        return differing, rules.not_work_in(tracked), folders

    def _inner_tree(self, path: bytes) -> str | None:
        inner = Checkout(self._path(path))
        return _Snapshot(inner, self._store).take() if inner.root == inner.folder else None

    def _write(
        self, files: dict[bytes, os.stat_result | None], unseen: set[bytes], inner: dict[bytes, str]
    ) -> str:
        sizes = {path: about.st_size for path, about in files.items() if about}
        if len(files) > rules.MAX_CHANGED_FILES or sum(sizes.values()) > rules.MAX_CHANGED_BYTES:
            raise OverflowError
        large = {path for path, size in sizes.items() if size > rules.MAX_STORED_BYTES}
        adding = ("--add", "--remove", "--replace")
        links = {b"%s %s\t%s" % (_SUBMODULE, tree.encode(), path) for path, tree in inner.items()}
        self._copy_index()
        self._update(unseen | (files.keys() - sizes.keys()), "--force-remove", "--stdin")
        self._update(sizes.keys() - large, *adding, "--stdin")
        self._update(large, *adding, "--info-only", "--stdin")
        self._update(links, "--index-info")
        tree = Git(self._root, "write-tree", "--missing-ok", env=self._env).output()
        _remove(self._copy)
        return tree.decode().strip()

    def _copy_index(self) -> None:
        os.makedirs(self._env["GIT_OBJECT_DIRECTORY"], exist_ok=True)
        _remove(self._copy, f"{self._copy}.lock")  # as a killed hook leaves them
        with suppress(FileNotFoundError), open(self._index, "rb") as index:
            with open(self._copy, "wb") as copy:
                copy.write(index.read())
            # Git compares the index's time with a file's, to notice an edit in the same second.
            about = os.fstat(index.fileno())
            os.utime(self._copy, ns=(about.st_atime_ns, about.st_mtime_ns))

    def _update(self, lines: set[bytes], *flags: str) -> None:
        if lines:
            listed = b"".join(line + b"\0" for line in sorted(lines))
            words = (*rules.BY_CHANGE_TIME, "update-index", "-z", *flags)
            Git(self._root, *words, env=self._env).output(listed)

    def _recall(self, signature: str) -> str | None:
        """Return the last tree, if neither the index nor a differing file was touched since."""
        with suppress(FileNotFoundError), open(self._last, "rb") as file:
            tree, _, earlier = file.read().decode(errors="replace").partition("\n")
            return tree if earlier == signature else None
        return None

    def _remember(self, signature: str, tree: str) -> None:
        with open(self._last, "wb") as file:
            file.write(f"{tree}\n{signature}".encode())

    def _path(self, path: bytes) -> str:
        return os.path.join(self._root, os.fsdecode(path))


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _times(about: os.stat_result | None) -> tuple[int, ...] | None:
    return about and (about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns)


def _remove(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)
