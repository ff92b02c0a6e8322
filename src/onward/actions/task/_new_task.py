"""Drafts of new tasks, and their names."""

import os
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices
from onward.model.options import Permissions
from onward.model.task import MAX_NAME, Task, default_handoff_dir
from onward.settings.files import find_project_file, read_user_settings
from onward.store.registry import Registry


def blank_task(registry: Registry, name: str, folder: Path) -> Task:
    """Return the draft of a new task, with the user's settings and none of the repository's."""
    return Task(
        name=name,
        id=os.urandom(6).hex(),
        folder=str(folder),
        handoff_dir=default_handoff_dir(str(folder), name),
        description="",
        began_in=str(folder),
        name_was_used=bool(registry.tasks_named(name)),
        options=read_user_settings(registry.home.settings),
    )


def new_task(registry: Registry, name: str, folder: Path, choices: Choices) -> Task:
    """Return the draft of a new task, with the settings of the user and of the repository."""
    task = blank_task(registry, name, folder)
    options = task.options
    reading = (choices.permissions or options.permissions) is Permissions.READ
    if reading:
        task = replace(
            task, options=replace(options, checks=(), hidden_checks=())
        )  # a read-only agent could not mend a failing check
    wants_checks = choices.checks is None and not reading
    if choices.worktree or choices.remote:
        from onward.actions.task._project_settings import take_worktree_settings

        task, _ = take_worktree_settings(registry, task, folder, checks=wants_checks)
    elif not reading and find_project_file(folder):
        from onward.actions.task._project_settings import take_settings

        task = take_settings(registry, task, checks=wants_checks)
    return task


def free_name(registry: Registry, stem: str, folder: Path | None = None) -> str:
    """Return `stem`, or a numbered variant of it, that no task has ever had.

    With a `folder`, it is enough that no open task of that project has it.
    """

    def is_taken(name: str) -> bool:
        if folder is None:
            return bool(registry.tasks_named(name))
        return registry.is_name_taken(name, folder)

    names = (stem if number == 1 else f"{stem[: MAX_NAME - 5]}-{number}" for number in count(1))
    return next(name for name in names if not is_taken(name))
