"""`recall`: take back a task that was sent."""

from functools import partial
from pathlib import Path

from onward.actions.issue._tracker import task_named
from onward.actions.task._inspect import report_on
from onward.actions.task._start_run import require_no_other_task
from onward.actions.task._task_lock import task_lock
from onward.actions.transfer._forced_recalls import ForcedRecall, recall_findings
from onward.actions.transfer.withdrawals import finish_recalls, withdraw_offer
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.transfer import Sent
from onward.model.verdict import Finding
from onward.store.registry import Registry
from onward.system.git import Repository, require_repository
from onward.system.home import Home
from onward.tasks.transitions.handovers import note_withdrawn, recall

_MAY_BE_SHARED = "Whoever has the parcel may be working on it too."


def recall_task(home: Home, name: str, *, force: bool, tell: Tell = lambda *_: None) -> Report:
    with (
        Registry(home) as registry,
        task_lock(registry, task_named(registry, name), "being recalled") as (_, task),
    ):
        was_forced = any(recall_findings(home, task))
        finish_recalls(home, Path(task.project_folder), tell)
        if was_forced and task.sent is None:
            return report_on(registry, task)
        sent = require_sent(task)
        for session in task.current_sessions:
            require_no_other_task(registry, session, task.id)
        noticed = _withdraw(registry, task, sent, force=force)
        return report_on(registry, recall(registry, task), noticed)


def require_sent(task: Task) -> Sent:
    if task.sent is None:
        raise OnwardError(
            ErrorKind.NOT_SENT,
            f"The task {task.name} is not sent.",
            "",
            Remedy.onward("See the task's status", "status", task.handle),
        )
    return task.sent


def repository_of(task: Task) -> Repository:
    """Return the task's repository by its main checkout, since its worktree may be gone."""
    return require_repository(Path(task.project_folder), "that")


def _withdraw(registry: Registry, task: Task, sent: Sent, *, force: bool) -> list[Finding]:
    """Withdraw the offer, and return a warning if somebody else may have the task.

    With `force`, an offer that is out of reach is recorded, to be withdrawn later.
    """
    if not sent.report.remote:
        return [Finding("still_out", _MAY_BE_SHARED)]
    home, half_done = registry.home, partial(note_withdrawn, registry, task)
    later = ForcedRecall(task.id, task.project_folder, sent, len(task.history.parcels))
    taker: str | None = sent.report.to or "its receiver"
    try:
        if not sent.acknowledged:
            taker = withdraw_offer(home, repository_of(task), sent, half_done)
    except OnwardError:
        if not force:
            raise
        later.save(home)
        return []
    later.file(home).unlink(missing_ok=True)  # a killed `recall` may have left it
    if taker and not force:
        raise OnwardError(
            ErrorKind.ALREADY_TAKEN,
            f"The task {task.name} was taken by {taker}.",
            "Ask them to send it back.",
            Remedy.retry("Recall it anyway, so that you both have it", force=True),
        )
    return [Finding("still_out", f"It was taken by {taker}. {_MAY_BE_SHARED}")] if taker else []
