"""Finding the projects in a repository: each is a folder and the tool that manages it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from onward.settings.toolchains.committed import CommittedFiles
from onward.settings.toolchains.knowledge import Family, Tool, knowledge
from onward.settings.toolchains.queries import Folder

MAX_DEPTH = 4


@dataclass(eq=False)
class Project:
    folder: Folder
    family: Family
    tool: Tool
    workspace: "Project | None"  # the one that it is a member of

    @property
    def test(self) -> str:
        return self.folder.test

    @property
    def path(self) -> str:
        return self.folder.path


def find_projects(files: CommittedFiles, top: str) -> list[Project]:
    """Return the projects in the folder `top` and below it, the outer ones first."""
    found: list[Project] = []
    for path, names in sorted(_folders(files, top).items()):
        for family in knowledge().families:
            folder = Folder(files, path, names)
            if tool := _tool_of(folder, family, is_top=path == top):
                workspace = _workspace_of(folder, family, found)
                tool = workspace.tool if workspace else tool
                found.append(Project(folder, family, tool, workspace))
    for project in reversed(found):
        _find_test(project, found)
    return found


def is_inside(path: str, folder: str) -> bool:
    return path != folder and (not folder or path.startswith(f"{folder}/"))


def _folders(files: CommittedFiles, top: str) -> dict[str, list[str]]:
    """Return each folder that may be a project, with the names of all files below it."""
    folders, skipped = defaultdict(list), set(knowledge().skipped_folders.split())
    for name in (name for name in files.names if is_inside(name, top)):
        path, rest = top, name[len(top) :].lstrip("/")
        for _depth in range(MAX_DEPTH + 1):
            folders[path].append(rest)
            step, _, rest = rest.partition("/")
            if not rest or step in skipped or step.startswith(".") or not step.isprintable():
                break
            path = posixpath.join(path, step)
    return folders


def _tool_of(folder: Folder, family: Family, *, is_top: bool) -> Tool | None:
    if not all(map(folder.find, family.needs)):
        return None
    tools = [tool for tool in family.tools if is_top or not tool.top_only]
    declared = next((tool for tool in tools if folder.shows(tool.declared)), None)
    return declared or next((tool for tool in tools if folder.shows(tool.signs)), None)


def _workspace_of(folder: Folder, family: Family, found: list[Project]) -> Project | None:
    if folder.shows(family.standalone):
        return None
    around = (each for each in found if each.family is family and is_inside(folder.path, each.path))
    return next((each for each in around if each.folder.shows(family.workspace)), None)


def _find_test(project: Project, found: list[Project]) -> None:
    """Set the project's test command. Those of the projects inside it must be known by now."""
    folder, family = project.folder, project.family
    if family.members_test_themselves:
        folder.leave_out(list(_tested_inside(project, found)))
    folder.words = family.words | project.tool.words
    folder.test = next(folder.commands(family.tests), "")


def _tested_inside(project: Project, found: list[Project]) -> Iterator[str]:
    for other in found:
        if other.family is project.family and other.test and is_inside(other.path, project.path):
            yield other.path[len(project.path) :].lstrip("/")
