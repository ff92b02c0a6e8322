"""Lending the spare checkout what git ignores in a task's folder, without exposing that to writes.

Small files are copied. Installed packages are linked one by one into folders of the spare's own,
so that an install there replaces a link and not the user's package.
"""

import os
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from onward.system.files import signature
from onward.system.git import paths
from onward.system.trees import Trees
from onward.worktrees.ignored import ignored_in, outermost
from onward.worktrees.spare.mirror import EMPTY_FOLDER, Source, Sources, copy_of, link_to
from onward.worktrees.spare.tracked import CACHE_TAG, moved
from onward.worktrees.submodules import repositories_inside

MAX_COPIED_BYTES = 500_000_000  # in all. After that, files that are not small are linked
MAX_COPIED_FILES = 5000  # a folder with more is linked
_SMALL_BYTES = 200_000
_NOT_LENT = frozenset(
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .coverage .tox .nox .onward "
    ".eslintcache .cache .vite .vite-temp .vitest .turbo .git".split()
)
_VENV_FOLDERS = re.compile(r"bin|lib(64)?(/[^/]+(/site-packages(/__editable__[^/]*)?)?)?")

Found = Iterator[tuple[str, Source]]


class Lender:
    """Lists the ignored files of a folder, for a copy of it at `spare`."""

    def __init__(self, trees: Trees, spare: Path, without: Collection[str]) -> None:
        self._trees, self._root, self._spare = trees, trees.root, spare
        self._without = {path.rstrip("/") for path in without}
        self._opened = {str(folder) for path in self._without for folder in Path(path).parents}
        self._room = MAX_COPIED_BYTES
        self._root_name = re.compile(re.escape(os.fsencode(self._root)) + rb"(?![\w.-])")

    def sources(self) -> Sources:
        entries = (entry.rstrip("/") for entry in outermost(self._ignored()))
        wanted = (path for path in entries if _NOT_LENT.isdisjoint(path.split("/")))
        return {name: source for path in wanted for name, source in self._entry(path)}

    def _ignored(self) -> list[str]:
        root = self._root
        if not self._trees.repository:
            flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
            installed = ("--exclude=.venv", "--exclude=node_modules")
            return paths(root, "ls-files", *flags, *installed, env=self._trees.env())
        return [
            os.path.normpath(inner.relative_to(root) / name) + "/" * name.endswith("/")
            for inner in (root, *repositories_inside(root))
            for name in ignored_in(inner)
        ]

    def _entry(self, path: str) -> Found:
        place = self._root / path
        if path in self._without or self._spare.is_relative_to(place):
            return
        if os.access(place / "pyvenv.cfg", os.R_OK):
            yield from self._venv(path, path)
        elif place.name == "node_modules" and place.is_dir():
            yield from self._packages(path)
        elif place.is_symlink():
            yield path, self._same_link(path)
        elif place.is_dir():
            yield from self._folder(path)
        elif place.is_file() and os.access(place, os.R_OK):
            yield path, self._copy_or_link(place)

    def _copy_or_link(self, file: Path) -> Source:
        size = file.stat().st_size
        if size > max(_SMALL_BYTES, self._room):
            return link_to(file)
        self._room -= size
        return copy_of(file)

    def _folder(self, path: str) -> Found:
        place = self._root / path
        if not os.access(place, os.R_OK | os.X_OK):
            return
        if (place / CACHE_TAG).exists() or (place / ".git").is_file():  # a cache, or a worktree
            return
        inside = (found for child in self._children(path) for found in self._entry(child))
        found = list(islice(inside, None if path in self._opened else MAX_COPIED_FILES + 1))
        if len(found) > MAX_COPIED_FILES and path not in self._opened:
            yield path, link_to(place)
        elif found or any(place.iterdir()):
            yield from found
        else:
            yield path, EMPTY_FOLDER

    def _packages(self, path: str) -> Found:
        """Yield a `node_modules`. Its links stay relative, so they lead to the spare's packages."""
        for child in self._children(path):
            place = self._root / child
            if place.is_symlink():
                yield child, self._same_link(child)
            elif place.is_file():
                yield child, self._relocated(place)
            elif place.name == ".bin" or place.name.startswith("@") or child in self._opened:
                yield from self._packages(child)
            else:
                yield child, link_to(place)

    def _venv(self, path: str, venv: str) -> Found:
        """Yield a virtual environment whose scripts and editable installs lead to the spare."""
        for child in self._children(path):
            place = self._root / child
            is_own = _VENV_FOLDERS.fullmatch(child[len(venv) + 1 :]) or child in self._opened
            if place.is_symlink():
                yield child, self._same_link(child)
            elif place.is_file():
                yield child, self._relocated(place)
            elif is_own or (place / "direct_url.json").exists():
                yield from self._venv(child, venv)
            else:
                yield child, link_to(place)

    def _children(self, path: str) -> list[str]:
        try:
            names = sorted(each.name for each in (self._root / path).iterdir())
        except OSError:
            return []
        children = (f"{path}/{name}" for name in names if name not in _NOT_LENT)
        return [child for child in children if child not in self._without]

    def _same_link(self, path: str) -> Source:
        return link_to(moved(str((self._root / path).readlink()), self._root, path))

    def _relocated(self, original: Path) -> Source:
        """Return a copy of a script or a list of paths that names the spare instead."""
        if original.stat().st_size > _SMALL_BYTES:
            return link_to(original)
        return Source(signature(original), partial(self._write_relocated, original))

    def _write_relocated(self, original: Path, file: Path) -> None:
        data, spare = original.read_bytes(), os.fsencode(self._spare)
        if b"\0" not in data and original.name not in ("pyvenv.cfg", "direct_url.json"):
            data = self._root_name.sub(lambda _: spare, data)
            data = _with_portable_start(data, spare)
        file.write_bytes(data)
        file.chmod(original.stat().st_mode & 0o777)


def _with_portable_start(script: bytes, spare: bytes) -> bytes:
    """Have a shell start Python where a `#!` line could not: for a long path or one with spaces."""
    first, _, rest = script.partition(b"\n")
    if not first.startswith(b"#!" + spare) or (len(first) < 127 and b" " not in spare):
        return script
    quoted = re.sub(rb'([\\"$`])', rb"\\\1", first[2:])
    return b"#!/bin/sh\n'''exec' \"" + quoted + b'" "$0" "$@"\n' + b"' '''\n" + rest
