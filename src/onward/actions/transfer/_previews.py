"""Making sure that what is sent is what its sender saw in a preview."""

import hashlib

import msgspec

from onward.actions.transfer._pack import Packer
from onward.actions.transfer._recipients import Recipients
from onward.model.errors import ErrorKind, OnwardError
from onward.model.task import HANDOFF_FILE, Task


def fingerprint(task: Task, packer: Packer, recipients: Recipients) -> str:
    """Return a digest of a gathered task's files, runs and sessions, and of its receiver's keys.

    The handoff and the transcripts' text are left out, as stopping a run changes them. So is the
    key behind a passphrase, which is new each time.
    """
    documents = {name: data for name, data in packer.documents.items() if name != HANDOFF_FILE}
    keys = [] if recipients.locked_key else sorted(key.fingerprint for key in recipients.theirs)
    runs, sessions = [run.id for run in task.history.runs], [each.id for each in task.sessions]
    parts = (packer.code.snapshot, sorted(documents.items()), runs, sessions, keys)
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def require_as_previewed(task: Task, found: str, previewed: str | None) -> None:
    if previewed and previewed != found:
        message = f"The task {task.name} has changed since the preview, so nothing was sent."
        raise OnwardError(ErrorKind.CHANGED_SINCE, message, "Preview it again.")
