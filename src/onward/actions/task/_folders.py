"""A task's folder: whether it can be used, and following it when it has moved."""

import os
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import current_branch, find_repository, moved_error, repository_at
from onward.system.letter_case import as_on_disk
from onward.system.links import has_dead_link
from onward.tasks.transitions.lifecycle import configure
from onward.worktrees.encryption import catch_up_with_unlock
from onward.worktrees.moved import with_moved_repository


class FolderMissingError(OnwardError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            ErrorKind.FOLDER_MISSING,
            f"The folder {folder} does not exist.",
            "Create it first.",
            Remedy.retry("Name another", folder=Placeholder("DIR")),
        )
        self.folder = folder


def usable_folder(path: Path) -> Path:
    folder = typed_path(path)
    if not os.path.lexists(folder):
        raise FolderMissingError(folder)
    if not (folder.is_dir() and os.access(folder, os.R_OK | os.W_OK | os.X_OK)):
        message = f"{folder} is not a folder that you can write to."
        raise OnwardError(
            ErrorKind.FOLDER_UNUSABLE,
            message,
            "",
            Remedy.retry("Name another", folder=Placeholder("DIR")),
        )
    return folder


def require_same_folder(task: Task, folder: Path) -> None:
    if as_on_disk(folder) != as_on_disk(Path(task.folder)) and not _is_its_project(task, folder):
        raise OnwardError(
            ErrorKind.TASK_CONFLICT,
            f"The task {task.name} belongs to another folder, {task.folder}.",
            "Choose another name for the work here.",
            Remedy.onward("Continue it there", "continue", task.handle),
        )


def follow_move(task: Task, choices: Choices) -> Task:
    """Return the task in the folder that the caller names, if its own is no longer where it was."""
    new = usable_folder(choices.folder) if choices.folder else None
    task = with_moved_repository(task, new)
    old = Path(task.folder)
    worktree = task.own_worktree
    if worktree and has_dead_link(Path(worktree.path)) and not Path(worktree.main).exists():
        raise moved_error(Path(worktree.path))
    if new and _is_its_project(task, new):
        new = None
    if new is None and not old.is_dir() and not (worktree and choices.worktree):
        moved_there = Remedy.onward(
            "If it was moved, continue it there",
            "continue",
            task.handle,
            folder=Placeholder("NEW_PLACE"),
        )
        again = Remedy.onward("Check its branch out again", "continue", task.handle, worktree=True)
        raise OnwardError(
            ErrorKind.FOLDER_MISSING,
            f"The task's folder {old} is gone.",
            "",
            moved_there,
            *([again] if worktree else []),
        )
    if new and old.exists():
        require_same_folder(replace(task, folder=str(typed_path(old))), new)
    if new and worktree:
        moved = replace(worktree, path=str(_moved_worktree(new, worktree.branch)))
        task = replace(task, worktree=moved)
    return task.moved_to(str(new)) if new else task


def keep_up_with_repository(registry: Registry, task: Task) -> Task:
    """Return the task once it has followed its repository through a move or git-crypt's unlock.

    The caller has the task's lock.
    """
    if (moved := with_moved_repository(task)) != task:
        task = configure(registry, moved)
    if task.own_worktree and (repository := repository_at(Path(task.own_worktree.path))):
        catch_up_with_unlock(repository)
    return task


def _is_its_project(task: Task, folder: Path) -> bool:
    """Return whether `folder` is the checkout from which the task's worktree was made."""
    worktree = task.own_worktree
    return worktree is not None and str(folder) in (worktree.main, worktree.folder_in_main)


def _moved_worktree(folder: Path, branch: str) -> Path:
    """Return the root of the task's worktree at its new place.

    Any other checkout is refused: it is somebody else's, and `land` would remove it.
    """
    repository = find_repository(folder)
    linked = repository and repository.git_dir != repository.common_dir
    if not (repository and linked and current_branch(folder) == branch):
        message = f"{folder} is not in a worktree of the task's branch {branch}."
        raise OnwardError(
            ErrorKind.TASK_CONFLICT,
            message,
            "",
            Remedy.outside(
                "Repair a worktree that has moved", "git", "worktree", "repair", folder=folder
            ),
        )
    return repository.root
