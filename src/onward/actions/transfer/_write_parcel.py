"""The last part of packing: writing a scanned task as a parcel, and reporting what is in it."""

from functools import cached_property
from pathlib import Path

from onward.actions.transfer._pack import Packer
from onward.actions.transfer._previews import fingerprint
from onward.actions.transfer._recipients import Address, Recipients, addressee, own_name
from onward.actions.transfer._routes import Route
from onward.actions.transfer._signing import sign_if_possible
from onward.model.parcel import Manifest
from onward.model.remedies import shell_line
from onward.model.task import Task
from onward.model.transfer import MovedSession, SendReport
from onward.parcels import archive, spx
from onward.system.gauges import Gauge
from onward.system.home import Home
from onward.worktrees.checkouts import project_name


class ParcelWriter:
    def __init__(
        self, home: Home, address: Address, route: Route, root: Path, gauge: Gauge
    ) -> None:
        self._home, self._address, self._route = home, address, route
        self._root, self._gauge = root, gauge

    @cached_property
    def sender(self) -> str:
        issue = self._route.issue
        return issue.tracker.forge.me() if issue else own_name(self._home, self._root)

    @cached_property
    def to(self) -> str | None:
        issue = self._route.issue
        return issue.to if issue else addressee(self._home, self._address, self._root)

    def write(
        self, task: Task, packer: Packer, recipients: Recipients, parcel_id: str, scratch: Path
    ) -> tuple[SendReport, Path]:
        """Write the parcel in `scratch`. Return its report, with no warnings yet, and its file."""
        manifest = packer.manifest(parcel_id, self.sender)
        parcel, signed = self._write_file(task, manifest, packer, recipients, scratch)
        route, redacted = self._route, packer.redactor.redactions()
        report = SendReport(
            task=manifest.task,
            parcel=manifest.id,
            bytes=parcel.stat().st_size,
            encrypted=bool(recipients.everyone),
            signed=signed,
            to=self.to,
            recipients=[key.fingerprint for key in recipients.theirs],
            file=str(route.file) if route.file else None,
            remote=route.remote,
            branch=manifest.code.branch,
            commits=len(packer.code.commits),
            changes=packer.code.uncommitted(),
            sessions=[
                MovedSession(each.role, each.agent, each.id, each.transcript, each.model)
                for each in manifest.sessions
            ],
            redactions=len(redacted),
            redacted=redacted,
            left_behind=packer.left_behind,
            warnings=[],
            dry_run=False,
            message=self._message_for_receiver(manifest),
            issue=route.issue.number if route.issue else None,
            format=self._address.format,
            documents=list(manifest.handoffs),
            fingerprint=fingerprint(task, packer, recipients),
        )
        return report, parcel

    def _write_file(
        self, task: Task, manifest: Manifest, packer: Packer, recipients: Recipients, scratch: Path
    ) -> tuple[Path, bool]:
        """Return the file that was written, and whether it is signed."""
        members = packer.members
        if self._address.format == "spx" and task.issue:
            bundle = scratch / "bundle.tgz"
            packer.left_behind += spx.write_bundle(manifest, members, task.issue.number, bundle)
            return bundle, False
        address = archive.Addressed(self.to, recipients.everyone, recipients.locked_key)
        envelope, payload = archive.enclose(manifest, members, address, scratch, self._gauge)
        parcel, signature = scratch / "parcel.zip", sign_if_possible(self._home, envelope)
        archive.write_parcel(envelope, payload, parcel, signature)
        return parcel, signature is not None

    def _message_for_receiver(self, manifest: Manifest) -> str:
        file, issue = self._route.file, self._route.issue
        source = [file.name] if file else [manifest.task, "--via", "git"]
        source = [str(issue.number)] if issue else source
        source[0] = f"./{source[0]}" if source[0].startswith("-") else source[0]
        about = f": {manifest.description}" if manifest.description else "."
        return (
            f"{manifest.sender} has sent you the task {manifest.task}{about}\n"
            f"In your clone of {project_name(Path(manifest.places.main))}, run: "
            + shell_line("onward", "take", *source)
        )
