"""`issue done`: check the work with its base, merge its pull request, and clean up."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._issue_work import IssueWork, for_landing
from onward.actions.issue._partly_done import having_done
from onward.actions.land._unfinished_work import show_open_findings
from onward.actions.pull._issue_state import close_issue
from onward.actions.pull._merged import finish_merged
from onward.actions.pull.merge import publish_and_merge
from onward.actions.task._chosen_options import Choices
from onward.actions.task._project_settings import removal_hook
from onward.actions.task.close import close_task
from onward.actions.transfer._routes import require_not_offered, require_open
from onward.forges.cards import last_reviewed
from onward.model.errors import Exit
from onward.model.issue import Column, Pull
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.model.worktree import LandingWay
from onward.runs.follow import Progress
from onward.store.registry import Registry
from onward.system.git import answer, is_ancestor
from onward.system.home import Home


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

    If it is merged already, only clean up. If it joins a merge queue, leave the task open.
    """
    work = IssueWork(home, choices.folder, number)
    require_not_offered(work.card)
    task = work.local_task()
    if not (work.card.pr or work.card.text("branch") or (task and task.own_worktree)):
        return _close_with_no_work(work, task, choices)
    pull = work.require_pull() if work.card.pr else work.pull()
    if pull is None:
        require_open(work.card)
    elif not pull.is_open:
        with having_done(
            f"The pull request {pull.number} is merged, but the clean-up is not done."
        ):
            task = task or work.task(choices)
        return finish_merged(home, work.tracker, task, pull.number, tell)
    task = work.task_in_worktree(choices, pull, tell)
    with Registry(home) as registry:
        removal_hook(registry, work.main)  # so that it is trusted before anything is merged
        if ask_about_findings:
            show_open_findings(task, registry, tell, ask=True)
    is_reviewed = pull and _has_passed_review(work, Path(task.folder), pull)
    way, choices = replace(way, issue_verb="issue_done"), for_landing(choices)
    report = publish_and_merge(home, work.tracker, task.id, pull, way, choices, tell, progress)
    if report.landing and report.landing.is_final and not is_reviewed:
        message = "No review has passed the work as it was merged."
        report.findings.insert(1, Finding("not_reviewed", message))
    return report


def _has_passed_review(work: IssueWork, root: Path, pull: Pull) -> bool:
    """Return whether a review has passed the work, and nothing was added since anywhere."""
    reviewed = last_reviewed(work.forge.comments(pull.number), work.tracker.writers)
    is_pushed = is_ancestor(root, "HEAD", pull.head) and not answer(root, "diff", "HEAD", "--stat")
    return (
        work.card.state.get("reviewPassed") is True and reviewed in (None, pull.head) and is_pushed
    )


def _close_with_no_work(work: IssueWork, task: Task | None, choices: Choices) -> Report:
    work.require_no_work_in_place(task)
    work.tracker.refuse_ignored_state(work.number)
    report = close_task(work.home, (task or work.task(choices)).id)
    work.tracker.update(work.number, column=Column.DONE.value)
    close_issue(work.tracker, work.number)
    return replace(report, exit_code=Exit.OK, headline="Closed, with nothing to merge")
