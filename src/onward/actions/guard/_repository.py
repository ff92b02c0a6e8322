"""What the `guard` commands know of the repository that they are called in."""

from pathlib import Path

from onward.actions.guard._checks import choose_checks
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.trees import Trees


def guarded_folder(folder: Path | None) -> Path:
    """Return the folder that a `guard` command is about. Unlike a task's, it may be read-only."""
    if (place := typed_path(folder or Path.cwd())).is_dir():
        return place
    another = Remedy.retry("Name another", folder=Placeholder("DIR"))
    raise OnwardError(ErrorKind.FOLDER_MISSING, f"There is no folder {place}.", "", another)


def has_trusted_checks(registry: Registry, folder: Path) -> bool:
    """Return whether the guard would run the checks that the folder's settings have now."""
    trees = Trees(folder, registry.home.state)  # no snapshot is taken, so nothing is stored there
    return bool(choose_checks(registry, trees, folder, []).options.checks)
