"""A file as the carrier. It has no claim and no acknowledgement: people see to those."""

from contextlib import suppress
from pathlib import Path

from onward.model.errors import OnwardError
from onward.parcels.archive import read_envelope
from onward.system.files import copy_atomically, typed_path


def destination(given: Path, task: str, name: str) -> Path:
    """Only an earlier parcel of the same task is ever replaced."""
    path = typed_path(given)
    path = path / name if path.is_dir() else path
    if not path.parent.is_dir():
        message = f"There is no folder {path.parent}."
        raise OnwardError("folder_missing", message, "Name another place with --file.")
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return path
    with suppress(OnwardError):
        if read_envelope(path).task == task:
            return path
    raise OnwardError("path_taken", f"{path} exists already.", "Name another place with --file.")


def store(parcel: Path, path: Path) -> None:
    copy_atomically(parcel, path, 0o600)
