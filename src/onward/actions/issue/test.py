"""`issue test`: have an agent try an issue's pull request as a user would."""

from msgspec.structs import replace

from onward.actions.issue._issue_work import IssueWork
from onward.actions.task._chosen_options import Choices
from onward.actions.task.continue_ import continue_task
from onward.actions.transfer._routes import require_not_offered
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import Tell
from onward.runs import issue_prompts
from onward.system.home import Home
from onward.worktrees.pushing import catch_up


def test_issue(home: Home, number: int, prompt: str | None, choices: Choices, tell: Tell) -> Report:
    """Start a tester in the pull request's worktree or, once it is merged, in the main checkout."""
    work = IssueWork(home, choices.folder, number)
    require_not_offered(work.card)
    pull = work.require_pull()
    work.require_approved()
    task = work.task_in_worktree(choices, pull, tell) if pull.is_open else work.task(choices)
    if task.own_worktree and pull.is_open and not catch_up(task.own_worktree, pull.head):
        tell("note", "The worktree differs from the pull request, and is tested as it is.")
    asked = "\n\n".join(filter(None, (issue_prompts.test(work.card.issue, pull), prompt)))
    where = replace(choices, folder=None, worktree=False, in_main_checkout=not pull.is_open)
    return continue_task(home, task.id, asked, replace(where, role=Role.TEST))
