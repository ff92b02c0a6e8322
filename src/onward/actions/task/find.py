"""Turning what a person typed into tasks, once, so that each later step reaches the same ones."""

from collections.abc import Sequence
from pathlib import Path

from onward.model.task import Task
from onward.store.names import current_folder, worktree_owner
from onward.store.registry import Registry
from onward.system.home import Home


def find_tasks(home: Home, names: Sequence[str], folder: Path | None = None) -> list[Task]:
    """Return the tasks that these names or ids mean in `folder`, each task once."""
    with Registry(home) as registry:
        tasks = [registry.task(name, folder) for name in names]
    return list({task.id: task for task in tasks}.values())


def task_id(home: Home, name: str, folder: Path | None = None) -> str:
    return find_tasks(home, [name], folder)[0].id


def task_of_this_worktree(home: Home) -> Task | None:
    """Return the task whose worktree the current folder is in."""
    with Registry(home) as registry:
        here = current_folder()
        return worktree_owner(registry.tasks(), here) if here else None
