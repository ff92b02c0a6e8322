"""Recording what a worker of the fleet has done, and that its work has come home."""

from collections.abc import Iterable

from onward.model.entries import CameHome, Entry
from onward.model.task import Session, Task
from onward.store.registry import Registry
from onward.tasks.transitions._change import change


def record_checkpoint(
    registry: Registry, task: Task, entries: Iterable[Entry], sessions: Iterable[Session]
) -> Task:
    """Add those of a checkpoint's entries and sessions that the task lacks."""
    with registry.transaction():
        task = registry.task_by_id(task.id)
        known = {entry.id for entry in task.history.entries}
        new = {entry.id: entry for entry in entries if entry.id not in known}
        had = {session.id for session in task.sessions}
        all_sessions = (*task.sessions, *(each for each in sessions if each.id not in had))
        return change(registry, task, *new.values(), sessions=all_sessions)


def come_home(registry: Registry, draft: Task, came: CameHome) -> Task:
    """Record that the draft's worktree and sessions have a remote run's work."""
    return change(registry, draft, came, sessions=draft.sessions, tracked=draft.tracked)
