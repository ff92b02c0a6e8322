"""Recording that a task leaves this machine, comes back, or arrives."""

from collections.abc import Iterable

from msgspec.structs import replace

from onward.model.entries import Arrived, Entry, HandedOver, HandOverStage
from onward.model.task import Task
from onward.model.transfer import Refusal, Sent
from onward.store.registry import Registry
from onward.tasks.transitions._change import change, store_draft
from onward.tasks.transitions.lifecycle import note_session, set_lease


def begin_sending(registry: Registry, draft: Task, sent: Sent) -> Task:
    """Mark a task as sent, before its parcel leaves. The draft may be new, or have a new session.

    Only those sessions are taken from the draft, since the sender may be the task's own live run.
    """
    with registry.transaction():
        task = registry.task_by_id(draft.id) if registry.is_stored(draft) else None
        task = task or store_draft(registry, draft)
        for session in draft.sessions:
            if all(session.id != known.id for known in task.sessions):
                task = note_session(registry, task, session)
        set_lease(registry, task, None)
        return change(registry, task, HandedOver(HandOverStage.SENDING, sent.report.to, sent))


def finish_sending(registry: Registry, task: Task) -> Task:
    """Record that the parcel is with its carrier, and offered."""
    if task.sent is None or task.sent.delivered:
        return task
    return _advance(registry, task, HandOverStage.SENT, replace(task.sent, delivered=True))


def fail_sending(registry: Registry, task: Task, earlier: Sent | None = None) -> Task:
    """Record that the parcel did not leave, or was declined. `earlier` is one that is still out."""
    return _advance(registry, task, HandOverStage.FAILED, earlier)


def note_declined(registry: Registry, task: Task, by: str | None, reason: str | None) -> Task:
    """Record that the offer was declined. The task stays sent, until it is recalled or resent."""
    refusal = Refusal(by, reason)
    if task.sent is None or task.sent.declined == refusal:
        return task
    return _advance(registry, task, HandOverStage.DECLINED, replace(task.sent, declined=refusal))


def note_withdrawn(registry: Registry, task: Task) -> Task:
    """Record that nobody can take the task any more, though its recall has not finished."""
    if task.sent is None or not task.sent.delivered:
        return task
    return _advance(registry, task, HandOverStage.WITHDRAWN, replace(task.sent, delivered=False))


def confirm_taken(registry: Registry, task: Task) -> Task:
    """Record that the receiver has the task."""
    if task.sent is None or task.sent.acknowledged:
        return task
    return _advance(registry, task, HandOverStage.TAKEN, replace(task.sent, acknowledged=True))


def recall(registry: Registry, task: Task) -> Task:
    return _advance(registry, task, HandOverStage.RECALLED, None)


def arrive(registry: Registry, draft: Task, brought: Iterable[Entry], arrived: Arrived) -> Task:
    """Store a task that was taken, with the entries of its parcel that are new here.

    Whatever those claim about their own origin, each is marked as a sender's.
    """
    known = {entry.id for entry in draft.history.entries}
    new = {entry.id: entry for entry in brought if entry.id not in known}
    marked = (
        replace(each, sender=each.sender or arrived.taken_from or "?") for each in new.values()
    )
    return store_draft(registry, draft, *marked, arrived)


def _advance(registry: Registry, task: Task, stage: HandOverStage, sent: Sent | None) -> Task:
    to = task.sent.report.to if task.sent else None
    return change(registry, task, HandedOver(stage, to, sent))
