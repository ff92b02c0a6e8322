"""Reading issues."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._outside_text import shown_to_caller
from onward.actions.issue._tracker import main_of, tasks_by_issue, tracker_for
from onward.carriers.git import GitCarrier
from onward.forges import markers
from onward.forges.cards import same
from onward.forges.listing import Listing
from onward.model.errors import OnwardError
from onward.model.issue import Issue, IssueReport, Takeover
from onward.model.parcel import OfferState
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.git import require_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder


def list_issues(home: Home, folder: Path | None, *, mine: bool, afresh: bool) -> list[IssueReport]:
    main = main_of(folder)
    tracker = tracker_for(home, main)
    with Registry(home) as registry:
        tasks, listing = (
            tasks_by_issue(registry, tracker),
            Listing(tracker.forge, home.state, afresh=afresh),
        )
    reports = shown_to_caller(home, tracker, listing, listing.reports())
    with suppress(OnwardError):  # without the remote, the comments are the best that is known
        _check_offers(home, main, tracker.remote, reports)
    for report in reports:
        if task := tasks.get(report.number):
            _add_task(report, task, listing.me)
    return [each for each in reports if not mine or _is_mine(each, listing.me)]


def _check_offers(home: Home, main: Path, remote: str, reports: list[IssueReport]) -> None:
    """Keep only the takeovers that can be taken. A comment announces one, but its ref decides."""
    announced = [each for each in reports if each.takeover and each.takeover.format == "onward"]
    if not announced:
        return
    with scratch_folder(home) as scratch:
        posted = GitCarrier(require_repository(main, "an issue"), remote, scratch).offers()
    for report in announced:
        sender = report.takeover.sender if report.takeover else None
        offers = (each.offer for each in posted if each.offer.issue == report.number)
        offer = next((each for each in offers if same(each.sender, sender)), None)
        if offer is None or offer.state is OfferState.TAKEN:  # a taken one is an earlier offer
            report.not_delivered, report.takeover = report.takeover, None
        elif offer.state is OfferState.DECLINED:
            report.takeover = None


def _add_task(report: IssueReport, task: Task, me: str) -> None:
    report.task = task.handle
    if task.sent and not task.sent.delivered and not report.takeover:
        report.not_delivered = Takeover(me, task.sent.report.to, task.sent.report.format)


def _is_mine(report: IssueReport, me: str) -> bool:
    parties = (report.takeover.sender, report.takeover.to) if report.takeover else ()
    people = (report.author, *report.assignees, *parties)
    return bool(report.task) or any(same(me, each) for each in people)


def read_issue(home: Home, folder: Path, number: int) -> Issue:
    issue = tracker_for(home, main_of(folder)).forge.issue(number)
    return replace(issue, body=markers.without_nonce(issue.body))
