"""`issue review` and `issue done`: landing by way of a pull request."""

import time
from pathlib import Path

from msgspec.structs import replace

from onward.actions.choices import Choices
from onward.actions.closing import close_task
from onward.actions.issue_tasks import Work
from onward.actions.land import MAX_ROUNDS, Way, land_task, landed_elsewhere
from onward.actions.project import removal_hook
from onward.actions.review import has_current_review, review_task
from onward.actions.routes import require_not_offered, require_open
from onward.actions.status import task_status
from onward.actions.wait import wait_for
from onward.forges import markers
from onward.forges.cards import last_reviewed
from onward.model.errors import Exit, NeedsPersonError, OnwardError
from onward.model.issue import Column, Pull
from onward.model.report import Report, ReviewReport
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import fenced, one_line
from onward.model.verdict import Finding
from onward.model.worktree import Landing
from onward.redaction import mask
from onward.runs.following import Progress
from onward.store.registry import Registry
from onward.system.git import answer, commit_of, is_ancestor
from onward.system.home import Home
from onward.worktrees.pushing import fetch_branch

# After a push, the forge takes some seconds to see that a pull request can be merged.
_MERGE_PATIENCE, _MERGE_PAUSE = 90, 0.5
# What stands between these is Onward's to write again. The rest is people's.
_OURS = "<!-- onward-verdict -->", "<!-- /onward-verdict -->"


def review_issue(
    home: Home, number: int, choices: Choices, tell: Tell, progress: Progress
) -> Report:
    """`choices.agent` and `choices.model` are the reviewer's."""
    work = Work(home, choices.folder, number)
    require_open(work.card)
    pull = work.pull()
    pull = pull if pull and pull.is_open else None
    name = work.task_in_worktree(replace(choices, agent=None, model=None), pull, tell).name
    pushed = _push(work, name, choices, tell, progress)
    if not (landing := _landing_in(pushed)):
        return pushed
    pull = _publish(work, landing, pull)
    link = _link_to(work, pull)
    tell("note", link.message)
    if not has_current_review(home, name):
        review_task(
            home, name, Choices(agent=choices.agent, model=choices.model, owner=choices.owner)
        )
        wait_for(home, [name], progress=progress)
    report = task_status(home, name)
    report.findings.insert(0, link)
    if report.review is None:
        return report
    _post_review(work, pull, landing.commit, report.review)
    return replace(report, exit_code=Exit.OK)


def finish_issue(
    home: Home, number: int, choices: Choices, tell: Tell, progress: Progress, *, squash: bool
) -> Report:
    """Killed after the merge, or merged on the forge, it goes on from there."""
    work = Work(home, choices.folder, number)
    require_not_offered(work.card)
    task = work.local_task()
    if not (work.card.pr or work.card.text("branch") or (task and task.own_worktree)):
        return _close_with_no_work(work, task, choices)
    pull, notes = work.require_pull(), []
    if pull.is_open:
        task = work.task_in_worktree(choices, pull, tell)
        with Registry(home) as registry:
            removal_hook(registry, work.main)  # so that it is accepted before anything is merged
        if not _has_passed_review(work, Path(task.folder), pull):
            notes.append(Finding("not_reviewed", "No review has passed the work as it was merged."))
        style = "squash" if squash else work.forge.project().merge_style
        if refused := _merge(work, task.name, pull, style, choices, tell, progress):
            return refused
        pull = work.forge.pull(pull.number)
    task = task or work.task(choices)
    work.tracker.update(
        number,
        column=Column.DONE.value,
        pr=str(pull.number),
        prMerged=True,
        prMergedAt=pull.merged_at,
    )
    _close(work)
    report = landed_elsewhere(home, task.name, work.tracker.remote, pull, tell)
    link = _link_to(work, pull)
    tell("note", link.message)
    report.findings[:0] = [link, *notes]
    return report


def _has_passed_review(work: Work, root: Path, pull: Pull) -> bool:
    """With nothing added since, on the forge or here."""
    reviewed = last_reviewed(work.forge.comments(pull.number), work.tracker.writers)
    is_pushed = is_ancestor(root, "HEAD", pull.head) and not answer(root, "diff", "HEAD", "--stat")
    return (
        work.card.state.get("reviewPassed") is True and reviewed in (None, pull.head) and is_pushed
    )


def _link_to(work: Work, pull: Pull) -> Finding:
    return Finding(
        "pull_request", f"Its pull request: {work.forge.url_of(pull.number, is_pull=True)}"
    )


def _push(work: Work, name: str, choices: Choices, tell: Tell, progress: Progress) -> Report:
    """Conflicts are found, and resolved, here: the forge cannot tell one from not having looked."""
    for_landing = replace(choices, folder=None, agent=None, model=None)
    return land_task(work.home, name, Way(push=True), for_landing, tell, progress)


def _landing_in(report: Report) -> Landing | None:
    return report.landing if report.exit_code is Exit.OK else None


def _publish(work: Work, landing: Landing, pull: Pull | None) -> Pull:
    forge, task = work.forge, work.local_task()
    branch = task.issue.branch if task and task.issue else None
    assert branch
    assert landing.description
    checked = f"\nChecked at {landing.commit}.\n"
    verdict = markers.inert(Path(landing.description).read_text("utf-8"))
    ours = f"{_OURS[0]}\n{verdict}{checked}{_OURS[1]}"
    pull = pull or forge.pull_from(branch)
    if pull is None or not pull.is_open:
        body = f"Closes #{work.number}\n\n{ours}"
        pull = forge.create_pull(branch, landing.base, one_line(work.card.issue.title, 250), body)
    else:
        before, _, rest = pull.body.partition(_OURS[0])
        body = f"{before.rstrip()}\n\n{ours}{rest.partition(_OURS[1])[2]}".lstrip()
        # A teammate may lack the checks that verified this very commit.
        is_weaker = checked.strip() in rest and "## Verdict: verified" not in ours
        if body != pull.body and not is_weaker:
            forge.describe_pull(pull.number, body)
    reviewed = last_reviewed(forge.comments(pull.number), work.tracker.writers)
    has_moved = (reviewed or pull.head) != landing.commit or work.card.pr != pull.number
    reset = {"reviewPassed": False} if has_moved else {}
    fields = {"implementStatus": "done", "branch": branch, "pr": str(pull.number)}
    work.tracker.update(work.number, column=Column.REVIEW.value, **fields, **reset)
    return pull


def _post_review(work: Work, pull: Pull, commit: str, review: ReviewReport) -> None:
    outcome = "no findings" if review.passed else "findings"
    said = "\n".join((review.summary, *(f"- {each}" for each in review.findings)))
    text = f"## Review by {review.agent} of {commit[:10]}: {outcome}\n\n{fenced(mask(said))}"
    body = markers.review_comment(text, commit)
    if all(each.body != body for each in work.forge.comments(pull.number)):
        work.forge.comment(pull.number, body)
    # Somebody may have pushed while it was being read.
    is_current = _remote_tip(work, pull.branch) == commit
    work.tracker.update(work.number, reviewPassed=review.passed and is_current)


def _merge(
    work: Work, name: str, pull: Pull, style: str, choices: Choices, tell: Tell, progress: Progress
) -> Report | None:
    """The report of a landing that did not hold, if that is how it ends."""
    for _ in range(MAX_ROUNDS):
        pushed = _push(work, name, choices, tell, progress)
        if not (landing := _landing_in(pushed)):
            return pushed
        _publish(work, landing, work.forge.pull(pull.number))
        tell("step", f"Merging the pull request {pull.number}")
        if _merge_as_checked(work, pull, landing, style):
            return None
        tell("note", "Its base or its branch has moved meanwhile.")
    message = f"The base or the branch has moved {MAX_ROUNDS} times, and nothing was merged."
    raise NeedsPersonError("base_unsettled", message, "Run this again.")


def _merge_as_checked(work: Work, pull: Pull, landing: Landing, style: str) -> bool:
    deadline = time.monotonic() + _MERGE_PATIENCE
    while (_remote_tip(work, pull.base), _remote_tip(work, pull.branch)) == (
        landing.onto,
        landing.commit,
    ):
        if work.forge.merge(pull.number, landing.commit, style):
            return True
        if time.monotonic() > deadline:
            message = "It has no conflict, but the forge is still not ready to merge it."
            hint = f"See {work.forge.url_of(pull.number, is_pull=True)}, and run this again."
            raise OnwardError("merge_refused", message, hint)
        time.sleep(_MERGE_PAUSE)
    return False


def _remote_tip(work: Work, branch: str | None) -> str | None:
    ref = branch and fetch_branch(work.main, work.tracker.remote, branch)
    return commit_of(work.main, ref) if ref else None


def _close(work: Work) -> None:
    if work.forge.issue(work.number).is_open:
        work.forge.set_open(work.number, is_open=False)


def _close_with_no_work(work: Work, task: Task | None, choices: Choices) -> Report:
    work.require_no_work_in_place(task)
    report = close_task(work.home, (task or work.task(choices)).name)
    work.tracker.update(work.number, column=Column.DONE.value)
    _close(work)
    return replace(report, exit_code=Exit.OK, headline="Closed, with nothing to merge")
