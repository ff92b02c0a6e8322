"""Withdrawing an offer: at once, or later if its remote was out of reach when it was recalled."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.transfer._forced_recalls import ForcedRecall, forced_recalls
from onward.actions.transfer._routes import carrier_of_sent, git_carrier
from onward.carriers.issue import OnIssue
from onward.model.errors import OnwardError
from onward.model.parcel import OfferState
from onward.model.run import Tell
from onward.model.transfer import Sent
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import Repository, find_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder


def withdraw_offer(
    home: Home,
    repository: Repository,
    sent: Sent,
    if_half_done: Callable[[], object] = lambda: None,
) -> str | None:
    """Withdraw the offer and return None, or return who has taken it.

    This uses the same compare-and-swap as a claim, so exactly one of the two wins. The ref goes
    before the issue is cleared, so that a forge that is down does not keep the offer open.
    `if_half_done` is called if the offer is gone and the issue could not be cleared.
    """
    report, has_ref = sent.report, sent.report.format != "spx"
    with scratch_folder(home) as scratch:
        carrier = (
            git_carrier(repository, report.remote, scratch)
            if has_ref
            else carrier_of_sent(home, repository, sent, scratch)
        )
        while True:
            posted = carrier.find(report.parcel)
            if posted and posted.offer.state in (OfferState.CLAIMED, OfferState.TAKEN):
                return posted.offer.by or "its receiver"
            if carrier.withdraw(report.parcel, posted):
                break
        if has_ref and report.issue:
            try:
                on_issue = carrier_of_sent(home, repository, sent, scratch)
                if posted and isinstance(on_issue, OnIssue):
                    on_issue.give_back_unrecorded(posted.offer)
                on_issue.withdraw(report.parcel, None)
            except OnwardError:
                if_half_done()
                raise
    return None


def finish_recalls(home: Home, folder: Path | None, tell: Tell) -> None:
    """Withdraw the offers that forced recalls have left on the remotes of the clone at `folder`.

    With no folder, those of every clone are withdrawn. One that is still out of reach waits for
    the next call. Every action that uses a remote calls this first.
    """
    if all(each.taken_by for each in forced_recalls(home)):
        return
    here = folder and find_repository(folder)
    with Registry(home) as registry, locks.locked(home.state / "recalls/lock"):
        for recall in forced_recalls(home):
            clone = None if recall.taken_by else _clone_of(registry, recall)
            if clone and (not folder or (here and here.common_dir == clone.common_dir)):
                with suppress(OnwardError):
                    _finish(home, clone, recall, tell)


def _clone_of(registry: Registry, recall: ForcedRecall) -> Repository | None:
    """Return the clone that sent the task, or None if it is gone or the task is still sent.

    The task is still sent if its `recall` was killed.
    """
    task = registry.find_task(recall.task_id)
    if task and task.sent and task.sent.report.parcel == recall.sent.report.parcel:
        return None
    folder = Path(task.project_folder if task else recall.project_folder)
    return find_repository(folder) if folder.is_dir() else None


def _finish(home: Home, clone: Repository, recall: ForcedRecall, tell: Tell) -> None:
    if taker := withdraw_offer(home, clone, recall.sent):
        recall = replace(recall, taken_by=taker)
        recall.save(home)
        tell("note", recall.message)
    else:
        recall.file(home).unlink(missing_ok=True)
        tell("note", f"The offer of {recall.sent.report.task}, which you recalled, is withdrawn.")
