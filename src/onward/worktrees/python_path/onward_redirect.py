"""Makes Python import a task's worktree wherever it would import another checkout of the project.

It runs in the project's own Python, which may be 3.7, and cannot import Onward.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from os.path import dirname, exists, isdir, join, realpath

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_INSTALLED = {"site-packages", "dist-packages", "node_modules", ".git"}
# Tools such as setuptools-scm write these when they install a project, and git ignores them.
_VERSION_MODULES = ("_version", "__version__", "version")


class Checkouts:
    """Maps paths in the repository's other checkouts to the same paths in the worktree."""

    def __init__(self, worktree: str, copy_of: str | None) -> None:
        """`copy_of` is the folder that the worktree copies, which need not be a repository."""
        self._worktree, self._repository = worktree, _repository_of(worktree)
        self._copy_of = copy_of
        self._roots: dict[str, str | None] = {}
        self._ignored: dict[str, bool] = {}
        self._python = {realpath(sys.prefix), realpath(sys.base_prefix)}
        self._redirected: set[str] = set()

    def other_root(self, path: str) -> str | None:
        """Return the root of the other checkout that a real path is in, if it is project code."""
        if path not in self._roots:
            self._roots[path] = self._find_root(path)
        return self._roots[path]

    def _find_root(self, path: str) -> str | None:
        parent, name = os.path.split(path)
        if path in (self._worktree, parent) or name in _INSTALLED:
            return None
        if path == self._copy_of or (self._repository and _repository_of(path) == self._repository):
            return path
        return None if path in self._python else self.other_root(parent)

    def twin(self, path: str) -> str | None:
        """Return the worktree's path for a real path in another checkout, or else None."""
        root = self.other_root(path)
        if root is None:
            return None
        self._redirected.add(root)
        return self._worktree + path[len(root) :]

    def originals(self, path: str) -> list[str]:
        """Return what a path in the worktree is in the checkouts that Python was led away from."""
        roots = sorted(self._redirected) if path.startswith(self._worktree + "/") else []
        return [root + path[len(self._worktree) :] for root in roots]

    def is_ignored(self, path: str) -> bool:
        """Return whether git ignores a real path in another checkout."""
        import subprocess

        parent = dirname(path)
        if not exists(self.twin(parent) or "/") and self.is_ignored(parent):
            return True
        if path not in self._ignored:
            env = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
            command = ["git", "-C", parent, "check-ignore", "-q", path]
            try:
                code = subprocess.call(command, env=env, stderr=subprocess.DEVNULL)
            except OSError:
                code = 1
            self._ignored[path] = code == 0
        return self._ignored[path]


def _repository_of(folder: str) -> str | None:
    """Return the git folder that all checkouts share, if `folder` is the root of one."""
    git = join(folder, ".git")
    try:
        if not isdir(git):
            git = join(folder, _first_line(git).partition("gitdir: ")[2])
        # Onward's spare checkout has a repository of its own, which names the project's.
        for shared in (join(git, "commondir"), join(git, "onward-original")):
            if exists(shared):
                return realpath(join(git, _first_line(shared)))
        return realpath(git)
    except (OSError, ValueError):
        return None


def _first_line(file: str) -> str:
    with open(file, "rb") as opened:
        return os.fsdecode(opened.readline().rstrip(b"\r\n"))


class Redirect:
    """Corrects the module search path, and the answer of each of Python's module finders."""

    def __init__(self, checkouts: Checkouts) -> None:
        self._checkouts = checkouts
        self._real: dict[str, str] = {}

    def install(self) -> None:
        sys.path[:] = self._with_twins(sys.path)
        finders: list[Any] = list(sys.meta_path)
        for finder in finders:
            can_wrap = hasattr(finder, "find_spec") and hasattr(finder, "__dict__")
            if can_wrap and finder not in (BuiltinImporter, FrozenImporter):
                # It must be a bound method: pytest keeps PathFinder's in a class of its own.
                wrapper = self._find_on_path if finder is PathFinder else self._find_installed
                finder.find_spec = _Wrapped(wrapper, finder.find_spec).find_spec

    def _find_on_path(self, find: Any, name: str, path: Any, target: Any) -> ModuleSpec | None:
        spec = find(name, self._with_twins(sys.path if path is None else path), target)
        return self._corrected(spec) if spec else self._version_module(name, path or ())

    def _find_installed(self, find: Any, name: str, path: Any, target: Any) -> ModuleSpec | None:
        return self._corrected(find(name, path, target), is_installed=True)

    def _with_twins(self, folders: Iterable[str]) -> list[str]:
        """Put the worktree's folder before each one of another checkout.

        That one stays, as it may have the package's metadata.
        """
        result: list[str] = []
        for folder in folders:
            is_absolute = isinstance(folder, str) and folder.startswith("/")
            twin = self._checkouts.twin(self._real_folder(folder)) if is_absolute else None
            result += [twin, folder] if twin and twin not in result else [folder]
        return result

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real:
            self._real[folder] = realpath(folder)
        return self._real[folder]

    def _corrected(self, spec: ModuleSpec | None, is_installed: bool = False) -> ModuleSpec | None:
        """Return the worktree's module in place of another checkout's, or None if it has none.

        `is_installed` says that the finder of an editable install has found it.
        """
        if not (spec and spec.has_location and spec.origin):
            return spec
        folder, name = os.path.split(spec.origin)
        file = join(self._real_folder(folder), name)
        file = realpath(file) if os.path.islink(file) else file
        twin = self._checkouts.twin(file) if self._checkouts.other_root(dirname(file)) else None
        if twin is None:
            return spec
        found = _module_like(spec.name, twin)
        # Ignored files are not the project's code, but for those that were compiled from it.
        is_compiled = not file.endswith(".py") and (isdir(dirname(twin)) or is_installed)
        return found or (spec if not is_compiled and self._checkouts.is_ignored(file) else None)

    def _version_module(self, name: str, folders: Iterable[str]) -> ModuleSpec | None:
        """Return the generated version module of another checkout, which the worktree lacks."""
        last, checkouts = name.rpartition(".")[2], self._checkouts
        for folder in folders if last in _VERSION_MODULES else ():
            for file in checkouts.originals(join(self._real_folder(folder), last + ".py")):
                if exists(file) and checkouts.is_ignored(file):
                    return _module_at(name, file)
        return None


class _Wrapped:
    def __init__(self, wrapper: Any, original: Any) -> None:
        self._wrapper, self._original = wrapper, original

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> Any:
        return self._wrapper(self._original, fullname, path, target)


def _module_like(name: str, file: str) -> ModuleSpec | None:
    """Return the module at that file. It may have become a package since, or the reverse."""
    stem = dirname(file) if file.endswith("/__init__.py") else os.path.splitext(file)[0]
    found = [each for each in (file, join(stem, "__init__.py"), stem + ".py") if exists(each)]
    return _module_at(name, found[0]) if found else None


def _module_at(name: str, file: str) -> ModuleSpec | None:
    from importlib.util import spec_from_file_location

    return spec_from_file_location(name, file)


def start() -> None:
    worktree = os.environ.get("ONWARD_WORKTREE")
    if worktree:
        checkouts = Checkouts(realpath(worktree), os.environ.get("ONWARD_COPY_OF"))
        # A Python that is started in another checkout is meant to run that one's code.
        if not checkouts.other_root(_here()):
            Redirect(checkouts).install()


def _here() -> str:
    try:
        return os.getcwd()
    except OSError:  # the folder was deleted
        return "/"
