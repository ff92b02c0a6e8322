"""What a task's work has changed, as it was last measured."""

from onward.model.entries import RunEnded, RunStarted, VerdictGiven, WorktreeRestored
from onward.model.history import History
from onward.model.verdict import Changes


def latest_changes(history: History) -> Changes:
    """Return the latest run's changed files, and the size of all the work.

    If the worktree was brought back since, the size is that of what came back.
    """
    size = None
    for entry in reversed(history.attempt):
        if isinstance(entry, RunStarted) and not entry.spec.is_review:
            break
        if isinstance(entry, WorktreeRestored):
            size = size or entry.size
        found = entry.facts.changes if isinstance(entry, RunEnded) else None
        if found := entry.changes if isinstance(entry, VerdictGiven) else found:
            return Changes(found.files if entry.sender is None else None, size or found.whole_task)
    return Changes(None, size)
