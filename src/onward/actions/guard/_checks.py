"""Choosing the checks for a turn: only a version of `.onward.toml` that the user has trusted."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.task._project_settings import Project
from onward.actions.task._trusted_commands import is_trusted_by_a_person
from onward.model.errors import OnwardError
from onward.model.options import Options
from onward.settings.changes import stated_about_tests
from onward.settings.files import (
    PROJECT_FILE,
    find_project_file,
    parse_project_settings,
    read_project_settings,
    read_user_settings,
)
from onward.store.registry import Registry
from onward.system.git import GitError, git
from onward.system.trees import Trees
from onward.worktrees.checkouts import main_checkout

_UNTRUSTED = (
    f"The guard did not run the checks in {PROJECT_FILE}, because you have not trusted them. "
    "To review and trust them, run `onward guard on` in your own shell."
)


class Checks(NamedTuple):
    folder: Path  # where they run: that of the settings file
    options: Options
    doubt: str = ""  # why the file as it is now was not used
    is_current: bool = True  # False if they are from an earlier version of the file
    are_partial: bool = False  # True for `guard_checks` that leave out some of `checks`


def settings_folder(trees: Trees, folder: Path, changed: Iterable[str]) -> Path:
    """Return where to look for settings: the session's folder, as a rule.

    If that has none, and the changed files have one file between them, it is that file's folder.
    """
    if find_project_file(folder):
        return folder
    above = {place for path in changed for place in Path(path).parents}
    found = [trees.root / place for place in above if (trees.root / place / PROJECT_FILE).exists()]
    return found[0] if len(found) == 1 else folder


def choose_checks(registry: Registry, trees: Trees, folder: Path, earlier: list[str]) -> Checks:
    """Return the checks to run, which may be none.

    The versions in the `earlier` trees come first, so the agent cannot choose how it is judged.
    """
    doubt, now = "", None
    try:
        file = find_project_file(folder)
        now = Project(file, read_project_settings(file)) if file else None
    except OnwardError as error:
        doubt = error.problem.message
    if now and _commands(now) and not _is_trusted(registry, trees, now):
        doubt = _UNTRUSTED
    versions = (*(each for tree in earlier for each in _in_tree(trees, tree, folder)), now)
    usable = (p for p in versions if p and _commands(p) and _is_trusted(registry, trees, p))
    if not (project := next(usable, None)):
        return Checks(folder, Options(), doubt)
    options = _options(read_user_settings(registry.home.settings), project)
    place = project.file.parent if project.file.is_relative_to(trees.root) else folder
    are_partial = not set(project.settings.checks) <= set(options.checks)
    if project == now:
        return Checks(place, options, are_partial=are_partial)
    changed = f"{PROJECT_FILE} was changed, so the guard used the version that you trusted."
    return Checks(place, options, changed, is_current=False, are_partial=are_partial)


def _commands(project: Project) -> tuple[str, ...]:
    return project.settings.guard_checks or project.settings.checks


def _options(users: Options, project: Project) -> Options:
    """Return the user's options with the project's. The user's own checks are for runs alone."""
    settings = project.settings
    options = replace(users, checks=_commands(project), hidden_checks=())
    return replace(options, env=users.env | settings.env, **stated_about_tests(settings))


def _is_trusted(registry: Registry, trees: Trees, project: Project) -> bool:
    """Return whether a person has trusted what the guard would use, here or in the main checkout.

    An agent's trust does not count, because the guard runs outside the agent's sandbox.
    """
    unused = "checks" if project.settings.guard_checks else ""
    wanted = [c for c in project.commands(checks=True, setup=False) if c.lines and c.what != unused]
    files = [project.file]
    if trees.repository and project.file.is_relative_to(trees.root):
        files.append(main_checkout(trees.repository) / project.file.relative_to(trees.root))
    return all(
        any(is_trusted_by_a_person(registry, each._replace(file=file)) for file in files)
        for each in wanted
    )


def _in_tree(trees: Trees, tree: str, folder: Path) -> Iterator[Project]:
    """Yield the settings that were nearest to the folder in a snapshot, if they can be read."""
    for place in (each for each in (folder, *folder.parents) if each.is_relative_to(trees.root)):
        file = place / PROJECT_FILE
        name = f"{tree}:{file.relative_to(trees.root)}"
        try:
            content = git(trees.root, "cat-file", "blob", name, env=trees.env())
            yield Project(file, parse_project_settings(file, content))
        except GitError:
            continue
        except OnwardError:
            pass
        return
