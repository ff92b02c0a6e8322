"""`handoff check`: compare a handoff with the repository. It writes nothing to Onward's state."""

import os
from contextlib import suppress
from pathlib import Path

from onward.handoff import files, markdown
from onward.handoff.checking import check_handoff
from onward.model.board import TaskHandoff
from onward.model.errors import ErrorKind, OnwardError
from onward.model.handoff import HandoffCheck
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import HANDOFF_FILE, OWN_FOLDER
from onward.model.text import today
from onward.system.files import typed_path
from onward.system.git import find_repository, project_root
from onward.system.home import Home


def check(home: Home, file: Path | None, folder: Path | None) -> HandoffCheck:
    """Compare a handoff, by default the folder's newest, with its repository.

    If a file is named and no folder, the repository is the one that the file is in.
    """
    here = existing_folder(folder or Path.cwd())
    if file is None:
        file = _newest(home, here)
    else:
        file = typed_path(file)
        if not os.path.exists(file):  # noqa: PTH110
            newest = Remedy.onward("Check the folder's newest", "handoff check")
            write = Remedy.onward("Write one", "handoff write")
            raise OnwardError(ErrorKind.NO_HANDOFF, f"There is no file {file}.", "", newest, write)
    return check_handoff(file, here if folder else _folder_of(file) or here, today())


def task_handoff(home: Home, name: str) -> TaskHandoff:
    from onward.store.registry import Registry

    with Registry(home) as registry:
        task = registry.task(name)
    file = Path(task.handoff_dir, HANDOFF_FILE)
    if file.is_symlink() or not file.is_file():  # an agent must not choose what is shown
        message = f"The task {task.name} has no handoff yet."
        raise OnwardError(ErrorKind.NO_HANDOFF, message, "One is written after each step.")
    return TaskHandoff(markdown.read_text(file), check(home, file, Path(task.folder)))


def _newest(home: Home, folder: Path) -> Path:
    root = project_root(folder)
    if file := files.newest_handoff(folder, root, _of_tasks(home, root)):
        return file
    message = f"There is no handoff in {folder}."
    raise OnwardError(
        ErrorKind.NO_HANDOFF, message, "", Remedy.onward("Write one", "handoff write")
    )


def _of_tasks(home: Home, root: Path) -> list[Path]:
    """Return the handoff files of the tasks under `root`.

    Only the registry knows of those in subfolders, or in directories that the user chose.
    """
    from onward.store.registry import Registry

    with suppress(OnwardError, OSError):
        if Registry.file(home).exists():
            with Registry(home, patient=False) as registry:
                tasks = [
                    task for task in registry.tasks() if Path(task.folder).is_relative_to(root)
                ]
            return [Path(task.handoff_dir, HANDOFF_FILE) for task in tasks]
    return []


def _folder_of(file: Path) -> Path | None:
    if file.parent.parent.name == OWN_FOLDER:
        return file.parents[2]
    if repository := find_repository(file.parent):
        return repository.root
    return file.parents[1] if file.parent.name == "docs" else None


def existing_folder(path: Path) -> Path:
    folder = typed_path(path)
    if not folder.is_dir():
        raise OnwardError(
            ErrorKind.FOLDER_MISSING,
            f"There is no folder {folder}.",
            "",
            Remedy.retry("Name another", folder=Placeholder("DIR")),
        )
    return folder
