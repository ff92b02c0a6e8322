"""Keeping the state of a task's issue in step with its pull request."""

from onward.forges.cards import last_reviewed
from onward.forges.tracker import Tracker
from onward.model.issue import Column, Pull
from onward.model.task import Task


def issue_number(tracker: Tracker, task: Task) -> int | None:
    """Return the number of the task's issue, if it has one in this repository."""
    number = task.issue.number if task.issue and tracker.is_ours(task.issue) else None
    return number if number and tracker.has_issue(number) else None


def move_to_review(tracker: Tracker, number: int, pull: Pull, commit: str) -> None:
    """Put the issue in `review`. A review of another commit no longer counts as passed."""
    reviewed = last_reviewed(tracker.forge.comments(pull.number), tracker.writers)
    has_moved = (reviewed or pull.head) != commit or tracker.card(number).pr != pull.number
    reset = {"reviewPassed": False} if has_moved else {}
    fields = {"implementStatus": "done", "branch": pull.branch, "pr": str(pull.number)}
    tracker.update(number, column=Column.REVIEW.value, **fields, **reset)


def move_to_done(tracker: Tracker, number: int, merged: Pull) -> None:
    fields = {"pr": str(merged.number), "prMerged": True, "prMergedAt": merged.merged_at}
    tracker.update(number, column=Column.DONE.value, **fields)
    close_issue(tracker, number)


def close_issue(tracker: Tracker, number: int) -> None:
    if tracker.forge.issue(number).is_open:
        tracker.forge.set_open(number, is_open=False)
