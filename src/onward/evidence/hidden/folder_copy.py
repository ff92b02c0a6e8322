"""A throwaway copy of a task's folder, so that a hidden check leaves nothing for the agent to find.

Such a check may copy tests in, and its runner writes caches and reports that name them.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onward.system.git import ask, paths, repository_at
from onward.system.home import Home
from onward.system.scratch import scratch_folder

# An ignored file or folder past these limits is linked instead of copied.
MAX_FILES, MAX_BYTES = 20_000, 500_000_000
_LINKED = frozenset({".venv", ".tox", ".nox"})
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_NODE_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".vitest", ".tmp"})


@contextmanager
def copy_of(home: Home, root: Path) -> Iterator[Path]:
    """Yield a copy of `root`, and remove it afterwards. Installed packages are linked."""
    root = root.resolve()
    with scratch_folder(home) as scratch:
        copy = _among_its_neighbours(root, scratch.resolve() / "root")
        _Copier(root, home.state.resolve()).folder(root, copy)
        yield copy


def _among_its_neighbours(root: Path, top: Path) -> Path:
    """Return a place for the copy from which a path such as `../tests` leads where it did."""
    for folder in reversed(root.parents):
        twin = top / folder.relative_to(root.anchor)
        twin.mkdir()
        with suppress(PermissionError):
            for neighbour in folder.iterdir():
                if not root.is_relative_to(neighbour):
                    (twin / neighbour.name).symlink_to(neighbour)
    return top / root.relative_to(root.anchor)


class _Copier:
    def __init__(self, root: Path, state: Path) -> None:
        self._state = state  # it holds the copy, and may be inside `root`
        self._too_large = set(filter(_is_too_large, _ignored(root)))

    def folder(self, source: Path, target: Path) -> None:
        target.mkdir()
        for path in source.iterdir():
            if path.name not in _CACHES and path != self._state:
                with suppress(FileNotFoundError, PermissionError):  # gone, or not ours to read
                    self._entry(path, target / path.name)

    def _entry(self, source: Path, target: Path) -> None:
        if source.is_symlink():
            target.symlink_to(source.readlink())
        elif source.name == ".git":
            _share_repository(source.parent, target)
        elif source.name == "node_modules" and source.is_dir():
            _link_packages(source, target)
        elif source in self._too_large or _is_environment(source):
            target.symlink_to(source)
        elif source.is_dir():
            self.folder(source, target)
        elif source.is_file():
            shutil.copy2(source, target)
        else:  # such as a server's socket
            target.symlink_to(source)


def _ignored(root: Path) -> list[Path]:
    """Return what git ignores, less installed packages. With no repository, return everything."""
    flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    names = paths(root, "ls-files", *flags) if repository_at(root) else root.iterdir()
    found = (root / name for name in names)
    return [path for path in found if path.name != "node_modules" and not _is_environment(path)]


def _is_environment(path: Path) -> bool:
    return path.name in _LINKED or os.access(path / "pyvenv.cfg", os.F_OK)


def _is_too_large(path: Path) -> bool:
    inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    size = 0
    for number, file in enumerate(inside if path.is_dir() else [path]):
        with suppress(OSError):
            size += file.lstat().st_size
        if number >= MAX_FILES or size > MAX_BYTES:
            return True
    return False


def _link_packages(source: Path, target: Path) -> None:
    """Link each installed package. A workspace's links to its own packages lead into the copy."""
    target.mkdir()
    for path in source.iterdir():
        if path.is_symlink():
            (target / path.name).symlink_to(path.readlink())
        elif path.name.startswith("@") and path.is_dir():
            _link_packages(path, target / path.name)
        elif path.name not in _NODE_CACHES:
            (target / path.name).symlink_to(path)


def _share_repository(checkout: Path, target: Path) -> None:
    """Give the copy the checkout's commits and branches, with a HEAD and an index of its own."""
    own = ask(checkout, "rev-parse", "--absolute-git-dir")
    shared = ask(checkout, "rev-parse", "--git-common-dir")
    if not (own and shared):
        return
    target.mkdir()
    (target / "commondir").write_bytes(os.fsencode((checkout / shared).resolve()) + b"\n")
    for pattern in ("HEAD", "index", "sharedindex.*"):
        for file in Path(own).glob(pattern):
            shutil.copy2(file, target)
    if Path(own, "reftable").is_dir():  # HEAD is then kept there
        shutil.copytree(Path(own, "reftable"), target / "reftable")
