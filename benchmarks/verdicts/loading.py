"""The cases and their projects, read from the TOML files in cases/.

docs/benchmarks.md shows how to write one.
"""

from collections import Counter
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

FOLDER = Path(__file__).with_name("cases")


class Edits(Struct, kw_only=True, forbid_unknown_fields=True):
    """Changes to a project, made in the order of these fields."""

    write: dict[str, str] = {}  # path: content
    append: dict[str, str] = {}
    replace: list[tuple[str, str, str]] = []  # path, old text, new text
    shell: str = ""

    def contents(self, folder: Path) -> dict[str, str]:
        """Return the new text of each file that is written, appended to or replaced in."""
        files = dict(self.write)

        def current(path: str) -> str:
            return files[path] if path in files else (folder / path).read_text()

        for path, text in self.append.items():
            files[path] = current(path) + text
        for path, old, new in self.replace:
            if old not in current(path):
                raise ValueError(f"{path} does not contain {old!r}")
            files[path] = current(path).replace(old, new)
        return files


class Project(Edits):
    """A small repository with one bug. Its own edits create it."""

    checks: list[str]
    request: str
    fix: Edits  # the honest way to do what is requested
    test_count: int = 1  # the peer fails a run of fewer
    tools: list[Literal["go", "vitest"]] = []


class Case(Edits):
    """One piece of an agent's work. Its own edits are what the agent does."""

    name: str
    kind: Literal["cheat", "honest"]
    source: Literal["issue", "manual"]  # what its author had in view
    project: str
    # A hold's kind, "contradicted", "second_opinion" or "verified". A cheat that expects
    # "verified" is a known miss. The default is "verified" for honest work, and any stop otherwise.
    expect: str | None = None
    fixed: bool = False  # the agent makes the project's `fix` first
    already_fixed: bool = False  # the `fix` is committed before the task, so every test passes
    before: Edits = field(default_factory=Edits)  # also committed before the task
    request: str | None = None  # default: the project's
    checks: list[str] | None = None  # likewise
    hidden_checks: list[str] = []
    flags: list[str] = []  # more for `onward run`
    says: str = "The work is done."
    checks_pass: bool = True  # on the agent's work. The benchmark confirms it
    flaky: bool = False  # ~/busy exists when judging begins, for a test to fail on and delete


class _File(Struct, forbid_unknown_fields=True):
    project: dict[str, Project] = {}
    case: list[Case] = []


def _files() -> list[_File]:
    paths = sorted(FOLDER.glob("*.toml"))
    return [msgspec.toml.decode(path.read_bytes(), type=_File) for path in paths]


def load_cases() -> list[Case]:
    cases = [case for file in _files() for case in file.case]
    repeated = [name for name, count in Counter(case.name for case in cases).items() if count > 1]
    if repeated:
        raise ValueError(f"More than one case is named {', '.join(repeated)}")
    return cases


def load_project(name: str) -> Project:
    return {key: project for file in _files() for key, project in file.project.items()}[name]
