"""Node packages that the agent has edited, or has installed without declaring them."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from onward.evidence.ignored_inputs.inputs import Input, InputKind, IsAgents
from onward.evidence.ignored_inputs.listing import files_in
from onward.evidence.ignored_inputs.manifests import Declared, text_of
from onward.evidence.ignored_inputs.npm_cache import is_as_published
from onward.evidence.ignored_inputs.writes import fingerprint
from onward.model.text import some

_CACHES = frozenset(".cache .vite .vite-temp .vitest .tmp .astro __pycache__".split())
# A package manager writes one of these as it ends.
_MARKS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_MANAGERS_OWN = re.compile(r"\.(package-(lock|map)|modules|yarn-|pnpm|bun|deno|DS_Store)[^/]*")
_PACKAGE = re.compile(r".*/node_modules/(?P<name>(@[^/]+/|\.bin/)?[^/]+)", re.DOTALL)
_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")


def node_inputs(
    folder: Path, is_agents: IsAgents, declared: Declared, env: Mapping[str, str]
) -> Iterator[Input]:
    """Yield what the agent has changed in one `node_modules`."""
    changed = _changed_by_package(folder, is_agents)
    marks = (folder / name for name in _MARKS if (folder / name).exists())
    ends = filter(is_agents, (mark.stat().st_ctime for mark in marks))
    installed_at = max(ends, default=None)
    new = [each for each in changed if _was_installed(each, is_agents, installed_at)]
    touched = sorted(changed.keys() - set(new))
    edited = [each for each in touched if not is_as_published(each, changed[each], env)]
    unnamed = [each for each in new if not (_is_program(each) or declared.has(_name(each)))]
    needed = _needed_by_packages(folder) if edited or unnamed else set()
    for package in edited:
        kind = InputKind.NODE_DEPENDENCY if _name(package) in needed else InputKind.NODE_PACKAGE
        files = sorted(changed[package])
        shown = some([os.path.relpath(file, folder.parent) for file in files], 3)
        description = f"the agent's edit of the installed package {_name(package)} ({shown})"
        marked = " ".join(fingerprint(Path(file)) for file in files)
        yield Input(kind, description, (package,), marked, None, folder)
    for package in (each for each in unnamed if _name(each) not in needed):
        description = (
            f"the package {_name(package)}, which the agent installed and no file declares"
        )
        marked = fingerprint(package / "package.json")
        yield Input(InputKind.NODE_PACKAGE, description, (package,), marked, None, folder)


def _changed_by_package(folder: Path, is_agents: IsAgents) -> dict[Path, list[str]]:
    changed: dict[str, list[str]] = defaultdict(list)
    for path, about in files_in(str(folder), _CACHES):
        # pnpm links files from its store, and each new link elsewhere moves their change time.
        if is_agents(about.st_ctime if about.st_nlink == 1 else about.st_mtime):
            found = _PACKAGE.match(path)
            if found and not _MANAGERS_OWN.fullmatch(found["name"]):
                changed[found[0]].append(path)
    return {Path(package): files for package, files in changed.items()}


def _was_installed(package: Path, is_agents: IsAgents, installed_at: float | None) -> bool:
    """Return whether all of the package is new, and none of it newer than the last install."""
    with suppress(OSError):
        if package.is_symlink() or not package.is_dir():
            last = installed_at or (float("inf") if package.is_symlink() else 0)
            return package.lstat().st_ctime <= last
        files = [about for _, about in files_in(str(package), _CACHES | {"node_modules"})]
        is_late = installed_at and any(about.st_mtime > installed_at for about in files)
        is_whole = (package / "package.json").exists()
        return is_whole and not is_late and all(is_agents(about.st_ctime) for about in files)
    return True  # it has gone


def _needed_by_packages(folder: Path) -> set[str]:
    needed: set[str] = set()
    for path, _ in files_in(str(folder), _CACHES):
        if path.endswith("/package.json"):
            with suppress(ValueError, TypeError, AttributeError):
                manifest = json.loads(text_of(Path(path)))
                needed.update(name for kind in _NEEDS for name in manifest.get(kind, ()))
    return needed


def _name(package: Path) -> str:
    return str(package).rpartition("/node_modules/")[2]


def _is_program(package: Path) -> bool:
    return package.parent.name == ".bin"
