"""`issue reset`: put an issue back in `todo`."""

from pathlib import Path

from onward.actions.issue._issue_work import IssueWork
from onward.actions.issue._outside_text import screened
from onward.actions.issue._tracker import reported
from onward.actions.task.stop import stop_task
from onward.actions.transfer._routes import require_not_offered
from onward.model.issue import Column, IssueReport
from onward.system.home import Home

OF_MERGED_WORK = ("pr", "prMerged", "prMergedAt", "branch")


def reset_issue(home: Home, folder: Path | None, number: int) -> IssueReport:
    """Stop the issue's run, and put the issue back in `todo`.

    Its branch, worktree, sessions and any open pull request stay.
    """
    work = IssueWork(home, folder, number)
    require_not_offered(work.card)
    pull, task = work.pull(), work.local_task()
    if task:
        stop_task(home, task.id)
    if not work.card.issue.is_open:
        work.forge.set_open(number, is_open=True)
    spent = OF_MERGED_WORK if pull and pull.merged_at else ()
    unset = dict.fromkeys(("implementStatus", "reviewPassed", *spent))
    card = work.tracker.update(number, column=Column.TODO.value, **unset)
    return reported(work.tracker, screened(home, work.tracker, card), task)
