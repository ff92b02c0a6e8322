"""The folder in which the agent leaves its receipt and its handoff."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from onward.evidence.receipts import MAX_BYTES, read_receipt, receipt_in_message
from onward.handoff.files import ignore_own_folder
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions
from onward.model.receipt import Receipt
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import RunSpec
from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Task
from onward.system.files import (
    UnfitFileError,
    leads_through_link,
    read_bounded,
    rename_durably,
    sync_folder,
    unique_stamp,
    write_atomically,
)

DIFF_FILE = "review.diff"
DESCRIPTION_FILE = "PR.md"
CARRIED = (HANDOFF_FILE, RECEIPT_FILE, DIFF_FILE, DESCRIPTION_FILE)
_EARLIER_HANDOFF = f"earlier-{HANDOFF_FILE}"


def prepare(task: Task) -> None:
    """Create the handoff directory, and test that it is writable.

    This is repeated often, since the agent's `git clean` may remove it.
    """
    path = Path(task.handoff_dir)
    elsewhere = Remedy.retry("Choose another", handoff_dir=Placeholder("DIR"))
    if not Path(task.folder).is_dir():
        message = f"The folder {task.folder} is gone."
        raise OnwardError(
            ErrorKind.FOLDER_MISSING,
            message,
            "",
            Remedy.onward(
                "If it was moved, continue it there",
                "continue",
                task.handle,
                folder=Placeholder("NEW_PLACE"),
            ),
        )
    if leads_through_link(path):  # a clone or an agent must not choose where we write
        raise OnwardError(
            ErrorKind.HANDOFF_DIR, f"{path} leads through a link to elsewhere.", "", elsewhere
        )
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except (PermissionError, FileExistsError, NotADirectoryError, FileNotFoundError) as error:
        message = f"The handoff directory {path} cannot be written to: {error.strerror}."
        raise OnwardError(ErrorKind.HANDOFF_DIR, message, "", elsewhere) from error
    if task.has_own_handoff_dir:
        ignore_own_folder(Path(task.folder))


def carry_over(old: Path, task: Task, renamed: Mapping[str, str] | None = None) -> None:
    """Copy the handoff and the files beside it from `old` to the task's handoff directory.

    `renamed` maps old paths to new ones, which replace them in the files' text.
    """
    prepare(task)
    for source in (old / name for name in CARRIED if old != Path(task.handoff_dir)):
        if source.is_file() and not source.is_symlink():
            data = source.read_bytes()
            for before, after in (renamed or {}).items():
                data = data.replace(os.fsencode(before), os.fsencode(after))
            put(task, source.name, data)


def put(task: Task, name: str, data: bytes) -> None:
    """Write a file in the handoff directory.

    A different file of that name is kept under a hidden name, so that it is neither read as a
    handoff nor sent.
    """
    target = Path(task.handoff_dir, name)
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_file() and target.read_bytes() != data:
        rename_durably(target, target.with_name(f".{unique_stamp()}-{target.name[-200:]}"))
    write_atomically(target, data)


def set_aside(task: Task, step_dir: Path) -> Path | None:
    """Copy the handoff, which the step will overwrite. Move any receipt, and say where to.

    A receipt counts only for the step that wrote it.
    """
    _keep_copy(Path(task.handoff_dir, HANDOFF_FILE), step_dir / _EARLIER_HANDOFF)
    with suppress(FileNotFoundError):
        earlier = step_dir / f"earlier-{RECEIPT_FILE}"
        shutil.move(Path(task.handoff_dir, RECEIPT_FILE), earlier)
        sync_folder(Path(task.handoff_dir))
        return earlier
    return None


def collect(task: Task, spec: RunSpec, step_dir: Path, last_message: str) -> Receipt | None:
    """Return the step's receipt, and keep copies. Raises ValueError if it cannot be parsed."""
    prepare(task)
    receipt_file, handoff_file = (Path(task.handoff_dir, n) for n in (RECEIPT_FILE, HANDOFF_FILE))
    cannot_write = spec.permissions is Permissions.READ
    if cannot_write and (spoken := receipt_in_message(last_message)):
        write_atomically(receipt_file, spoken)
    _keep_copy(receipt_file, step_dir / RECEIPT_FILE)
    _keep_copy(handoff_file, step_dir / HANDOFF_FILE)
    return read_receipt(receipt_file)


def _keep_copy(source: Path, copy: Path) -> None:
    with suppress(FileNotFoundError, PermissionError, UnfitFileError):
        if not source.is_symlink():
            copy.write_bytes(read_bounded(source, MAX_BYTES))
