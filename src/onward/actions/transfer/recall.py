"""`recall`: take back a task that was sent."""

from pathlib import Path

from onward.actions.issue._tracker import task_named
from onward.actions.task._inspect import report_on
from onward.actions.task._start_run import require_no_other_task
from onward.actions.task._task_lock import task_lock
from onward.actions.transfer._routes import carrier_of_sent
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import OfferState
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.task import Task
from onward.model.transfer import Sent
from onward.model.verdict import Finding
from onward.store.registry import Registry
from onward.system.git import Repository, require_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder
from onward.tasks.transitions.handovers import recall

_TWO = "Whoever has the parcel may be working on it too."


def recall_task(home: Home, name: str, *, force: bool) -> Report:
    with (
        Registry(home) as registry,
        task_lock(registry, task_named(registry, name), "being recalled") as (_, task),
    ):
        sent = require_sent(task)
        for session in task.current_sessions:
            require_no_other_task(registry, session, task.id)
        try:
            is_withdrawn = bool(sent.report.remote) and _withdraw(home, task, sent)
        except OnwardError:
            if not force:
                raise
            is_withdrawn = False
        noticed = [] if is_withdrawn else [Finding("still_out", _TWO)]
        return report_on(registry, recall(registry, task), noticed)


def require_sent(task: Task) -> Sent:
    if task.sent is None:
        raise OnwardError(
            ErrorKind.NOT_SENT,
            f"The task {task.name} is not sent.",
            "",
            Remedy.onward("See where it is", "status", task.handle),
        )
    return task.sent


def repository_of(task: Task) -> Repository:
    """Return the task's repository by its main checkout, since its worktree may be gone."""
    return require_repository(Path(task.project_folder), "that")


def _withdraw(home: Home, task: Task, sent: Sent) -> bool:
    """Withdraw the offer, or refuse if somebody has claimed it.

    This uses the same compare-and-swap as a claim, so exactly one of the two wins.
    """
    with scratch_folder(home) as scratch:
        carrier = carrier_of_sent(home, repository_of(task), sent, scratch)
        while True:
            posted = carrier.find(sent.report.parcel)
            if sent.acknowledged or (
                posted and posted.offer.state in (OfferState.CLAIMED, OfferState.TAKEN)
            ):
                taker = (posted.offer.by if posted else sent.report.to) or "its receiver"
                raise OnwardError(
                    ErrorKind.ALREADY_TAKEN,
                    f"The task {task.name} was taken by {taker}.",
                    "Ask them to send it back.",
                    Remedy.retry("Recall it anyway, so that you both have it", force=True),
                )
            if carrier.withdraw(sent.report.parcel, posted):
                return True
