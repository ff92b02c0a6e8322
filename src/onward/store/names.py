"""Which task a name means, when several tasks have it. Such tasks are called namesakes.

A project is a git repository with all its worktrees, or else a plain folder. A name means the task
of the project that the caller is in, and an open task before a closed one. Each function takes
namesakes oldest first.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import one_line
from onward.system.links import linked_git_dir

_MOST_CHOICES = 20


def choose(namesakes: Sequence[Task], folder: Path | None) -> Task:
    """Return the task that their name means in `folder`, or refuse and list the choices."""
    if len(namesakes) == 1:
        return namesakes[0]
    near = (in_project(namesakes, folder) if folder else None) or namesakes
    open_ones = [task for task in near if task.is_open]
    if len(open_ones) == 1:
        return open_ones[0]
    if folder and (owner := worktree_owner(open_ones, folder)):
        return owner
    if not open_ones and len(set(map(project_at, set(map(_place_of, near))))) == 1:
        return near[-1]
    raise _ambiguous(near)


def meant_everywhere(namesakes: Sequence[Task]) -> Task | None:
    """Return the task that `choose` gives in every folder, if that is certain without git."""
    open_ones = [task for task in namesakes if task.is_open]
    if len(open_ones) > 1 or len({task.project_folder for task in namesakes}) > 1:
        return None
    return (open_ones or namesakes)[-1]


def in_project(tasks: Sequence[Task], folder: Path) -> list[Task]:
    """Return the tasks of the project that `folder` is in."""
    places = set(map(_place_of, tasks))
    projects = {place: project_at(place) for place in ({folder, *places} if places else ())}
    return [
        task
        for task in tasks
        if projects[_place_of(task)] == projects[folder]
        or has_moved_to(projects[folder], task, tasks)
    ]


def has_moved_to(git_dir: Path, task: Task, others: Sequence[Task]) -> bool:
    """Return whether the task's main checkout is gone, and this repository lists its worktree."""
    worktree = task.own_worktree
    if not worktree or Path(worktree.main).exists():
        return False
    paths = {Path(worktree.path)}
    if Path(worktree.path).is_relative_to(worktree.main):  # it has moved along
        paths.add(git_dir.parent / Path(worktree.path).relative_to(worktree.main))
    paths -= {Path(each.worktree_path) for each in others if each.worktree_path and each != task}
    return not paths.isdisjoint(_listed_worktrees(git_dir))


def _listed_worktrees(git_dir: Path) -> set[Path]:
    found = set()
    for record in git_dir.glob("worktrees/*/gitdir"):
        with suppress(OSError):
            link = record.parent / os.fsdecode(record.read_bytes()).rstrip("\r\n")
            found.add(Path(os.path.normpath(link)).parent)
    return found


def worktree_owner(tasks: Sequence[Task], folder: Path) -> Task | None:
    """Return the task whose worktree `folder` is in. Of nested worktrees, the innermost counts."""
    owners = {
        Path(task.worktree_path).resolve(): task
        for task in sorted(tasks, key=lambda task: task.is_open)
        if task.worktree_path
    }
    real = folder.resolve()
    return next((owners[each] for each in (real, *real.parents) if each in owners), None)


def current_folder() -> Path | None:
    """Return the current folder, or None if it was deleted, as a worktree is when it lands."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


def _place_of(task: Task) -> Path:
    """Return a folder of the task's project. After a move, only its worktree may lead there."""
    worktree = task.own_worktree
    link = linked_git_dir(Path(worktree.path)) if worktree else None
    if worktree and link and link.exists() and not link.is_relative_to(worktree.main):
        return Path(worktree.path)
    return Path(task.project_folder)


def project_at(folder: Path) -> Path:
    """Return a path that is the same for every folder of one project."""
    from onward.system.git import ask

    present = next(filter(Path.is_dir, (folder, *folder.parents)), folder)
    git_dir = ask(present, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return Path(git_dir or folder).resolve()


def _ambiguous(namesakes: Sequence[Task]) -> OnwardError:
    shown = sorted(namesakes, key=lambda task: task.is_open)[-_MOST_CHOICES:]
    lines = [
        f"  {task.id}  {task.state}  {task.project_folder}  {one_line(task.description, 50)}"
        for task in shown
    ]
    return OnwardError(
        ErrorKind.AMBIGUOUS_TASK,
        "\n".join([f"{len(namesakes)} tasks are named {shown[0].name}:", *lines]),
        "Give the id of the one that you mean, in place of its name.",
        Remedy.onward("List the tasks", "status", all=True),
    )
