"""A file as the carrier. It has no claim and no acknowledgement: people see to those."""

from contextlib import suppress
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.parcels.archive import read_envelope
from onward.system.files import copy_atomically, typed_path

_ANOTHER_PLACE = Remedy.retry("Write it elsewhere", file=Placeholder("PATH"))


def destination(given: Path, task: str, name: str) -> Path:
    """Return the path at which to write the parcel.

    The only content that may be replaced there is an earlier parcel of the same task.
    """
    path = typed_path(given)
    path = path / name if path.is_dir() else path
    if not path.parent.is_dir():
        message = f"There is no folder {path.parent}."
        raise OnwardError(ErrorKind.FOLDER_MISSING, message, "", _ANOTHER_PLACE)
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return path
    with suppress(OnwardError):
        if read_envelope(path).task == task:
            return path
    raise OnwardError(ErrorKind.PATH_TAKEN, f"{path} exists already.", "", _ANOTHER_PLACE)


def store(parcel: Path, path: Path) -> None:
    copy_atomically(parcel, path, 0o600)
