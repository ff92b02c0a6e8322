"""What a task takes from its repository: `.onward.toml` and the worktree hooks."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.task._trusted_commands import Commands, require_trusted
from onward.model.errors import OnwardError
from onward.model.task import Task
from onward.model.worktree import Stage
from onward.settings.changes import ABOUT_TESTS, as_lines, stated_about_tests
from onward.settings.files import (
    PROJECT_FILE,
    MisplacedSettingError,
    ProjectSettings,
    find_project_file,
    read_project_settings,
)
from onward.store.registry import Registry
from onward.system.git import require_repository
from onward.worktrees.checkouts import main_checkout
from onward.worktrees.hooks import POST_CREATE, PRE_REMOVE, Hook, read_hook


class Project(NamedTuple):
    file: Path
    settings: ProjectSettings

    @classmethod
    def of(cls, folder: Path) -> "Project":
        file = find_project_file(folder) or folder / PROJECT_FILE
        return cls(file, read_project_settings(file))

    def commands(
        self, *, checks: bool, setup: bool, env: bool = True, tests: bool = True
    ) -> Iterator[Commands]:
        """Yield what the user must trust in the project's settings.

        Variables are included, since one such as PATH decides what every command runs.
        """
        variables = as_lines(self.settings)["env"] if env else ()
        yield Commands(self.file, "checks", self.settings.checks if checks else ())
        yield Commands(self.file, "guard checks", self.settings.guard_checks if checks else ())
        yield Commands(self.file, "set-up commands", (setup and self.settings.setup) or ())
        yield Commands(self.file, "variables", variables)
        if tests:
            yield self.test_settings()
            yield self.runners()

    def runners(self) -> Commands:
        """Return the project's runners. They need trust, as a run of one can verify a claim."""
        return Commands(self.file, "runners", tuple(map(str, self.settings.runners)), are_run=False)

    def test_settings(self) -> Commands:
        """Return the settings about tests. They need trust, as they can excuse any failure."""
        lines = as_lines(self.settings)
        named = (f"{name}: {line}" for name in ABOUT_TESTS for line in lines[name])
        return Commands(self.file, "settings about tests", tuple(named), are_run=False)


def take_settings(registry: Registry, task: Task, *, checks: bool) -> Task:
    """Return the task with the project's variables and, if `checks`, with its checks.

    A task that has checks of its own can do without a file that cannot be read.
    """
    try:
        project = Project.of(Path(task.folder))
    except OnwardError as error:
        if checks or isinstance(error, MisplacedSettingError):
            raise
        return task
    require_trusted(registry, project.commands(checks=checks, setup=False))
    return _take(task, project.settings, checks=checks)


def take_worktree_settings(
    registry: Registry, task: Task, folder: Path, *, checks: bool = False
) -> tuple[Task, Hook | None]:
    """Return the task with the project's worktree settings too, and its post-create hook."""
    repository, project = require_repository(folder, "a worktree"), Project.of(folder)
    hooks = _hooks_in(main_checkout(repository))
    require_trusted(registry, _worktree_commands(project, hooks, checks=checks))
    task = _take(task, project.settings, checks=checks)
    given = {name: getattr(project.settings, name) for name in ("base", "copy", "setup")}
    stated = {name: value for name, value in given.items() if value is not None}
    place = project.file.parent if project.file.exists() else repository.root
    options, settings_dir = replace(task.options, **stated), str(place.relative_to(repository.root))
    return replace(task, options=options, settings_dir=settings_dir), hooks[0]


def settle_offered_checks(registry: Registry, task: Task, own: tuple[str, ...] | None) -> Task:
    """Make a parcel's checks the task's, once they are trusted, unless the user gives their own.

    Checks that the user has trusted in the project's own file count as trusted here.
    """
    if task.offered_checks and own is None:
        folder = Path(task.worktree.folder_in_main if task.worktree else task.folder)
        file = find_project_file(folder) or folder / PROJECT_FILE
        offered = Commands(file, "checks", task.offered_checks, "The parcel")
        if not registry.is_trusted(file, offered.as_stored):
            require_trusted(registry, [offered, *_set_up_to_come(task, folder)])
        task = replace(task, options=replace(task.options, checks=task.offered_checks))
    return replace(task, offered_checks=())


def _set_up_to_come(task: Task, folder: Path) -> list[Commands]:
    """Return what the task's set-up will need trusted, so that --trust covers nothing unseen."""
    if (worktree := task.own_worktree) and worktree.stage is Stage.NEW:
        with suppress(OnwardError):  # the set-up itself reports a file that cannot be read
            hooks = _hooks_in(Path(worktree.main))
            return _worktree_commands(Project.of(folder), hooks, checks=False)
    return []


def _hooks_in(main: Path) -> list[Hook | None]:
    return [read_hook(main, name) for name in (POST_CREATE, PRE_REMOVE)]


def _worktree_commands(
    project: Project, hooks: list[Hook | None], *, checks: bool
) -> list[Commands]:
    return [*project.commands(checks=checks, setup=True), *map(_commands_of, filter(None, hooks))]


def removal_hook(registry: Registry, main: Path) -> Hook | None:
    hook = read_hook(main, PRE_REMOVE)
    require_trusted(registry, [_commands_of(hook)] if hook else [])
    return hook


def _take(task: Task, settings: ProjectSettings, *, checks: bool) -> Task:
    chosen = (checks and settings.checks) or task.options.checks
    options = replace(task.options, checks=chosen, env=task.options.env | settings.env)
    options = replace(options, **stated_about_tests(settings))
    taken = as_lines(settings)
    if task.settings_taken is not None and not checks:
        taken["checks"] = task.settings_taken.get("checks", ())
    return replace(task, options=options, settings_taken=taken)


def _commands_of(hook: Hook) -> Commands:
    return Commands(hook.file, "commands", (hook.script,))
