"""`issue review`: push the work, open its pull request, and post a review there."""

from msgspec.structs import replace

from onward.actions.issue._issue_work import IssueWork, for_landing
from onward.actions.issue._partly_done import having_done
from onward.actions.pull._task_pull import link_to, remote_tip
from onward.actions.pull.open import open_pull
from onward.actions.task._chosen_options import Choices
from onward.actions.task._inspect import report_on
from onward.actions.task.review import await_review, current_review, review_task
from onward.actions.transfer._routes import require_open
from onward.forges import markers
from onward.model.errors import Exit
from onward.model.issue import Pull
from onward.model.report import Report, ReviewReport
from onward.model.run import State, Tell
from onward.model.text import fenced
from onward.model.worktree import LandingWay
from onward.redaction.known_values import known_to
from onward.runs.follow import Progress
from onward.store.registry import Registry
from onward.system.home import Home


def review_issue(
    home: Home, number: int, way: LandingWay, choices: Choices, tell: Tell, progress: Progress
) -> Report:
    """Push the work, open its pull request, and post a review of it there.

    `choices.agent` and `choices.model` are the reviewer's.
    """
    work = IssueWork(home, choices.folder, number)
    require_open(work.card)
    pull = work.pull()
    pull = pull if pull and pull.is_open else None
    name = work.task_in_worktree(replace(choices, agent=None, model=None), pull, tell).id
    way = replace(way, issue_verb="issue_review")
    pushed, pull, landing = open_pull(
        home, work.tracker, name, pull, way, for_landing(choices), tell, progress
    )
    if not (pull and landing):
        return pushed
    link = link_to(work.forge, pull)
    tell("note", link.message)
    is_open = f"The pull request {pull.number} is open"
    with having_done(f"{is_open}, but its review failed."):
        report = _review(home, name, choices, progress)
    report.findings.insert(0, link)
    if report.review is None:
        outcome = "failed" if report.state is State.FAILED else f"did not finish. {report.headline}"
        return replace(report, headline=f"{is_open}, but its review {outcome}")
    with having_done(f"{is_open} and reviewed, but the review is not recorded there yet."):
        _post_review(work, pull, landing.commit, report.review)
    return replace(report, exit_code=Exit.OK)


def _review(home: Home, name: str, choices: Choices, progress: Progress) -> Report:
    """Return the report of a review of the work as it is, running one unless there is one."""
    if (review := current_review(home, name)) and review.sender is None:
        with Registry(home) as registry:
            return report_on(registry, registry.task(name))
    reviewer = Choices(agent=choices.agent, model=choices.model, owner=choices.owner)
    return await_review(home, review_task(home, name, reviewer).run, progress)


def _post_review(work: IssueWork, pull: Pull, commit: str, review: ReviewReport) -> None:
    from onward.redaction.scanning import mask_thoroughly

    outcome = "no findings" if review.passed else "findings"
    said = "\n".join((review.summary, *(f"- {each}" for each in review.findings)))
    task = work.local_task()
    # Masked here too, with the task's own secrets, and so that a posted copy compares equal.
    said = mask_thoroughly(said, known_to(task) if task else ())
    text = f"## Review by {review.agent} of {commit[:10]}: {outcome}\n\n{fenced(said)}"
    body = markers.review_comment(text, commit)
    if all(each.body != body for each in work.forge.comments(pull.number)):
        work.forge.comment(pull.number, body)
    # Somebody may have pushed while it was being read.
    is_current = remote_tip(work.main, work.tracker.remote, pull.branch) == commit
    work.tracker.update(work.number, reviewPassed=review.passed and is_current)
