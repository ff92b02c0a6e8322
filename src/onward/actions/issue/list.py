"""Reading issues."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._tracker import main_of, tasks_by_issue, tracker_for
from onward.forges import markers
from onward.forges.listing import Listing
from onward.model.issue import Issue, IssueReport
from onward.store.registry import Registry
from onward.system.home import Home


def list_issues(home: Home, folder: Path | None, *, mine: bool, afresh: bool) -> list[IssueReport]:
    tracker = tracker_for(home, main_of(folder))
    with Registry(home) as registry:
        tasks, listing = (
            tasks_by_issue(registry, tracker),
            Listing(tracker.forge, home.state, afresh=afresh),
        )
    reports = listing.reports()
    for report in reports:
        report.task = tasks[report.number].handle if report.number in tasks else None
    return [each for each in reports if not mine or listing.me in (each.author, *each.assignees)]


def read_issue(home: Home, folder: Path, number: int) -> Issue:
    issue = tracker_for(home, main_of(folder)).forge.issue(number)
    return replace(issue, body=markers.without_nonce(issue.body))
