"""A task whose pull request is merged: finishing it, or going on with its newer work."""

from pathlib import Path

from onward.actions.issue._partly_done import having_done
from onward.actions.land._after_squash import start_at
from onward.actions.land._follow_forge import catch_up_base
from onward.actions.land._remove_worktree import require_worktree
from onward.actions.land.land import landed_elsewhere
from onward.actions.pull._issue_state import issue_number, move_to_done
from onward.actions.pull._task_pull import fetch_head, link_to
from onward.forges.tracker import Tracker
from onward.model.issue import Pull
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.git import ask, commit_of, is_ancestor
from onward.system.home import Home


def finish_merged(home: Home, tracker: Tracker, task: Task, number: int, tell: Tell) -> Report:
    """Close the task and its issue, remove its worktree, and bring the local base up to date."""
    with having_done(f"The pull request {number} is merged, but the clean-up is not done."):
        pull = tracker.forge.pull(number)
        if issue := issue_number(tracker, task):
            move_to_done(tracker, issue, pull)
        report = landed_elsewhere(home, task.id, tracker.remote, pull, tell)
    link = link_to(tracker.forge, pull)
    tell("note", link.message)
    report.findings.insert(0, link)
    return report


def start_after_squash(home: Home, tracker: Tracker, task: Task, pull: Pull, tell: Tell) -> None:
    """If the forge squashed or rebased the merged work, note that the task's rest starts there.

    Unlike `follow_squash`, this also finds work that a teammate has added to.
    """
    worktree, merged = require_worktree(task, "land"), pull.merge_commit
    main = Path(worktree.main)
    if not merged or merged == worktree.start_squashed_as or pull.base != worktree.base:
        return
    fetch_head(main, tracker.remote, pull)
    start = ask(main, "merge-base", f"refs/heads/{worktree.branch}", pull.head)
    if start and commit_of(main, merged) and not is_ancestor(main, start, merged):
        catch_up_base(home, worktree, tracker.remote, tell)
        with Registry(home) as registry:
            start_at(registry, task, start, merged)
