"""`issue done`: check the work with its base, merge its pull request, and clean up."""

import time
from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._issue_work import IssueWork
from onward.actions.issue._partly_done import having_done
from onward.actions.issue._pull_request import (
    landing_in,
    link_to,
    publish,
    push_work,
    remote_tip,
)
from onward.actions.land._unfinished_work import show_open_findings
from onward.actions.land.land import MAX_ROUNDS, landed_elsewhere
from onward.actions.task._chosen_options import Choices
from onward.actions.task._project_settings import removal_hook
from onward.actions.task.close import close_task
from onward.actions.transfer._routes import require_not_offered, require_open
from onward.forges.cards import last_reviewed
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.issue import Column, Pull
from onward.model.pull import MergeOutcome
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.verdict import Finding, Judgement
from onward.model.worktree import Landing, LandingWay
from onward.runs.follow import Progress
from onward.store.registry import Registry
from onward.system.git import answer, is_ancestor
from onward.system.home import Home

# After a push, the forge takes some seconds to see that a pull request can be merged.
_MERGE_PATIENCE, _MERGE_PAUSE = 90, 0.5


def finish_issue(
    home: Home,
    number: int,
    way: LandingWay,
    choices: Choices,
    tell: Tell,
    progress: Progress,
    *,
    ask_about_findings: bool = False,
) -> Report:
    """Merge the issue's pull request, opening one if it has none, and clean up.

    If it is merged already, only clean up.
    """
    work = IssueWork(home, choices.folder, number)
    require_not_offered(work.card)
    task = work.local_task()
    if not (work.card.pr or work.card.text("branch") or (task and task.own_worktree)):
        return _close_with_no_work(work, task, choices)
    pull, notes = work.require_pull() if work.card.pr else work.pull(), []
    if pull is None:
        require_open(work.card)
    if pull is None or pull.is_open:
        task = work.task_in_worktree(choices, pull, tell)
        with Registry(home) as registry:
            removal_hook(registry, work.main)  # so that it is trusted before anything is merged
            if ask_about_findings:
                show_open_findings(task, registry, tell, ask=True)
        if not (pull and _has_passed_review(work, Path(task.folder), pull)):
            notes.append(Finding("not_reviewed", "No review has passed the work as it was merged."))
        way = replace(way, issue_verb="issue_done")
        outcome = _merge(work, task.id, pull, way, choices, tell, progress)
        if isinstance(outcome, Report):
            return outcome
        pull = outcome
    with having_done(f"The pull request {pull.number} is merged, but the clean-up is not done."):
        report = _clean_up(work, task or work.task(choices), pull.number, tell)
    link = link_to(work, pull)
    tell("note", link.message)
    report.findings[:0] = [link, *notes]
    return report


def _clean_up(work: IssueWork, task: Task, merged: int, tell: Tell) -> Report:
    """Record that the pull request is merged, and close the issue and its task."""
    pull = work.forge.pull(merged)
    work.tracker.update(
        work.number,
        column=Column.DONE.value,
        pr=str(pull.number),
        prMerged=True,
        prMergedAt=pull.merged_at,
    )
    _close(work)
    return landed_elsewhere(work.home, task.id, work.tracker.remote, pull, tell)


def _has_passed_review(work: IssueWork, root: Path, pull: Pull) -> bool:
    """Return whether a review has passed the work, and nothing was added since anywhere."""
    reviewed = last_reviewed(work.forge.comments(pull.number), work.tracker.writers)
    is_pushed = is_ancestor(root, "HEAD", pull.head) and not answer(root, "diff", "HEAD", "--stat")
    return (
        work.card.state.get("reviewPassed") is True and reviewed in (None, pull.head) and is_pushed
    )


def _merge(
    work: IssueWork,
    name: str,
    pull: Pull | None,
    way: LandingWay,
    choices: Choices,
    tell: Tell,
    progress: Progress,
) -> Pull | Report:
    """Push and merge. Return the merged pull request, or the report of a push that failed."""
    style = "squash" if way.squash else work.forge.project().merge_style
    for _ in range(MAX_ROUNDS):
        pushed = push_work(work, name, way, choices, tell, progress)
        if not (landing := landing_in(pushed)):
            return pushed
        is_verified = pushed.verdict is Judgement.VERIFIED
        current = work.forge.pull(pull.number) if pull else None
        pull = publish(work, landing, current, is_verified=is_verified)
        tell("step", f"Merging the pull request {pull.number}")
        if _merge_as_checked(work, pull, landing, style):
            return pull
        tell("note", "Its base or its branch has moved meanwhile.")
    message = f"The base or the branch has moved {MAX_ROUNDS} times, and nothing was merged."
    raise OnwardError(ErrorKind.BASE_UNSETTLED, message, "", Remedy.retry())


def _merge_as_checked(work: IssueWork, pull: Pull, landing: Landing, style: str) -> bool:
    deadline = time.monotonic() + _MERGE_PATIENCE
    while (remote_tip(work, pull.base), remote_tip(work, pull.branch)) == (
        landing.onto,
        landing.commit,
    ):
        merge = work.forge.merge(pull.number, landing.commit, style)
        if merge.outcome is MergeOutcome.MERGED:
            return True
        if merge.outcome not in (MergeOutcome.NOT_READY, MergeOutcome.HEAD_MOVED):
            message = f"{work.forge.site} will not merge the pull request. {merge.reason}."
            url = work.forge.url_of(pull.number, is_pull=True)
            advice = f"The work is pushed. See what it needs at {url}"
            raise OnwardError(ErrorKind.MERGE_REFUSED, message, advice, Remedy.retry())
        if time.monotonic() > deadline:
            message = "It has no conflict, but the forge is still not ready to merge it."
            raise OnwardError(
                ErrorKind.MERGE_REFUSED,
                message,
                f"See {work.forge.url_of(pull.number, is_pull=True)}.",
                Remedy.retry(),
            )
        time.sleep(_MERGE_PAUSE)
    return False


def _close(work: IssueWork) -> None:
    if work.forge.issue(work.number).is_open:
        work.forge.set_open(work.number, is_open=False)


def _close_with_no_work(work: IssueWork, task: Task | None, choices: Choices) -> Report:
    work.require_no_work_in_place(task)
    work.tracker.refuse_ignored_state(work.number)
    report = close_task(work.home, (task or work.task(choices)).id)
    work.tracker.update(work.number, column=Column.DONE.value)
    _close(work)
    return replace(report, exit_code=Exit.OK, headline="Closed, with nothing to merge")
