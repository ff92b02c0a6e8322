"""Creating, setting up, leasing, closing and reopening a task."""

from collections.abc import Iterable

from msgspec.structs import replace

from onward.model.entries import (
    Closed,
    Created,
    Entry,
    MessageAdded,
    MessagesDelivered,
    Reopened,
    SessionAdopted,
    VerdictGiven,
    WorktreeRestored,
)
from onward.model.history import TaskState
from onward.model.issue import IssueLink
from onward.model.task import Lease, Session, Task, TrackedFiles
from onward.model.verdict import ChangeSize
from onward.model.worktree import Worktree
from onward.store import writing
from onward.store.registry import Registry
from onward.tasks.transitions._change import change, store_draft


def create(registry: Registry, draft: Task) -> Task:
    """Store a new task that has no run and no session yet."""
    return store_draft(registry, draft, Created())


def configure(registry: Registry, draft: Task) -> Task:
    """Store where a task is and how it is set up. The caller has its lock."""
    return store_draft(registry, draft)


def adopt_session(
    registry: Registry,
    draft: Task,
    session: Session,
    said: Iterable[str],
    verdicts: Iterable[VerdictGiven] = (),
) -> Task:
    """Add a session that began outside Onward, with what the user asked and the guard found."""
    messages = [MessageAdded(session.role, text) for text in said]
    delivered = [MessagesDelivered(tuple(each.id for each in messages))] if messages else []
    adopted = SessionAdopted(session.role, session.agent, session.id)
    entries: list[Entry] = [*messages, *delivered, *verdicts, adopted]
    return store_draft(registry, draft.with_session(session), *entries)


def note_session(registry: Registry, task: Task, session: Session) -> Task:
    """Make a session the current one of its role, or update what is known of it."""
    with registry.transaction():
        sessions = registry.task_by_id(task.id).with_session(session).sessions
        return change(registry, task, sessions=sessions)


def update_worktree(
    registry: Registry, task: Task, worktree: Worktree, tracked: TrackedFiles | None = None
) -> Task:
    """Record how far the worktree has got, and what Onward itself has put into it."""
    return change(registry, task, worktree=worktree, tracked=tracked or task.tracked)


def tie_to_issue(registry: Registry, task: Task, issue: IssueLink, base: str | None = None) -> Task:
    """Make it an issue's task. `base` becomes its base, unless it has one."""
    options = replace(task.options, base=task.options.base or base)
    return change(registry, task, issue=issue, options=options)


def set_lease(registry: Registry, task: Task, lease: Lease | None) -> None:
    writing.put_lease(registry.database, task, lease)


def close(registry: Registry, draft: Task) -> Task:
    """Put a task away and clear its lease. The draft says where it is from now on."""
    entries = [] if draft.state is TaskState.CLOSED else [Closed()]
    with registry.transaction():
        set_lease(registry, draft, None)
        return store_draft(registry, draft, *entries)


def record_restore(registry: Registry, task: Task, size: ChangeSize | None) -> Task:
    return change(registry, task, WorktreeRestored(size))


def reopen(registry: Registry, task: Task) -> Task:
    return change(registry, task, Reopened())
