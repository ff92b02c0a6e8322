"""Python packages that the agent has edited, or has installed without declaring them."""

import base64
import csv
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from onward.evidence.ignored_inputs.inputs import Input, InputKind, IsAgents
from onward.evidence.ignored_inputs.listing import files_in
from onward.evidence.ignored_inputs.manifests import Declared, normalised, text_of
from onward.evidence.ignored_inputs.writes import fingerprint
from onward.model.text import some
from onward.system.files import digest

_PART_OF_A_VENV = ("pip", "setuptools", "wheel", "uv")
# Installers write these, and list them in no RECORD.
_UNLISTED = re.compile(r"\.(egg-info|dist-info|egg)/|\.egg-link$|/easy-install\.pth$")
_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)(.*)", re.MULTILINE)
_FROM_VIRTUALENV = re.compile(r"/_virtualenv\.(py|pth)$|/bin/python[\d.]*$")


def python_inputs(prefix: Path, is_agents: IsAgents, declared: Declared) -> Iterator[Input]:
    """Yield what the agent has changed in one Python's packages, and in the checks' programs."""
    for site in {each.resolve() for each in prefix.glob("lib*/py*/site-packages")}:
        files = dict(files_in(str(site), frozenset({"__pycache__"})))
        programs = files_in(str(prefix.resolve() / "bin"), frozenset())
        files |= {path: about for path, about in programs if declared.is_run(Path(path).name)}
        if fresh := {path: s.st_ctime for path, s in files.items() if is_agents(s.st_ctime)}:
            yield from _Site(prefix, site, fresh, is_agents).inputs(declared)


class _Site:
    def __init__(
        self, prefix: Path, site: Path, fresh: Mapping[str, float], is_agents: IsAgents
    ) -> None:
        self._prefix, self._site, self._fresh = prefix, site, fresh
        self._records = {folder: _record(folder) for folder in site.glob("*.dist-info")}
        mark = prefix / "pyvenv.cfg"
        self._is_new = mark.exists() and is_agents(mark.stat().st_ctime)

    def inputs(self, declared: Declared) -> Iterator[Input]:
        listed = {path for record in self._records.values() for path in record}
        intact = {path for folder in self._records for path in self._intact(folder)}
        for folder, record in self._records.items():
            name = folder.name.partition("-")[0]
            if edited := sorted(p for p in record if p in self._fresh and p not in intact):
                yield self._input(f"the agent's edit of the installed package {name}", edited)
            elif self._was_installed(folder) and not self._is_wanted(name, declared):
                yield self._undeclared(name, folder)
        for path in sorted(self._fresh.keys() - listed):
            if not (_UNLISTED.search(path) or (self._is_new and _FROM_VIRTUALENV.search(path))):
                yield self._input("a file that the agent put among the packages", [path], own=True)

    def _was_installed(self, folder: Path) -> bool:
        return all(str(file) in self._fresh for file in folder.iterdir() if file.is_file())

    def _intact(self, folder: Path) -> Iterator[str]:
        """Yield the package's changed files that are as their installer wrote them."""
        recorded_at, was_installed = (
            self._fresh.get(f"{folder}/RECORD"),
            self._was_installed(folder),
        )
        for path, hashed in self._records[folder].items():
            if path not in self._fresh:
                continue
            if (
                _UNLISTED.search(path)
                or (was_installed and self._fresh[path] <= (recorded_at or 0))
                or ((was_installed or not recorded_at) and _has_hash(Path(path), hashed))
            ):
                yield path

    def _is_wanted(self, name: str, declared: Declared) -> bool:
        if name in _PART_OF_A_VENV or declared.has(name):
            return True
        requirements = (f"{each}{rest}" for _, each, rest in self._requirements)
        everything = "\n".join((declared.text, *requirements))
        return any(
            normalised(required) == normalised(name) and _applies(folder, condition, everything)
            for folder, required, condition in self._requirements
        )

    @cached_property
    def _requirements(self) -> list[tuple[Path, str, str]]:
        """Each installed package, with a package that it needs and the rest of that line."""
        return [
            (folder, name, rest)
            for folder in self._records
            for name, rest in _REQUIREMENT.findall(text_of(folder / "METADATA"))
        ]

    def _undeclared(self, name: str, folder: Path) -> Input:
        others = (p for each, record in self._records.items() if each != folder for p in record)
        shared = {self._top_of(path) for path in others}  # such as a namespace package
        inside = [path for path in self._records[folder] if path.startswith(f"{self._site}/")]
        own = (
            Path(p) if self._top_of(p) in shared else self._site / self._top_of(p) for p in inside
        )
        paths = tuple(dict.fromkeys((folder, *own)))
        description = f"the package {name}, which the agent installed and no file declares"
        return Input(InputKind.PYTHON_PACKAGE, description, paths, folder.name, None, self._prefix)

    def _top_of(self, path: str) -> str:
        return path.removeprefix(f"{self._site}/").partition("/")[0]

    def _input(self, what: str, files: list[str], *, own: bool = False) -> Input:
        """Return the input for these files: just they if `own`, or else their whole package."""
        acts_first = any(path.endswith(".pth") or not self._top_of(path) for path in files)
        hidden = files if own or acts_first else [f"{self._site}/{self._top_of(p)}" for p in files]
        return Input(
            InputKind.PYTHON_START if acts_first else InputKind.PYTHON_PACKAGE,
            f"{what} ({some(files, 3)})",
            tuple(dict.fromkeys(map(Path, hidden))),
            " ".join(fingerprint(Path(path)) for path in files),
            installed_in=self._prefix,
        )


def _applies(package: Path, condition: str, texts: str) -> bool:
    """Return whether a requirement is the package's own, or of an extra that something asks for."""
    extra = re.search(r"""extra *== *["']([\w.-]+)""", condition)
    name = re.sub(r"[-_.]+", "[-_.]", re.sub(r"[^\w.]", "", package.name.partition("-")[0]))
    return not extra or bool(
        re.search(rf"(?i)\b{name}\b.{{0,60}}\[[^\]\n]*{re.escape(extra[1])}", texts)
    )


def _record(folder: Path) -> dict[str, str]:
    """Return the hash of each of a package's files, by its absolute path."""
    with suppress(csv.Error):
        rows = csv.reader(text_of(folder / "RECORD").splitlines())
        return {os.path.normpath(f"{folder.parent}/{r[0]}"): r[1] for r in rows if len(r) > 1}
    return {}


def _has_hash(file: Path, hashed: str) -> bool:
    if not hashed.startswith("sha256="):
        return file.suffix == ".pyc" or bool(hashed)
    with suppress(OSError):
        found = digest(file) if file.is_file() else ""
        encoded = base64.urlsafe_b64encode(bytes.fromhex(found)).decode().rstrip("=")
        return hashed.removeprefix("sha256=").rstrip("=") in (encoded, found)
    return False
