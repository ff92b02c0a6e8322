"""`land --pr`: check the work, push it, open or update its pull request, and post the verdict."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.issue._partly_done import having_done
from onward.actions.land._remove_worktree import require_worktree
from onward.actions.land._stacked_tasks import follow_landed_base
from onward.actions.land.land import land_task
from onward.actions.pull._issue_state import issue_number, move_to_review
from onward.actions.pull._merged import finish_merged, start_after_squash
from onward.actions.pull._publishing import publish, publish_failure
from onward.actions.pull._senders_pull import continue_senders_pull
from onward.actions.pull._task_pull import (
    is_all_merged,
    latest_push,
    link_to,
    pull_of,
    remember_pull,
    stored_task,
    tracker_of,
)
from onward.actions.task._chosen_options import Choices
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.issue import Pull
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.model.worktree import Landing, LandingWay
from onward.runs.follow import Progress
from onward.store.registry import Registry
from onward.system.git import git, tree_of
from onward.system.home import Home
from onward.worktrees.checkouts import branch_tip, is_branch_name
from onward.worktrees.pushing import fetch_branch


class Published(NamedTuple):
    """What came of publishing. Without a `pull`, nothing was pushed, and the report says why."""

    report: Report
    pull: Pull | None = None
    landing: Landing | None = None


def land_as_asked(
    home: Home,
    name: str,
    way: LandingWay,
    choices: Choices,
    tell: Tell,
    progress: Progress,
    *,
    ask_about_findings: bool = False,
) -> Report:
    """Land a task on its base, or with `way.pr` through its pull request.

    If that pull request is merged and the task has no newer work, only finish the task.
    """
    task, ask = stored_task(home, name), ask_about_findings
    if not way.pr or task.history.final_landing:
        return land_task(home, name, way, choices, tell, progress, ask_about_findings=ask)
    tracker = tracker_of(home, task)
    tracker.forge.project()  # so that a token without access is found before the push
    with Registry(home) as registry:
        task, warning = continue_senders_pull(registry, tracker, task)
    pull = pull_of(tracker.forge, task)
    if pull and is_all_merged(task, tracker.remote, pull):
        with Registry(home) as registry:
            require_available(registry, task, choices.owner)
        return finish_merged(home, tracker, task, pull.number, tell)
    if warning:
        tell("note", warning.message)
    report, pull, _ = open_pull(home, tracker, task.id, pull, way, choices, tell, progress, ask=ask)
    report.findings.extend([warning] if warning else [])
    if pull:
        tell("note", link_to(tracker.forge, pull).message)
    return report


def open_pull(
    home: Home,
    tracker: Tracker,
    name: str,
    pull: Pull | None,
    way: LandingWay,
    choices: Choices,
    tell: Tell,
    progress: Progress,
    *,
    ask: bool = False,
) -> Published:
    """Check the work, push it without force, open or update its pull request, and post the status.

    `pull` is the task's pull request so far. If it is closed or merged, a new one is opened.
    With `ask`, a review's open findings are raised as a question.
    """
    choices = _with_base(home, tracker, name, pull, choices, tell)
    if pull and pull.merged_at:
        start_after_squash(home, tracker, stored_task(home, name), pull, tell)
    way = replace(way, push=True, pr=True)
    report = land_task(home, name, way, choices, tell, progress, ask_about_findings=ask)
    task = stored_task(home, name)
    push = latest_push(task)
    if not (report.exit_code is Exit.OK and report.landing and push):
        if push and push.verdict.failed_checks:
            publish_failure(tracker.forge, task, push, pull)
        return Published(report)
    if not ((pull and pull.is_open) or way.issue_verb):
        _require_a_change(task, push.landing)
    issue = issue_number(tracker, task)
    with having_done("The work is pushed, but its pull request is not up to date."):
        pull, notes = publish(tracker, task, push, pull, issue=issue, is_draft=way.draft)
        task = remember_pull(home, task, tracker.forge, pull)
        if issue:
            move_to_review(tracker, issue, pull, push.landing.commit)
    notes.insert(0, link_to(tracker.forge, pull))
    return Published(_with_pull(home, report, task, notes), pull, push.landing)


def _with_base(
    home: Home, tracker: Tracker, name: str, pull: Pull | None, choices: Choices, tell: Tell
) -> Choices:
    """Return the choices with the pull request's base, if a person has changed it on the forge."""
    with Registry(home) as registry:
        task = follow_landed_base(registry, registry.task(name))
    worktree, link = require_worktree(task, "land"), task.history.pull
    if not (pull and pull.is_open):
        _require_pushed_base(tracker, task, choices.base or worktree.base)
    elif not choices.base and pull.base not in (worktree.base, link and link.base):
        _provide_local_branch(Path(worktree.main), tracker.remote, pull.base)
        tell("note", f"The pull request's base is {pull.base}, so the task's is too from now on.")
        return replace(choices, base=pull.base)
    return choices


def _provide_local_branch(main: Path, remote: str, name: str) -> None:
    if is_branch_name(main, name) and not branch_tip(main, name):
        if theirs := fetch_branch(main, remote, name):
            git(main, "branch", "--", name, theirs)


def _require_a_change(task: Task, landing: Landing) -> None:
    """Refuse to open an empty pull request, as when the base got the work in another way."""
    main = Path(require_worktree(task, "land").main)
    if tree_of(main, landing.commit) == tree_of(main, landing.onto):
        message = f"{landing.pushed_to}/{landing.base} has all of this work already."
        close = Remedy.onward("Close the task", "task close", task.handle, remove=True)
        raise OnwardError(ErrorKind.NOTHING_TO_LAND, message, "No pull request was opened.", close)


def _require_pushed_base(tracker: Tracker, task: Task, base: str) -> None:
    main, remote = Path(require_worktree(task, "land").main), tracker.remote
    if not fetch_branch(main, remote, base.removeprefix(f"{remote}/")):
        raise OnwardError(
            ErrorKind.BAD_BASE,
            f"A pull request needs its base on {remote}, which has no branch {base}.",
            "Nothing was pushed.",
            Remedy.outside("Push the base first", "git", "push", remote, base, folder=main),
            *([] if task.lands_plan else [Remedy.retry("Use another", base=Placeholder("BRANCH"))]),
        )


def _with_pull(home: Home, report: Report, task: Task, notes: list[Finding]) -> Report:
    """Return the push's report with what the task says now that it has its pull request."""
    with Registry(home) as registry:
        now = report_on(registry, task)
    return replace(
        report,
        headline=now.headline,
        next=now.next,
        pull_request=task.history.pull,
        findings=[*notes, *report.findings],
    )
