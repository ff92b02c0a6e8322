"""Giving a packed task to its carrier, so that only one person has it, even after a failure."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.transfer._routes import Route, carrier_of_sent
from onward.carriers import file as file_carrier
from onward.carriers.protocol import Outbound
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import FORMAT, Offer, OfferState
from onward.model.remedies import Remedy
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.transfer import SendReport, Sent
from onward.model.verdict import Finding
from onward.model.worktree import Snapshot
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import Repository
from onward.tasks.transitions.handovers import begin_sending, fail_sending, finish_sending


class Delivery:
    def __init__(
        self,
        registry: Registry,
        task: Task,
        route: Route,
        repository: Repository,
        scratch: Path,
    ) -> None:
        self._registry, self.task = registry, task
        self._route, self._repository, self._scratch = route, repository, scratch

    def earlier(
        self, to: str | None, keys: list[str], snapshot: Snapshot, *, dry_run: bool
    ) -> SendReport | None:
        """Return the report of an earlier send, if this is the same send again.

        A file can simply be made anew. An offer that differs must be recalled first.
        """
        sent, route = self.task.sent, self._route
        if sent is None or sent.report.remote is None:
            return None
        report, carrier = sent.report, self._carrier(sent)
        posted = carrier.find(report.parcel)
        was_void = sent.declined or not sent.delivered
        is_void = posted.offer.state is OfferState.DECLINED if posted else was_void
        if is_void and (dry_run or carrier.withdraw(report.parcel, posted)):
            if not dry_run:
                fail_sending(self._registry, self.task)
                self.task = replace(
                    self.task, history=self._registry.task_by_id(self.task.id).history
                )
            return None
        wanted = (route.remote, route.issue.number if route.issue else None, keys, to, snapshot)
        if wanted != (report.remote, report.issue, report.recipients, report.to, sent.snapshot):
            message = (
                f"The task {report.task} was sent already, with other files, receiver or route."
            )
            raise OnwardError(
                ErrorKind.TASK_SENT,
                message,
                "",
                Remedy.onward("Recall the task", "recall", self.task.handle),
            )
        if not dry_run:
            self.task = finish_sending(self._registry, self.task)
        if posted and posted.offer.state is not OfferState.OFFERED:
            note = Finding("sent_before", f"It was {posted.offer.state} by {posted.offer.by}.")
            return replace(report, warnings=[*report.warnings, note])
        return report

    def vet(self, sent: Sent) -> None:
        """Raise if the carrier is out of reach, or would refuse the parcel."""
        if sent.report.remote:
            # The same for each try, so that a rerun removes what a killed one has left.
            trial_id = hashlib.sha256(self.task.id.encode()).hexdigest()[:16]
            self._carrier(sent).vet(trial_id, sent.report.bytes)
        elif self._route.file:
            file_carrier.vet(self._route.file)

    def deliver(self, sent: Sent, parcel: Path, sender: str, tell: Tell) -> None:
        """Give the parcel to its carrier. The task is marked as sent before it leaves.

        Otherwise a crash would leave two people working on it. The lock tells a send that
        is under way from one that has failed.
        """
        with locks.locked(self._registry.delivery_lock(self.task)):
            self._deliver(sent, parcel, sender, tell)

    def _deliver(self, sent: Sent, parcel: Path, sender: str, tell: Tell) -> None:
        earlier, report = self.task.sent, sent.report
        earlier = earlier if earlier and earlier.delivered else None
        carrier = self._carrier(sent) if report.remote else None
        self.task = begin_sending(self._registry, self.task, sent)
        try:
            if carrier:
                tell(
                    "step",
                    f"Uploading to {f'issue {report.issue}' if report.issue else report.remote}",
                )
                carrier.upload(report.parcel, parcel)
            elif self._route.file:
                file_carrier.store(parcel, self._route.file)
        except (OnwardError, OSError):
            self.task = fail_sending(self._registry, self.task, earlier)
            with suppress(OnwardError):  # what may be left is offered to nobody
                if carrier and report.issue:
                    carrier.withdraw(report.parcel, None)
            raise
        if carrier:
            self._post(carrier, _offer(report, sender), earlier)
        self.task = finish_sending(self._registry, self.task)

    def _post(self, carrier: Outbound, offer: Offer, earlier: Sent | None) -> None:
        try:
            carrier.post(offer)
        except OnwardError as error:
            try:
                if carrier.find(offer.id):  # the offer was posted, and only the reply was lost
                    return
                carrier.withdraw(offer.id, None)
            except OnwardError:
                raise OnwardError(
                    ErrorKind(error.problem.kind),
                    error.problem.message,
                    "Sending did not finish, so the task was not delivered.",
                    Remedy.retry("Send it again"),
                    Remedy.onward("Undo the sending", "recall", self.task.handle),
                    *error.problem.remedies,
                ) from error
            self.task = fail_sending(self._registry, self.task, earlier)
            raise

    def _carrier(self, sent: Sent) -> Outbound:
        tracker = self._route.issue.tracker if self._route.issue else None
        return carrier_of_sent(self._registry.home, self._repository, sent, self._scratch, tracker)


def _offer(report: SendReport, sender: str) -> Offer:
    return Offer(
        format=FORMAT,
        id=report.parcel,
        task=report.task,
        sender=sender,
        to=report.to,
        recipients=tuple(report.recipients),
        encrypted=report.encrypted,
        bytes=report.bytes,
        at=time.time(),
        issue=report.issue,
    )
