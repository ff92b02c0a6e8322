"""Merging a task's pull request: only the commit that was checked, and only as the base allows."""

import time
from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._carried_plan import require_nothing_undone
from onward.actions.land._remove_worktree import require_worktree
from onward.actions.land.land import MAX_ROUNDS
from onward.actions.pull._merged import finish_merged
from onward.actions.pull._task_pull import (
    Push,
    has_unpushed_work,
    latest_push,
    link_to,
    remember_pull,
    remote_tip,
    require_not_closed,
    stored_task,
)
from onward.actions.pull.open import open_pull
from onward.actions.task._chosen_options import Choices
from onward.actions.task._inspect import report_on
from onward.forges.protocol import Forge
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.issue import Pull
from onward.model.pull import CheckState, Merge, MergeOutcome
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import one_line, some
from onward.model.verdict import Judgement
from onward.model.worktree import Landing, LandingWay
from onward.runs.follow import Progress
from onward.store.registry import Registry
from onward.system.home import Home

# After a push, the forge takes some seconds to see that a pull request can be merged.
_PATIENCE, _FIRST_PAUSE, _LONGEST_PAUSE = 90, 0.5, 5
_MOVED = (MergeOutcome.HEAD_MOVED, MergeOutcome.NEEDS_BASE)
_UNSETTLED = (*_MOVED, MergeOutcome.NOT_READY)
_REFUSALS = {
    MergeOutcome.NEEDS_CHECKS: "Its required status checks have not passed.",
    MergeOutcome.NEEDS_REVIEWS: "It lacks a required review.",
    MergeOutcome.IS_DRAFT: "It is a draft.",
    MergeOutcome.NOT_READY: "It has no conflict, but the forge is still not ready to merge it.",
}


def publish_and_merge(
    home: Home,
    tracker: Tracker,
    name: str,
    pull: Pull | None,
    way: LandingWay,
    choices: Choices,
    tell: Tell,
    progress: Progress,
) -> Report:
    """Check and push the work, merge its pull request, and finish the task.

    If the base or the branch moves meanwhile, do it all again. If the pull request joins a merge
    queue, the task stays open, and the report's exit code says that it is still under way.
    """
    task = stored_task(home, name)
    # A push would take it out of the queue, which tests it with the newest base anyway.
    skips_push = pull is not None and _is_queued(task, pull) and not has_unpushed_work(task)
    for _ in range(MAX_ROUNDS):
        if not (skips_push and pull):
            report, pull, _ = open_pull(home, tracker, name, pull, way, choices, tell, progress)
            if pull is None:
                return report
        tell("step", f"Seeing whether the pull request {pull.number} can be merged")
        merge = merge_pull(home, tracker, name, pull, squash=way.squash)
        if merge.outcome is MergeOutcome.MERGED:
            return finish_merged(home, tracker, task, pull.number, tell)
        if merge.outcome is MergeOutcome.QUEUED:
            tell("note", link_to(tracker.forge, pull).message)
            return _queued(home, tracker.forge, name, pull)
        if merge.outcome not in (_UNSETTLED if skips_push else _MOVED):
            raise _refused(tracker.forge, task, pull, merge)
        tell("note", "Its base or its branch has moved meanwhile.")
        skips_push = False
    message = f"The base or the branch has moved {MAX_ROUNDS} times, and nothing was merged."
    raise OnwardError(ErrorKind.BASE_UNSETTLED, message, "", Remedy.retry())


def merge_pull(
    home: Home, tracker: Tracker, name: str, pull: Pull, *, squash: bool = False
) -> Merge:
    """Ask the forge to merge the commit that `open_pull` last pushed, and no other.

    After HEAD_MOVED or NEEDS_BASE, call `open_pull` again. After MERGED, call `finish_merged`.
    The work must be verified.
    """
    task, forge = stored_task(home, name), tracker.forge
    pull, push = forge.pull(pull.number), latest_push(task)
    if pull.merged_at:
        return Merge(MergeOutcome.MERGED)
    require_not_closed(task, pull)
    if pull.is_queued and push and push.landing.commit == pull.head:
        merge = Merge(MergeOutcome.QUEUED)
    elif push is None:
        return Merge(MergeOutcome.HEAD_MOVED, "Its last commit was not checked here.")
    else:
        _require_same_base(forge, pull, push.landing)
        _require_verified(forge, task, pull, push)
        with Registry(home) as registry:
            require_nothing_undone(registry, task, push.landing.commit)
        style = "squash" if squash else forge.project().merge_style
        merge = _merge_as_checked(tracker, task, pull, push.landing, style)
    is_queued = merge.outcome is MergeOutcome.QUEUED
    remember_pull(home, task, forge, pull, queued=push.landing.commit if is_queued else None)
    return merge


def _merge_as_checked(
    tracker: Tracker, task: Task, pull: Pull, landing: Landing, style: str
) -> Merge:
    """Merge, and ask again for as long as the forge only lags behind what git shows."""
    deadline, pause = time.monotonic() + _PATIENCE, _FIRST_PAUSE
    was_queued = _is_queued(task, pull)
    while True:
        held = _unmet_checks(tracker.forge, pull, landing.commit)
        if moved := _what_moved(tracker, task, pull, landing, with_base=not (was_queued or held)):
            is_merged = tracker.forge.pull(pull.number).merged_at  # which moves the base too
            return Merge(MergeOutcome.MERGED if is_merged else moved)
        merge = held or tracker.forge.merge(pull.number, landing.commit, style)
        if merge.outcome not in _UNSETTLED or was_queued:
            return merge
        if time.monotonic() > deadline:
            return replace(merge, outcome=MergeOutcome.NOT_READY)
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)


def _what_moved(
    tracker: Tracker, task: Task, pull: Pull, landing: Landing, *, with_base: bool
) -> MergeOutcome | None:
    main = Path(require_worktree(task, "land").main)
    if remote_tip(main, tracker.remote, pull.branch) != landing.commit:
        return MergeOutcome.HEAD_MOVED
    if with_base and remote_tip(main, tracker.remote, pull.base) != landing.onto:
        return MergeOutcome.NEEDS_BASE
    return None


def _unmet_checks(forge: Forge, pull: Pull, commit: str) -> Merge | None:
    """Name the required checks that have not passed. A forge lets an administrator skip them."""
    required = (each for each in forge.checks(commit, pull.base) if each.is_required)
    unmet = [
        f"{one_line(each.name)} ({each.state})"
        for each in required
        if each.state is not CheckState.PASSED
    ]
    return Merge(MergeOutcome.NEEDS_CHECKS, f"{some(unmet, 10)}.") if unmet else None


def _is_queued(task: Task, pull: Pull) -> bool:
    """Return whether the commit last pushed is in a merge queue, as far as can be known."""
    link, push = task.history.pull, latest_push(task)
    is_ours = push is not None and push.landing.commit == pull.head
    return is_ours and (pull.is_queued or (link is not None and link.queued == pull.head))


def _queued(home: Home, forge: Forge, name: str, pull: Pull) -> Report:
    with Registry(home) as registry:
        report = report_on(registry, registry.task(name))
    headline = (
        f"Not merged yet: the pull request {pull.number} is in the merge queue. "
        "Run this again once it is merged, to clean up"
    )
    findings = [link_to(forge, pull), *report.findings]
    return replace(report, headline=headline, findings=findings, exit_code=Exit.RUNNING)


def _require_same_base(forge: Forge, pull: Pull, landing: Landing) -> None:
    if pull.base != landing.base:
        raise OnwardError(
            ErrorKind.MERGE_REFUSED,
            f"The work was checked with {landing.base}, but the pull request's base is "
            f"{pull.base}. Nothing was merged.",
            f"Change its base at {forge.url_of(pull.number, is_pull=True)}",
            Remedy.retry(),
        )


def _require_verified(forge: Forge, task: Task, pull: Pull, push: Push) -> None:
    if push.verdict.judgement is Judgement.VERIFIED:
        return
    if task.options.has_checks:
        advice, remedy = "", Remedy.onward("Check it again", "land", task.handle, pr=True)
    else:
        url = forge.url_of(pull.number, is_pull=True)
        advice = f"If no command can check it, merge it at {url} and then try again, to clean up."
        check = Placeholder("COMMAND")
        remedy = Remedy.onward("Give it a check", "land", task.handle, pr=True, checks=check)
    message = (
        f"The task {task.name} is not verified, so its pull request was not merged: "
        f"{one_line(push.verdict.reason, 600).rstrip('.')}."
    )
    raise OnwardError(ErrorKind.UNVERIFIED, message, advice, remedy)


def _refused(forge: Forge, task: Task, pull: Pull, merge: Merge) -> OnwardError:
    why = f"{_REFUSALS[merge.outcome]} {one_line(merge.reason, 600)}".rstrip(". ")
    follow = Remedy.onward("Merge it once it is ready", "pr follow", task.handle, merge=True)
    return OnwardError(
        ErrorKind.MERGE_REFUSED,
        f"{forge.site} will not merge the pull request. {why}.",
        f"The work is pushed. See what it needs at {forge.url_of(pull.number, is_pull=True)}",
        Remedy.retry(),
        follow,
    )
