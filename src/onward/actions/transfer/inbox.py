"""`inbox`: list the offers that wait for the user."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from onward.actions.issue._outside_text import shown_to_caller
from onward.actions.issue._tracker import tracker_if_any
from onward.actions.transfer._offer_news import record_news
from onward.actions.transfer._offers import OfferFilter, discard_declined
from onward.actions.transfer._routes import git_carrier, is_by_issue, tracker_via
from onward.actions.transfer.withdrawals import finish_recalls
from onward.forges.listing import Listing
from onward.forges.tracker import Tracker
from onward.model.errors import OnwardError
from onward.model.parcel import Offer, OfferState
from onward.model.report import moment
from onward.model.run import Tell
from onward.model.text import one_line
from onward.model.transfer import OfferReport
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import require_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder

ELSEWHERE = "superwork keeps it in its own object store, which Onward has no way to reach."


def list_offers(
    home: Home,
    folder: Path,
    remote: str | None,
    *,
    everything: bool,
    via: str | None = None,
    tell: Tell = lambda *_: None,
    keys_at_hand: bool = False,
) -> list[OfferReport]:
    """Return what waits for the user: offers to take, and their own that were declined.

    With `keys_at_hand`, the user is taken to have no keys but those that we find.
    """
    repository = require_repository(typed_path(folder), "the inbox")
    finish_recalls(home, repository.root, tell)
    with Registry(home) as registry, scratch_folder(home) as scratch:
        carrier = git_carrier(repository, remote, scratch)
        tracker = _signed_in(home, repository.root, carrier.remote, via, tell)
        found = [
            each.offer for each in carrier.offers() if not is_by_issue(via) or each.offer.issue
        ]
        offer_filter = OfferFilter(
            registry, repository.root, (), tracker, keys_at_hand=keys_at_hand
        )
        record_news(registry, found)
        for offer in found:
            if offer.id in offer_filter.sent:
                discard_declined(home, repository.root, carrier, offer)
    names = Counter(offer.task.lower() for offer in found if offer_filter.awaits(offer))
    reports = [
        offer_report(offer, offer_filter, by_id=names[offer.task.lower()] > 1)
        for offer in found
        if everything or offer_filter.awaits(offer)
    ]
    return reports + (list(_of_superwork(home, tracker, everything=everything)) if tracker else [])


def _signed_in(home: Home, root: Path, remote: str, via: str | None, tell: Tell) -> Tracker | None:
    """Return the tracker, if the user is signed in to a forge.

    Unless the forge was asked for, its failure is only a note, so that the offers in git are shown.
    """
    if via:
        return tracker_via(home, root, remote, via) if is_by_issue(via) else None
    try:
        if tracker := tracker_if_any(home, root, remote):
            tracker.forge.me()
    except OnwardError as error:
        tell("note", f"Issues were not checked. {error}")
        return None
    return tracker


def _of_superwork(home: Home, tracker: Tracker, *, everything: bool) -> Iterator[OfferReport]:
    listing = Listing(tracker.forge, home.state)
    for issue in shown_to_caller(home, tracker, listing, listing.reports()):
        waits = issue.takeover
        if waits and waits.format != "onward" and (everything or listing.me in issue.assignees):
            is_elsewhere = waits.format == "elsewhere"
            yield OfferReport(
                task=one_line(issue.title, 40),
                parcel="",
                sender=waits.sender or "superwork",
                to=waits.to,
                state=OfferState.OFFERED,
                by=None,
                reason=ELSEWHERE if is_elsewhere else None,
                updated=datetime.fromisoformat(listing.issue(issue.number).updated),
                bytes=0,
                encrypted=False,
                next=None if is_elsewhere else f"onward take {issue.number}",
                issue=issue.number,
            )


def offer_report(offer: Offer, offer_filter: OfferFilter, *, by_id: bool = False) -> OfferReport:
    take = f"take {offer.issue or (offer.id[:8] if by_id else offer.task)}"
    command = f"recall {offer_filter.sent[offer.id]}" if offer.id in offer_filter.sent else take
    return OfferReport(
        task=offer.task,
        parcel=offer.id,
        sender=offer.sender,
        to=offer.to,
        state=offer.state,
        by=offer.by,
        reason=offer.reason,
        updated=moment(offer.at),
        bytes=offer.bytes,
        encrypted=offer.encrypted,
        next=f"onward {command}" if offer_filter.awaits(offer) else None,
        issue=offer.issue,
    )
