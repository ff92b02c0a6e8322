"""`send`: pack a whole task, and give it to a carrier."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.actions.issue._tracker import issue_named, tasks_by_issue
from onward.actions.land._unpushed_revert import about_the_remote
from onward.actions.task._branch import require_same_branch
from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import follow_move
from onward.actions.task._leases import require_available
from onward.actions.task._task_lock import taking_over, task_lock
from onward.actions.task.adopt import with_caller
from onward.actions.task.stop import stop_runs
from onward.actions.transfer._delivery import Delivery
from onward.actions.transfer._host_keys import UnconfirmedKeysError, require_confirmed
from onward.actions.transfer._original import add_original
from onward.actions.transfer._pack import Packer
from onward.actions.transfer._previews import fingerprint, require_as_previewed
from onward.actions.transfer._recipients import Address, Recipients, recipients_of
from onward.actions.transfer._routes import require_open, route_for
from onward.actions.transfer._superwork import adopt_issue, vet_for_bundle
from onward.actions.transfer._users_files import users_files
from onward.actions.transfer._write_parcel import ParcelWriter
from onward.actions.transfer.withdrawals import finish_recalls
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run, TaskState
from onward.model.remedies import Remedy
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.transfer import SendReport, Sent
from onward.model.verdict import Finding
from onward.parcels.code_out import OutgoingCode
from onward.parcels.source_secrets import require_allowed
from onward.runs.run_processes import is_caller
from onward.sessions.locating import calling_id, require_not_live
from onward.store.registry import Registry
from onward.system import locks
from onward.system.gauges import Gauge, unwatched
from onward.system.git import GitError, require_repository
from onward.system.home import Home
from onward.system.index import Index
from onward.system.scratch import scratch_folder
from onward.tasks.observing import standing_of
from onward.terminals.owners import close_terminals
from onward.worktrees.checkouts import (
    in_progress_error,
    operation_in_progress,
    remote_for,
)
from onward.worktrees.committing import private_files


class SendOptions(Struct, frozen=True, kw_only=True):
    full: bool = False
    allowed_secrets: tuple[str, ...] = ()
    with_untracked: bool = False
    this_branch: bool = False
    dry_run: bool = False
    owner: str | None = None
    previewed: str | None = None  # the fingerprint of what the sender saw, and agreed to send


def send_task(
    home: Home,
    name: str,
    address: Address,
    options: SendOptions,
    tell: Tell,
    gauge: Gauge = unwatched,
) -> SendReport:
    with Registry(home) as registry, scratch_folder(home) as scratch:
        task = _by_issue(registry, name) or with_caller(registry, name)
        if task.history.away and not registry.live_run(task):  # also for a dry run to show it
            with task_lock(registry, task.id, "being sent") as locked:
                task = locked.task
        task = follow_move(task, Choices())
        finish_recalls(home, Path(task.project_folder), tell)
        with locks.locked(registry.send_lock(task)):
            sender = _Sender(registry, task, address, options, scratch, tell, gauge)
            return sender.send()


def _by_issue(registry: Registry, name: str) -> Task | None:
    """Return the task of the issue with that number, else a draft of superwork's work on it."""
    if not (issue := issue_named(registry, name)):
        return None
    tracker, number = issue
    if task := tasks_by_issue(registry, tracker).get(number):
        return with_caller(registry, task.id)
    return adopt_issue(
        registry, tracker, tracker.card(number), require_repository(Path.cwd(), "sending")
    )


class _Sender:
    def __init__(
        self,
        registry: Registry,
        task: Task,
        address: Address,
        options: SendOptions,
        scratch: Path,
        tell: Tell,
        gauge: Gauge,
    ) -> None:
        self._gauge = gauge
        self._registry, self._home, self._task = registry, registry.home, task
        self._address, self._options, self._scratch, self._tell = address, options, scratch, tell
        self._repository = require_repository(Path(task.folder), "sending")
        self._root = self._repository.root
        self._route = route_for(self._home, task, address, self._repository)
        self._file, self._issue = self._route.file, self._route.issue
        if self._issue:
            self._address = replace(address, to=self._issue.to)
        self._writer = ParcelWriter(self._home, self._address, self._route, self._root, gauge)

    def send(self) -> SendReport:
        forge, dry_run = self._issue.tracker.forge if self._issue else None, self._options.dry_run
        recipients = recipients_of(self._home, self._address, self._root, forge)
        if self._task.sent is None:
            self._assignees()  # so that a run is not stopped for an issue that cannot be sent
        self._vet()
        self._vet_keys(recipients)
        if dry_run and self._task.history.away:
            message = "The run is live on the fleet. Its work would be sent too, and is not shown."
            recipients.notes.append(Finding("work_away", message))
        with self._stopped(recipients):
            self._vet_before_replacing(recipients)
            registry, task, packer = self._registry, self._task, self._packer(self._scratch)
            delivery = Delivery(registry, task, self._route, self._repository, self._scratch)
            keys, snapshot = [key.fingerprint for key in recipients.theirs], packer.code.snapshot
            if not (report := delivery.earlier(self._writer.to, keys, snapshot, dry_run=dry_run)):
                self._task = delivery.task
                report, parcel = self._pack(
                    packer, recipients, self._scratch, self._options.previewed
                )
                if not dry_run:
                    sent = Sent(report, snapshot, assignees=self._assignees())
                    delivery.deliver(sent, parcel, self._writer.sender, self._tell)
            if not dry_run:
                close_terminals(self._home, task)
            return report

    def _vet_keys(self, recipients: Recipients) -> None:
        """Refuse to upload for a host's keys that are not confirmed. A dry run only warns.

        A file needs no confirmation: its sender sees the keys before passing it on.
        """
        if not (recipients.from_host and self._route.remote):
            return
        try:
            require_confirmed(self._home, recipients.from_host, self._root, self._route.remote)
        except UnconfirmedKeysError as error:
            if not self._options.dry_run:
                raise
            recipients.notes.append(Finding("unconfirmed_keys", error.problem.message))

    def _vet_before_replacing(self, recipients: Recipients) -> None:
        """Pack a declined task as a trial, so that a refusal leaves it as declined."""
        if self._task.sent and self._task.sent.declined and not self._options.dry_run:
            with scratch_folder(self._home) as scratch:
                self._pack(self._packer(scratch), recipients, scratch, self._options.previewed)

    def _rehearse(self, recipients: Recipients, run: Run) -> None:
        """Pack the task as it is now and ask its carrier, so that a refusal leaves the run going.

        A file that changes under the packer is no reason to refuse. The real packing decides.
        """
        self._tell("step", "Checking that it can be sent, before the run is stopped")
        self._require_sessions_closed(but=run)
        with scratch_folder(self._home) as scratch, suppress(GitError, FileNotFoundError):
            packer = self._packer(scratch)
            report, _ = self._pack(packer, recipients, scratch)
            delivery = Delivery(self._registry, self._task, self._route, self._repository, scratch)
            delivery.vet(Sent(report, packer.code.snapshot))

    def _require_sessions_closed(self, but: Run | None = None) -> None:
        """Refuse a session that is open elsewhere than in the caller, or in the run `but`."""
        for session in self._task.current_sessions:
            is_the_runs = but and session.role == but.spec.role
            if not is_the_runs and session.id != calling_id(self._home.env):
                require_not_live(session, self._home.env)

    def _packer(self, scratch: Path) -> Packer:
        task, root = self._task, self._root
        private = private_files(task, root, self._file)
        own = set() if self._options.with_untracked else users_files(self._home, task, root)
        code = OutgoingCode(self._repository, private, scratch, own - private)
        add_original(self._home, task, code)
        return Packer(self._registry, task, code, scratch, self._gauge)

    def _assignees(self) -> tuple[str, ...]:
        """Return the assignees of the task's issue. Refuse an issue that cannot be sent."""
        if self._issue is None:
            return ()
        card = self._issue.tracker.card(self._issue.number)
        require_open(card)
        return card.issue.assignees

    @contextmanager
    def _stopped(self, recipients: Recipients) -> Iterator[None]:
        """Stop the task's run, and keep the task locked meanwhile.

        Neither is done for a dry run, or if the caller is the task's own run.
        """
        registry, task_id = self._registry, self._task.id
        stored = registry.find_task(task_id)
        runs = registry.runs(stored) if stored else []
        if self._options.dry_run or not stored or any(is_caller(registry, run) for run in runs):
            yield
            return
        if run := registry.live_run(stored):
            self._rehearse(recipients, run)
            self._tell("step", "Stopping the run")
        stop_runs(registry, stored)
        with taking_over(registry, task_id, "being sent"):
            self._task = with_caller(registry, task_id)
            self._vet()
            self._require_sessions_closed()
            yield

    def _vet(self) -> None:
        task = self._task
        if task.state is not TaskState.SENT:
            require_available(self._registry, task, self._options.owner)
        is_running = self._registry.is_stored(task) and self._registry.live_run(task)
        if not (self._options.this_branch or is_running):  # a live run may have made a branch
            require_same_branch(task)
        if task.kept_work and not task.own_worktree:
            message = f"The work of {task.name} is in a ref, as its worktree was removed."
            raise OnwardError(
                ErrorKind.NO_WORKTREE,
                message,
                "",
                Remedy.onward("Restore the worktree", "continue", task.handle),
            )
        why = "and a parcel cannot carry its state"
        if operation := operation_in_progress(self._repository):
            raise in_progress_error(self._root, operation, why)
        if Index(self._root).unmerged():
            message = f"There are unresolved conflicts in {self._root}, {why}."
            raise OnwardError(
                ErrorKind.OPERATION_IN_PROGRESS, message, "Resolve them, and stage the files."
            )

    def _pack(
        self, packer: Packer, recipients: Recipients, scratch: Path, previewed: str | None = None
    ) -> tuple[SendReport, Path]:
        options, sent = self._options, self._task.sent
        remote = self._route.remote or remote_for(self._root, None)
        warnings = [
            *recipients.notes,
            *packer.code.choose_commits(None if options.full else remote),
            *self._task_warnings(),
        ]
        if self._address.format == "spx":
            warnings.append(vet_for_bundle(packer.code, remote))
        self._tell("step", "Scanning for secrets")
        packer.gather(
            renew_handoff=calling_id(self._home.env) in {each.id for each in self._task.sessions}
        )
        require_as_previewed(self._task, fingerprint(self._task, packer, recipients), previewed)
        leaks = packer.scan()
        if not options.dry_run:
            require_allowed(leaks, options.allowed_secrets, self._root)
        warnings += (
            Finding("secret_in_source", f"In {each.where}: {each.label}") for each in leaks
        )
        is_same = sent and sent.report.file and sent.snapshot == packer.code.snapshot
        if sent and sent.delivered and sent.report.file:
            warnings.append(Finding("sent_before", "Whoever has the earlier file can take it too."))
        self._tell("step", "Packing")
        parcel_id = sent.report.parcel if sent and is_same else os.urandom(8).hex()
        report, parcel = self._writer.write(self._task, packer, recipients, parcel_id, scratch)
        return replace(report, warnings=warnings, dry_run=options.dry_run), parcel

    def _task_warnings(self) -> Iterator[Finding]:
        for hold in standing_of(self._registry, self._task).holds:
            yield Finding("held", f"The task is sent with a hold ({hold.kind}): {hold.message}")
        yield from about_the_remote(self._registry, self._task)
        if self._task.options.hidden_checks:
            message = "Its hidden checks stay here, and will not run for the receiver."
            yield Finding("hidden_checks", message)
