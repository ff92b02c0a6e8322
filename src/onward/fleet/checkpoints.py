"""Packing a task for the fleet, and opening such a parcel. Home and workers both use this.

Packing neither stops the task nor marks it as sent. `TaskRef` carries the parcel.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from onward.actions.transfer._original import add_original
from onward.actions.transfer._pack import Packer
from onward.model.parcel import FORMAT, Envelope, Manifest
from onward.model.task import Task
from onward.parcels import archive
from onward.parcels.code_out import OutgoingCode
from onward.parcels.keys import PublicKey
from onward.parcels.source_secrets import require_allowed
from onward.redaction.redactor import Redactor
from onward.store.registry import Registry
from onward.system.files import digest
from onward.system.gauges import unwatched
from onward.system.git import require_repository
from onward.worktrees.committing import private_files


class Contents(NamedTuple):
    """What is in a parcel: its manifest, and a file for each member."""

    manifest: Manifest
    members: dict[str, Path]


def gather(
    registry: Registry,
    task: Task,
    remote: str,
    sender: str,
    scratch: Path,
    allowed_secrets: Collection[str] = (),
) -> tuple[Contents, Redactor]:
    """Return a task's redacted contents, and the redactor for any text that is added to them.

    A secret in the source is refused, as `send` refuses it.
    """
    repository = require_repository(Path(task.folder), "sending")
    code = OutgoingCode(repository, private_files(task, repository.root), scratch)
    add_original(registry.home, task, code)
    packer = Packer(registry, task, code, scratch, unwatched)
    list(code.choose_commits(remote))
    packer.gather(renew_handoff=False)
    require_allowed(packer.scan(), allowed_secrets, repository.root)
    manifest = packer.manifest(os.urandom(8).hex(), sender)
    return Contents(manifest, packer.members), packer.redactor


def seal(contents: Contents, recipients: Sequence[PublicKey], scratch: Path) -> Path:
    """Write the contents as a parcel that only the recipients can open, and return its file."""
    manifest, payload, parcel = contents.manifest, scratch / "payload.tar", scratch / "parcel.zip"
    archive.write_payload(manifest, contents.members, payload, unwatched)
    payload = archive.encrypt(payload, recipients)
    envelope = Envelope(
        format=FORMAT,
        id=manifest.id,
        task=manifest.task,
        sender=manifest.sender,
        to=None,
        recipients=tuple(key.fingerprint for key in recipients),
        encrypted=True,
        sha256=digest(payload),
        bytes=payload.stat().st_size,
    )
    archive.write_parcel(envelope, payload, parcel)
    return parcel


def unseal(parcel: Path, identities: Iterable[Any], scratch: Path) -> Contents:
    """Decrypt a parcel, and unpack its members into `scratch`."""
    envelope = archive.read_envelope(parcel)
    return Contents(*archive.unpack(parcel, envelope, identities, scratch, unwatched))
