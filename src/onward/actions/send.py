"""`send`: pack a whole task, and give it to a carrier."""

import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.actions import addressing
from onward.actions.addressing import Address, Recipients
from onward.actions.adopt import with_caller
from onward.actions.choices import Choices
from onward.actions.leases import owner_or_default, require_available
from onward.actions.packing import Packer
from onward.actions.starting import follow_move, taking_over
from onward.actions.stop import stop_task
from onward.carriers import file as file_carrier
from onward.model.errors import OnwardError
from onward.model.parcel import FORMAT, Envelope, Manifest, Offer, Standing
from onward.model.run import Run, Tell
from onward.model.task import Task, TaskState
from onward.model.transfer import MovedSession, SendReport, Sent
from onward.model.verdict import Finding
from onward.parcels import archive
from onward.parcels.source_secrets import require_allowed
from onward.runs.leftovers import is_caller
from onward.sessions.locating import calling_id, require_not_live
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import digest
from onward.system.gauges import Gauge, unwatched
from onward.system.git import require_repository
from onward.system.home import Home
from onward.system.index import Index
from onward.system.scratch import scratch_folder
from onward.terminals.owners import close_terminals
from onward.worktrees.checkouts import in_progress_error, operation_in_progress, remote_for
from onward.worktrees.committing import private_files


class Packing(Struct, frozen=True, kw_only=True):
    full: bool = False
    allowed_secrets: tuple[str, ...] = ()
    dry_run: bool = False
    owner: str | None = None


def send_task(
    home: Home, name: str, address: Address, packing: Packing, tell: Tell, gauge: Gauge = unwatched
) -> SendReport:
    with Registry(home) as registry, scratch_folder(home) as scratch:
        task, run = with_caller(registry, name)
        follow_move(task, Choices())
        with locks.holding(home.task_dir(task.id) / "send.lock"):
            sender = _Sender(registry, task, run, address, packing, scratch, tell, gauge)
            return sender.send()


class _Sender:
    def __init__(
        self,
        registry: Registry,
        task: Task,
        run: Run,
        address: Address,
        packing: Packing,
        scratch: Path,
        tell: Tell,
        gauge: Gauge,
    ) -> None:
        self._gauge = gauge
        self._registry, self._home, self._task, self._run = registry, registry.home, task, run
        self._address, self._packing, self._scratch, self._tell = address, packing, scratch, tell
        self._repository = require_repository(Path(task.folder), "sending")
        self._root = self._repository.root
        self._file = address.file and file_carrier.destination(address.file, task.name)
        self._carrier = (
            None
            if self._file
            else addressing.git_carrier(self._repository, address.remote, scratch)
        )

    def send(self) -> SendReport:
        recipients = addressing.recipients_of(self._home, self._address, self._root)
        with self._stopped():
            if not self._packing.dry_run:  # a watcher in one could change files as they are packed
                close_terminals(self._home, self._task)
            left_out = private_files(self._task, self._root, self._file)
            packer = Packer(
                self._registry,
                self._task,
                self._run,
                self._repository,
                left_out,
                self._scratch,
                self._gauge,
            )
            if earlier := self._earlier(packer, recipients):
                return earlier
            report, parcel = self._pack(packer, recipients)
            if not self._packing.dry_run:
                self._deliver(Sent(report, packer.code.snapshot), parcel, recipients)
            return report

    @contextmanager
    def _stopped(self) -> Iterator[None]:
        """Under the task's lock, unless its own run is the caller: that one is never stopped."""
        registry, name = self._registry, self._task.name
        self._vet()
        stored = registry.find_task(name)
        runs = registry.runs(stored) if stored else []
        if self._packing.dry_run or not stored or any(is_caller(registry, run) for run in runs):
            yield
            return
        if self._run.state.is_live:
            self._tell("step", "Stopping the run")
        stop_task(self._home, name)
        with taking_over(registry, name, "being sent"):
            self._task, self._run = with_caller(registry, name)
            self._vet()
            for session in self._task.current_sessions:
                if session.id != calling_id(self._home.env):
                    require_not_live(session, self._home.env)
            yield

    def _vet(self) -> None:
        task = self._task
        if task.state is not TaskState.SENT:
            owner = owner_or_default(self._home, self._packing.owner)
            require_available(self._registry, task, self._run, owner)
        if task.kept_work and not task.own_worktree:
            message = f"The work of {task.name} is in a ref, as its worktree was removed."
            raise OnwardError("no_worktree", message, f"`onward continue {task.name}` restores it.")
        why = "and a parcel cannot carry its state"
        if operation := operation_in_progress(self._repository):
            raise in_progress_error(self._root, operation, why)
        if Index(self._root).unmerged():
            message = f"There are unresolved conflicts in {self._root}, {why}."
            raise OnwardError("operation_in_progress", message, "Resolve them, and `git add` them.")

    def _earlier(self, packer: Packer, recipients: Recipients) -> SendReport | None:
        """The same send again is a rerun. A file can be made anew; an offer must be recalled."""
        sent, carrier = self._task.sent, self._carrier
        if sent is None or sent.report.remote is None:
            return None
        report = sent.report
        earlier_carrier = addressing.git_carrier(self._repository, report.remote, self._scratch)
        posted = earlier_carrier.find(report.parcel)
        if posted and posted.offer.standing is Standing.DECLINED:
            if self._packing.dry_run or earlier_carrier.withdraw(report.parcel, posted):
                return None
        if not (sent.delivered or posted):
            if not self._packing.dry_run:
                earlier_carrier.withdraw(report.parcel, None)
            return None
        wanted = (
            carrier and carrier.remote,
            [key.fingerprint for key in recipients.theirs],
            self._to(),
        )
        if (
            wanted != (report.remote, report.recipients, report.to)
            or sent.snapshot != packer.code.snapshot
        ):
            message = f"The task {report.task} was sent already, as it was then."
            raise OnwardError("task_sent", message, f"`onward recall {report.task}` takes it back.")
        if not self._packing.dry_run:
            sent.delivered = True
            self._record(sent)
        if posted and posted.offer.standing is not Standing.OFFERED:
            note = Finding("sent_before", f"It was {posted.offer.standing} by {posted.offer.by}.")
            return replace(report, warnings=[*report.warnings, note])
        return report

    def _pack(self, packer: Packer, recipients: Recipients) -> tuple[SendReport, Path]:
        packing, sent = self._packing, self._task.sent
        remote = self._carrier.remote if self._carrier else remote_for(self._root, None)
        warnings = [
            *recipients.notes,
            *packer.code.choose_commits(None if packing.full else remote),
        ]
        self._tell("step", "Looking for secrets")
        packer.gather(
            renew_handoff=calling_id(self._home.env) in {each.id for each in self._task.sessions}
        )
        leaks = packer.scan()
        if not packing.dry_run:
            require_allowed(leaks, packing.allowed_secrets, self._root)
        warnings += (
            Finding("secret_in_source", f"In {each.where}: {each.label}") for each in leaks
        )
        same = sent and sent.report.file and sent.snapshot == packer.code.snapshot
        if sent and sent.delivered and sent.report.file:
            warnings.append(Finding("sent_before", "Whoever has the earlier file can take it too."))
        self._tell("step", "Packing")
        parcel_id = sent.report.parcel if sent and same else os.urandom(8).hex()
        manifest = packer.manifest(parcel_id, addressing.own_name(self._home, self._root))
        parcel = self._seal(manifest, packer, recipients)
        return self._report(manifest, packer, recipients, parcel, warnings), parcel

    def _seal(self, manifest: Manifest, packer: Packer, recipients: Recipients) -> Path:
        payload, parcel = self._scratch / "payload.tar", self._scratch / "parcel.zip"
        archive.write_payload(manifest, packer.members, payload, self._gauge)
        if recipients.everyone:
            payload = archive.encrypt(payload, recipients.everyone)
        envelope = Envelope(
            format=FORMAT,
            id=manifest.id,
            task=manifest.task,
            sender=manifest.sender,
            to=self._to(),
            recipients=tuple(key.fingerprint for key in recipients.everyone),
            encrypted=bool(recipients.everyone),
            sha256=digest(payload),
            bytes=payload.stat().st_size,
            locked_key=recipients.locked_key,
        )
        archive.write_parcel(envelope, payload, parcel)
        return parcel

    def _report(
        self,
        manifest: Manifest,
        packer: Packer,
        recipients: Recipients,
        parcel: Path,
        warnings: list[Finding],
    ) -> SendReport:
        redacted = packer.redactor.redactions()
        return SendReport(
            task=manifest.task,
            parcel=manifest.id,
            bytes=parcel.stat().st_size,
            encrypted=bool(recipients.everyone),
            to=self._to(),
            recipients=[key.fingerprint for key in recipients.theirs],
            file=str(self._file) if self._file else None,
            remote=self._carrier.remote if self._carrier else None,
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
            warnings=warnings,
            dry_run=self._packing.dry_run,
            message=self._message(manifest),
        )

    def _message(self, manifest: Manifest) -> str:
        source = [self._file.name] if self._file else [manifest.task, "--via", "git"]
        source[0] = f"./{source[0]}" if source[0].startswith("-") else source[0]
        about = f": {manifest.description}" if manifest.description else "."
        return (
            f"{manifest.sender} has sent you the task {manifest.task}{about}\n"
            f"In your clone of {Path(manifest.places.main).name}, run: "
            + shlex.join(["onward", "take", *source])
        )

    def _deliver(self, sent: Sent, parcel: Path, recipients: Recipients) -> None:
        """It counts as sent first, or a crash would leave two people working on it."""
        earlier, report = self._task.sent, sent.report
        self._record(sent)
        try:
            if self._carrier:
                self._tell("step", f"Uploading to {self._carrier.remote}")
                self._carrier.upload(report.parcel, parcel)
            elif self._file:
                file_carrier.store(parcel, self._file)
        except (OnwardError, OSError):
            self._record(earlier if earlier and earlier.delivered else None)
            raise
        if self._carrier:
            sender = addressing.own_name(self._home, self._root)
            keys = tuple(report.recipients)
            self._carrier.post(
                Offer(
                    FORMAT,
                    report.parcel,
                    report.task,
                    sender,
                    report.to,
                    keys,
                    report.encrypted,
                    report.bytes,
                    time.time(),
                )
            )
        sent.delivered = True
        self._record(sent)

    def _record(self, sent: Sent | None) -> None:
        registry, task = self._registry, self._task
        with registry.transaction():
            stored = registry.find_task(task.name)
            if stored is None:
                registry.save_run(self._run, task)
            elif stored.id != task.id:
                raise OnwardError(
                    "task_conflict", f"{task.name} is now another task.", "Try again."
                )
            elif self._run.state.is_live:  # its supervisor has the newer record
                task = stored
            self._task.mark_sent(sent)
            task.mark_sent(sent)
            registry.save_task(task)
            registry.save_lease(task, None)

    def _to(self) -> str | None:
        return addressing.addressee(self._home, self._address, self._root)
