"""`run`: give a task to an agent."""

import os
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices, apply_choices, vet_prompt
from onward.actions.task._folders import follow_move, require_same_folder, usable_folder
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._start_run import require_answer, start_run
from onward.actions.task._task_lock import taking_over
from onward.model.options import Permissions
from onward.model.report import Report
from onward.model.run import Run, State
from onward.model.task import MAX_NAME, Task, default_handoff_dir, name_for, require_valid_name
from onward.model.text import one_line
from onward.settings.files import find_project_file, read_user_settings
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import unique_stamp
from onward.system.home import Home


def run_task(home: Home, prompt: str, name: str | None, choices: Choices) -> Report:
    """Start a run and return at once. A name that this folder has used resumes that task."""
    vet_prompt(prompt)
    folder = usable_folder(choices.folder or Path.cwd())
    with Registry(home) as registry, registry.admission(), ExitStack() as stack:
        if name is None:
            name = free_name(registry, name_for(prompt))
        require_valid_name(name)
        if task := registry.find_task(name):
            require_same_folder(task, folder)
            owner = owner_or_default(home, choices.owner)
            require_available(registry, task, registry.run(task.run), owner)
            lock, task, run = stack.enter_context(taking_over(registry, name))
            require_answer(task, run, prompt, choices)
            follow_move(task, replace(choices, folder=None))
            choices = choices.with_role_for(task, run)
            if not task.sessions:  # it never began: this is another try, not a second request
                registry.withdraw_messages(task)
        else:
            task = new_task(registry, name, folder, choices)
            lock = stack.enter_context(locks.locked(registry.task_lock(task)))
        task.description = task.description or one_line(prompt)
        apply_choices(task, choices)
        return start_run(registry, task, lock, prompt, choices)


def blank_task(registry: Registry, name: str, folder: Path) -> Task:
    """With the user's settings, and nothing of the repository's."""
    return Task(
        name=name,
        id=os.urandom(6).hex(),
        folder=str(folder),
        handoff_dir=default_handoff_dir(str(folder), name),
        description="",
        began_in=str(folder),
        options=read_user_settings(registry.home.settings),
    )


def idle_run(name: str) -> Run:
    """For a task that no agent has been run on here."""
    now = time.time()
    return Run(unique_stamp(), name, "", now, now, state=State.IDLE)


def new_task(registry: Registry, name: str, folder: Path, choices: Choices) -> Task:
    task = blank_task(registry, name, folder)
    options = task.options
    reading = (choices.permissions or options.permissions) is Permissions.READ
    if reading:
        task.options = replace(options, checks=())  # it could not mend one that fails
    wants_checks = choices.checks is None and not reading
    if choices.worktree:
        from onward.actions.task._project_settings import take_worktree_settings

        take_worktree_settings(registry, task, folder, checks=wants_checks)
    elif not reading and find_project_file(folder):
        from onward.actions.task._project_settings import take_settings

        take_settings(registry, task, checks=wants_checks)
    return task


def free_name(registry: Registry, stem: str) -> str:
    names = (stem if number == 1 else f"{stem[: MAX_NAME - 5]}-{number}" for number in count(1))
    return next(name for name in names if registry.find_task(name) is None)
