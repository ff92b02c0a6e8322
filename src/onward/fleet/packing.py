"""Packing a task for the fleet. Home and workers both use this.

Packing neither stops the task nor marks it as sent.
"""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from onward.actions.transfer._original import add_original
from onward.actions.transfer._pack import Packer
from onward.model.parcel import Manifest
from onward.model.task import Task
from onward.parcels.code_out import OutgoingCode
from onward.parcels.source_secrets import require_allowed
from onward.redaction.redactor import Redactor
from onward.store.registry import Registry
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
    remote: str | None,
    sender: str,
    scratch: Path,
    shared: Collection[str] = (),
) -> tuple[Contents, Redactor]:
    """Return a task's redacted contents, and the redactor for any text that is added to them.

    It leaves out the commits that `remote` has, and those up to `shared`. A secret in the source is
    refused, as `send` refuses it.
    """
    repository = require_repository(Path(task.folder), "sending")
    code = OutgoingCode(repository, private_files(task, repository.root), scratch)
    add_original(registry.home, task, code)
    packer = Packer(registry, task, code, scratch, unwatched)
    list(code.choose_commits(remote, shared))
    packer.gather(renew_handoff=False)
    require_allowed(packer.scan(), (), repository.root)
    manifest = packer.manifest(os.urandom(8).hex(), sender)
    return Contents(manifest, packer.members), packer.redactor
