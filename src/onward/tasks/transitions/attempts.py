"""Recording that a task starts again."""

from msgspec.structs import replace

from onward.model.entries import Entry, Inspected, MessagesWithdrawn, Retried
from onward.model.history import last
from onward.model.role import Role
from onward.model.task import Task
from onward.store.registry import Registry
from onward.tasks.transitions._change import store_draft


def start_again(registry: Registry, draft: Task, retried: Retried) -> Task:
    """End the current attempt, with its sessions, its holds and the messages for its reviewer.

    The draft says where the next attempt works. The caller has the task's lock.
    """
    entries: list[Entry] = [retried]
    if (inspected := last(draft.history.entries, Inspected)) and inspected.holds:
        entries.append(Inspected(()))
    if for_reviewer := draft.history.waiting_messages(Role.REVIEW):
        unwanted = tuple(each.id for each in for_reviewer if each.id not in retried.requests)
        entries.append(MessagesWithdrawn(unwanted))
    sessions = tuple(
        replace(each, unusable=True) if each.id in retried.sessions else each
        for each in draft.sessions
    )
    return store_draft(registry, replace(draft, sessions=sessions), *entries)
