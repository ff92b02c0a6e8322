"""Finding what Onward keeps that may exist nowhere else."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onward.actions.housekeeping._projects import project_folders
from onward.model.entries import Retried
from onward.model.history import TaskState, only
from onward.model.housekeeping import Stored
from onward.model.task import Task
from onward.sessions.copies import Copy
from onward.system.disk_usage import bytes_in, entries_in
from onward.system.git import ask, find_repository
from onward.system.home import Home

_REFS = ("refs/onward/kept", "refs/onward/attempts")


class OnlyCopy(NamedTuple):
    stored: Stored
    task: Task | None  # whose it is, if that is known


def only_copies(home: Home, tasks: list[Task]) -> list[OnlyCopy]:
    backups = entries_in(home.state / "backups")
    return [
        *_refs(tasks),
        *(OnlyCopy(stored, task) for task in tasks for stored in _files_of(home, task)),
        *(OnlyCopy(Stored("backup", str(path), None, bytes_in(path)), None) for path in backups),
    ]


def _files_of(home: Home, task: Task) -> Iterator[Stored]:
    folder = home.task_dir(task.id)
    for saved in entries_in(folder / "saved"):
        yield Stored("saved", str(saved), task.handle, bytes_in(saved))
    for copy in {each.id: Copy(home, task, each) for each in task.sessions}.values():
        if copy.is_last():
            yield Stored("session", str(copy.folder), task.handle, bytes_in(copy.folder))
    # With no worktree, only these say what the folder was like before the work.
    if task.state is TaskState.CLOSED and not task.worktree and (folder / "trees").exists():
        yield Stored("snapshots", str(folder / "trees"), task.handle, bytes_in(folder / "trees"))


def _refs(tasks: list[Task]) -> Iterator[OnlyCopy]:
    for root, its_tasks in _by_repository(tasks).items():
        # If two tasks name one ref, it belongs to the one whose repository has not moved.
        its_tasks.sort(key=lambda task: Path(task.project_folder).exists())
        owners = {ref: task for task in its_tasks for ref in _refs_of(task)}
        for ref in (ask(root, "for-each-ref", "--format=%(refname)", *_REFS) or "").split():
            task = owners.get(ref)
            yield OnlyCopy(Stored("ref", ref, task.handle if task else None, None, str(root)), task)


def _refs_of(task: Task) -> Iterator[str]:
    yield from (each.kept_ref for each in only(task.history.own, Retried) if each.kept_ref)
    if task.worktree and task.worktree.kept_ref:
        yield task.worktree.kept_ref


def _by_repository(tasks: list[Task]) -> dict[Path, list[Task]]:
    """Group the tasks by a checkout of their repository. All its checkouts share their refs."""
    folders = project_folders(tasks)
    found = {folder: find_repository(folder) for folder in set(folders.values())}
    roots: dict[Path, Path] = {}
    groups: dict[Path, list[Task]] = {}
    for task in tasks:
        if repository := found[folders[task.id]]:
            root = roots.setdefault(repository.common_dir, repository.root)
            groups.setdefault(root, []).append(task)
    return groups
