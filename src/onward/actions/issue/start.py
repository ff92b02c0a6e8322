"""`issue start`: give an issue and its plan to an agent."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._issue_work import IssueWork
from onward.actions.issue._names import plan_path
from onward.actions.issue._tracker import main_of, tracker_for
from onward.actions.issue.reset import OF_MERGED_WORK
from onward.actions.task._chosen_options import Choices
from onward.actions.task.continue_ import continue_task
from onward.actions.transfer._routes import require_open
from onward.forges.cards import same
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.issue import Column
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import one_line, some
from onward.runs import issue_prompts
from onward.system.files import UnfitFileError, read_bounded
from onward.system.home import Home

MAX_PLAN_BYTES = 300_000


def start_issue(
    home: Home, number: int, prompt: str | None, choices: Choices, tell: Tell
) -> Report:
    """Start a run and return at once. The issue is marked first, so that nobody else begins it."""
    work = IssueWork(home, choices.folder, number)
    require_open(work.card)
    me, assignees = work.forge.me(), work.card.issue.assignees
    if assignees and not any(same(me, each) for each in assignees):
        message = f"The issue {number} is assigned to {some(list(assignees))}."
        raise OnwardError(
            ErrorKind.TASK_HELD, message, "Ask them to send it, or assign yourself on the forge."
        )
    work.require_approved()
    _forget_finished_work(work)
    task = work.task(choices, work.pull())
    assert task.issue
    plan = _plan_of(work, task)
    if work.card.plan and plan is None:
        tell("note", f"Its plan {one_line(work.card.plan, 200)} is not in {work.main}.")
    has_begun = task.last_session(Role.IMPLEMENT) is not None
    asked = issue_prompts.implement(work.card.issue, work.card.plan, plan)
    request = prompt if has_begun else "\n\n".join(filter(None, (asked, prompt)))
    if not assignees:
        work.forge.assign(number, [me])
    work.tracker.update(
        number, column=Column.IN_PROGRESS.value, implementStatus="running", branch=task.issue.branch
    )
    try:
        role = choices.role or Role.IMPLEMENT
        report = continue_task(
            home, task.id, request, replace(choices, folder=None, worktree=True, role=role)
        )
    except (OnwardError, OSError):
        with suppress(OnwardError):
            _restore_issue_state(work)
        raise
    return report


def _forget_finished_work(work: IssueWork) -> None:
    """Forget the merged pull request and branch of an issue that was reopened on the forge."""
    if work.tracker.derives_columns and work.card.state.get("prMerged"):
        unset = dict.fromkeys((*OF_MERGED_WORK, "reviewPassed"))
        work.card = work.card._replace(state=work.tracker.update(work.number, **unset).state)


def _restore_issue_state(work: IssueWork) -> None:
    fields = {name: work.card.state.get(name) for name in ("implementStatus", "branch")}
    work.tracker.update(work.number, column=work.card.column.value, **fields)
    if not work.card.issue.assignees:
        work.forge.assign(work.number, [])


def _plan_of(work: IssueWork, task: Task) -> str | None:
    named = work.card.plan
    for root in (Path(task.folder), work.main) if named and "\0" not in named else ():
        if name := plan_path(root, root / (named or "")):
            try:
                return read_bounded(root / name, MAX_PLAN_BYTES).decode("utf-8-sig", "replace")
            except UnfitFileError as error:
                raise OnwardError(
                    ErrorKind.BAD_PLAN, f"The plan {name} cannot be used: {error}.", "Split it."
                ) from error
    return None


def note_failure(home: Home, folder: Path | None, report: Report) -> None:
    """Mark the issue as failed if its run failed. Call this after waiting for the run.

    Success is recorded later, when the pull request opens.
    """
    if report.issue and report.exit_code in (Exit.ERROR, Exit.REJECTED):
        with suppress(OnwardError):
            tracker_for(home, main_of(folder)).update(report.issue, implementStatus="failed")
