"""A file as the carrier. It has no claim and no acknowledgement: people see to those."""

import os
from contextlib import suppress
from pathlib import Path

from onward.model.entries import HandedOver
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import Task
from onward.parcels.archive import read_envelope
from onward.system.files import copy_atomically, typed_path

_ANOTHER_PLACE = Remedy.retry("Write it elsewhere", file=Placeholder("PATH"))


def destination(given: Path, task: Task, name: str) -> Path:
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
        envelope = read_envelope(path)
        if envelope.task == task.name and not _may_be_a_namesakes(envelope.id, task):
            return path
    raise OnwardError(ErrorKind.PATH_TAKEN, f"{path} exists already.", "", _ANOTHER_PLACE)


def _may_be_a_namesakes(parcel: str, task: Task) -> bool:
    sent = (e.sent.report.parcel for e in task.history.own if isinstance(e, HandedOver) and e.sent)
    return task.has_namesake and parcel not in (*sent, *task.history.parcels)


def vet(path: Path) -> None:
    """Raise if no file can be made in the folder of `path`."""
    if not os.access(path.parent, os.W_OK | os.X_OK):
        message = f"The folder {path.parent} cannot be written to."
        raise OnwardError(ErrorKind.FOLDER_UNUSABLE, message, "", _ANOTHER_PLACE)


def store(parcel: Path, path: Path) -> None:
    copy_atomically(parcel, path, 0o600)
