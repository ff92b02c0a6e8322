"""The one write that every transition is made of."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onward.model.entries import Entry
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan_history import PlanTaskCreated, subject_of
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.store import writing
from onward.store.registry import Registry


def change(registry: Registry, task: Task, *entries: Entry, **fields: Any) -> Task:
    """Add entries to a stored task's history and set some of its fields, in one transaction."""
    with registry.transaction():
        if fields:
            writing.put_task(registry.database, replace(registry.task_by_id(task.id), **fields))
        writing.append(registry.database, task.id, entries)
        return registry.task_by_id(task.id)


def store_draft(registry: Registry, draft: Task, *entries: Entry) -> Task:
    """Store all the fields of a task that is new, or whose lock the caller has.

    A new task is stored with the history that its draft has, and is noted in its plan's history.
    """
    with registry.transaction():
        if not registry.is_stored(draft):
            was_made_meanwhile = not draft.name_was_used and registry.tasks_named(draft.name)
            if was_made_meanwhile or registry.is_name_taken(draft.name, Path(draft.project_folder)):
                message = f"{draft.name} is now the name of another task."
                raise OnwardError(ErrorKind.TASK_CONFLICT, message, "", Remedy.retry())
            entries = (*draft.history.entries, *entries)
            if draft.plan:
                created = PlanTaskCreated(draft.plan.task, draft.id)
                writing.append(registry.database, subject_of(draft.plan.id), [created])
        writing.put_task(registry.database, draft)
        return change(registry, draft, *entries)
