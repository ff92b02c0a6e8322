"""Putting the projects of a repository together as the settings of one `.onward.toml`."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onward.settings.files import ProjectSettings
from onward.settings.toolchains.committed import CommittedFiles
from onward.settings.toolchains.knowledge import knowledge
from onward.settings.toolchains.projects import Project, find_projects, is_inside
from onward.system.git import paths


class Proposal(NamedTuple):
    folder: str  # that the settings are for, from the repository's root
    settings: ProjectSettings
    tools: tuple[str, ...] = ()
    optional: frozenset[str] = frozenset()  # the checks that are not tests, such as linters


def propose(root: Path, commit: str, start: str, main: Path, *, is_fixed: bool) -> Proposal:
    """Return settings for the nearest project at or above the folder `start`, else for the root.

    With `is_fixed`, they are for `start` itself. Files to copy are looked for in `main`, the main
    checkout.
    """
    files = CommittedFiles(root, commit)
    projects = find_projects(files, "")
    around = (p.path for p in projects if p.test and not (p.workspace or p.family.runs_targets))
    top = max((p for p in around if p == start or is_inside(start, p)), key=len, default="")
    top = start if is_fixed else top
    projects = _needed(find_projects(files, top) if top else projects, top)
    commands = _Commands(projects, top)
    checks = dict(commands.checks())
    settings = ProjectSettings(
        checks=tuple(checks),
        copy=tuple(_files_to_copy(main / top)),
        setup=tuple(commands.setup()),
        env=commands.env,
    )
    tools = tuple(dict.fromkeys(project.tool.name for project in projects))
    return Proposal(top, settings, tools, frozenset(c for c in checks if checks[c]))


def _needed(projects: list[Project], top: str) -> list[Project]:
    """Leave out the projects that have nothing to check, or that another's command tests."""
    with_tests = [each for each in projects if each.test and not _is_covered(each, projects)]
    workspaces = [each.workspace for each in with_tests]
    others = [each for each in projects if not (each.family.runs_targets or each.workspace)]
    linted = (each for each in others if any(each.folder.commands(each.family.linters)))
    needed = {*with_tests, *workspaces, *linted, *(each for each in others if each.path == top)}
    return [each for each in projects if each in needed]


def _is_covered(project: Project, projects: list[Project]) -> bool:
    if not project.family.runs_targets:
        workspace = project.workspace
        return bool(workspace and workspace.test and not project.family.members_test_themselves)
    around = [e for e in projects if e.test and e is not project and _holds(e.path, project.path)]
    beside = [each for each in around if each.path == project.path]
    if beside:
        return project.folder.shows(project.tool.last_resort)
    return bool(around)  # a Makefile in a subfolder is a piece of the project around it


def _setup_of(project: Project) -> list[str]:
    commands = list(project.folder.commands(project.tool.setup))
    return commands and [*commands, *project.folder.commands(project.family.tidying)]


def _holds(folder: str, path: str) -> bool:
    return folder == path or is_inside(path, folder)


class _Commands:
    """Words the projects' commands so that they run from the folder `top`."""

    def __init__(self, projects: list[Project], top: str) -> None:
        self._projects, self._top = projects, top
        self.env: dict[str, str] = {}
        # A variable that two projects want, such as PATH, is set in front of their checks instead.
        self._inline: dict[str, dict[str, str]] = {}
        owners = [each for each in projects if not each.workspace]
        for project in owners:
            for name, text in project.tool.env.items():
                is_alone = sum(name in each.tool.env for each in owners) == 1
                if project.path == top or (is_alone and not re.search("[$:]", project.path)):
                    here = posixpath.join("$PWD", self._relative(project)).rstrip("/")
                    self.env[name] = text.replace("$PWD", here)
                else:
                    self._inline.setdefault(project.path, {})[name] = text

    def setup(self) -> Iterator[str]:
        """Yield each project's set-up. A `setup` target runs only where no other tool has any."""
        own = {each: _setup_of(each) for each in self._projects if not each.workspace}
        for project, commands in own.items():
            others = (own[p] for p in own if p is not project and _holds(project.path, p.path))
            if not (project.family.runs_targets and any(others)):
                yield from (self._placed(project, command) for command in commands)

    def checks(self) -> Iterator[tuple[str, bool]]:
        """Yield each check, and whether it is optional."""
        for project in self._projects:
            folder, family = project.folder, project.family
            is_replaced = self._is_replaced_by_a_target(project)
            builds = () if is_replaced else folder.commands(family.builds)
            yield from ((self._check(project, command), True) for command in builds)
            if project.test and not is_replaced:
                yield self._check(project, project.test), False
        for project in self._projects:
            if not (project.workspace or self._is_linted_by_a_target(project)):
                linters = project.folder.commands(project.family.linters)
                yield from ((self._check(project, command), True) for command in linters)

    def _is_replaced_by_a_target(self, project: Project) -> bool:
        """Return whether a `test` target beside the project can only mean that project's tests."""
        beside = [each for each in self._projects if each.path == project.path and each.test]
        targets = [each for each in beside if each.family.runs_targets]
        is_named_test = any(re.search(r"tests?$", each.test) for each in targets)
        return is_named_test and len(beside) == 2 and project not in targets

    def _is_linted_by_a_target(self, project: Project) -> bool:
        return not project.family.runs_targets and any(
            each.family.runs_targets and any(each.folder.commands(each.family.linters))
            for each in self._projects
            if each.path == project.path
        )

    def _check(self, project: Project, command: str) -> str:
        variables = self._inline.get(project.path, {})
        words = (*(f'{name}="{text}"' for name, text in variables.items()), command)
        return self._placed(project, " ".join(words))

    def _placed(self, project: Project, command: str) -> str:
        folder = self._relative(project)
        folder = f"./{folder}" if folder.startswith("-") else folder
        return f"cd {shlex.quote(folder)} && {command}" if folder else command

    def _relative(self, project: Project) -> str:
        return project.path[len(self._top) :].lstrip("/")


def _files_to_copy(folder: Path) -> Iterator[str]:
    """Yield files such as `.env` that git does not have, in the folders that it does have."""
    known = knowledge()
    for path in (
        paths(folder, "ls-files", "-z", "--others", "--directory") if folder.is_dir() else ()
    ):
        name = posixpath.basename(path)
        if re.search(known.copied, name) and not re.search(known.never_copied, name):
            if path.isprintable() and (folder / path).is_file():
                yield f"./{path}" if path.startswith("~") else path
