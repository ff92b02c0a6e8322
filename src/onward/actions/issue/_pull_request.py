"""Pushing an issue's work, and opening or updating its pull request."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._issue_work import IssueWork
from onward.actions.land.land import land_task
from onward.actions.task._chosen_options import Choices
from onward.forges import markers
from onward.forges.cards import last_reviewed
from onward.forges.redacting import VERDICT
from onward.model.closing_keywords import closing_nothing
from onward.model.errors import Exit
from onward.model.issue import Column, Pull
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.verdict import Finding
from onward.model.worktree import Landing, LandingWay
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_title
from onward.runs.follow import Progress
from onward.system.git import commit_of
from onward.worktrees.pushing import fetch_branch


def link_to(work: IssueWork, pull: Pull) -> Finding:
    return Finding(
        "pull_request", f"Its pull request: {work.forge.url_of(pull.number, is_pull=True)}"
    )


def push_work(
    work: IssueWork, name: str, way: LandingWay, choices: Choices, tell: Tell, progress: Progress
) -> Report:
    """Merge, check and push. Conflicts are resolved here, as a forge is slow to report them."""
    for_landing = replace(choices, folder=None, agent=None, model=None)
    return land_task(work.home, name, replace(way, push=True), for_landing, tell, progress)


def landing_in(report: Report) -> Landing | None:
    return report.landing if report.exit_code is Exit.OK else None


def publish(work: IssueWork, landing: Landing, pull: Pull | None, *, is_verified: bool) -> Pull:
    """Open the pull request or update its text, and move the issue to review."""
    forge, task = work.forge, work.local_task()
    branch = task.issue.branch if task and task.issue else None
    assert branch
    assert landing.description
    checked = f"\nChecked at {landing.commit}.\n"
    verdict = markers.inert(Path(landing.description).read_text("utf-8"))
    ours = f"{VERDICT[0]}\n{verdict}{checked}{VERDICT[1]}"
    pull = pull or forge.pull_from(branch)
    if pull is None or not pull.is_open:
        body = f"Closes #{work.number}\n\n{ours}"
        title = safe_title(closing_nothing(work.card.issue.title), known_values(work.main), 250)
        pull = forge.create_pull(branch, landing.base, title, body)
    else:
        before, _, rest = pull.body.partition(VERDICT[0])
        body = f"{before.rstrip()}\n\n{ours}{rest.partition(VERDICT[1])[2]}".lstrip()
        # A teammate may lack the checks that verified this very commit.
        is_weaker = landing.commit in rest.partition(VERDICT[1])[0] and not is_verified
        if body != pull.body and not is_weaker:
            forge.describe_pull(pull.number, body)
    reviewed = last_reviewed(forge.comments(pull.number), work.tracker.writers)
    has_moved = (reviewed or pull.head) != landing.commit or work.card.pr != pull.number
    reset = {"reviewPassed": False} if has_moved else {}
    fields = {"implementStatus": "done", "branch": branch, "pr": str(pull.number)}
    work.tracker.update(work.number, column=Column.REVIEW.value, **fields, **reset)
    return pull


def remote_tip(work: IssueWork, branch: str | None) -> str | None:
    ref = branch and fetch_branch(work.main, work.tracker.remote, branch)
    return commit_of(work.main, ref) if ref else None
