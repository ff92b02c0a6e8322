"""Finishing a task whose pull request is merged."""

from onward.actions.issue._partly_done import having_done
from onward.actions.land.land import landed_elsewhere
from onward.actions.pull._issue_state import issue_number, move_to_done
from onward.actions.pull._task_pull import link_to
from onward.forges.tracker import Tracker
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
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
