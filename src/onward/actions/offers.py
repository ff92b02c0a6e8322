"""`inbox` and `decline`, and choosing among the offers on a remote."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from onward.actions import addressing
from onward.actions.forge import tracker_for, tracker_if_any
from onward.actions.routes import carrier_of_offer, carrier_of_sent, git_carrier
from onward.carriers.git import GitCarrier
from onward.carriers.protocol import Posted
from onward.forges.cards import same
from onward.forges.listing import Listing
from onward.forges.tracker import Tracker
from onward.model.errors import OnwardError
from onward.model.issue import number_in
from onward.model.parcel import Offer, Standing
from onward.model.report import moment
from onward.model.run import Tell
from onward.model.task import Task, TaskState
from onward.model.text import one_line, some
from onward.model.transfer import OfferReport, Sent
from onward.parcels.keys import public_half
from onward.parcels.people import own_key_files
from onward.settings.files import read_people
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import Repository, require_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder

ELSEWHERE = "superwork keeps it in its own object store, which Onward has no way to reach."


def inbox(
    home: Home,
    folder: Path,
    remote: str | None,
    *,
    everything: bool,
    via: str | None = None,
    tell: Tell = lambda *_: None,
    keys_at_hand: bool = False,
) -> list[OfferReport]:
    """What waits for the user: offers to take, and their own that were declined.

    With `keys_at_hand`, the user is taken to have no keys but those that we find.
    """
    repository = require_repository(typed_path(folder), "the inbox")
    with Registry(home) as registry, scratch_folder(home) as scratch:
        carrier = git_carrier(repository, remote, scratch)
        tracker = _signed_in(home, repository.root, carrier.remote, via, tell)
        found = [each.offer for each in carrier.offers() if via != "gitea" or each.offer.issue]
        reader = _Reader(registry, repository.root, (), tracker, keys_at_hand=keys_at_hand)
    names = Counter(offer.task.lower() for offer in found if reader.awaits(offer))
    reports = [
        _report(offer, reader, by_id=names[offer.task.lower()] > 1)
        for offer in found
        if everything or reader.awaits(offer)
    ]
    return reports + (list(_of_superwork(home, tracker, everything=everything)) if tracker else [])


def _signed_in(home: Home, root: Path, remote: str, via: str | None, tell: Tell) -> Tracker | None:
    """Unless the forge was asked for, its failure does not hide the offers in git."""
    if via:
        return tracker_for(home, root, remote) if via == "gitea" else None
    try:
        if tracker := tracker_if_any(home, root, remote):
            tracker.forge.me()
    except OnwardError as error:
        tell("note", f"Issues were not looked at. {error}")
        return None
    return tracker


def _of_superwork(home: Home, tracker: Tracker, *, everything: bool) -> Iterator[OfferReport]:
    listing = Listing(tracker.forge, home.state)
    for issue in listing.reports():
        waits = issue.takeover
        if waits and waits.format != "onward" and (everything or listing.me in issue.assignees):
            is_elsewhere = waits.format == "elsewhere"
            yield OfferReport(
                task=one_line(issue.title, 40),
                parcel="",
                sender=waits.sender or "superwork",
                to=waits.to,
                state=Standing.OFFERED,
                by=None,
                reason=ELSEWHERE if is_elsewhere else None,
                updated=datetime.fromisoformat(listing.issue(issue.number).updated),
                bytes=0,
                encrypted=False,
                next=None if is_elsewhere else f"onward take {issue.number}",
                issue=issue.number,
            )


def decline(
    home: Home, name: str, folder: Path, remote: str | None, reason: str | None
) -> OfferReport:
    repository = require_repository(typed_path(folder), "declining")
    with Registry(home) as registry, scratch_folder(home) as scratch:
        carrier = git_carrier(repository, remote, scratch)
        posted, reader = (
            choose(registry, carrier, name, repository.root, ()),
            _Reader(registry, repository.root, ()),
        )
        if isinstance(posted, Task) or posted.offer.id in reader.received:
            message = f"You have taken {name} already."
            raise OnwardError("already_taken", message, "Send it back with `onward send`.")
        offer = posted.offer
        if not (offer.issue or reader.is_addressed(offer)):
            message = f"The task {offer.task} is offered to {offer.to or 'other keys'}."
            raise OnwardError("no_offer", message, "Only they can decline it.")
        if not attempt_file(home, offer.id).exists() or offer.standing is Standing.TAKEN:
            require_open(offer, None)
        why = reason and one_line(reason, 300)
        changed = carrier_of_offer(home, repository.root, carrier, offer).change(
            posted, standing=Standing.DECLINED, by=reader.name, claim=None, reason=why
        )
        if changed is None:
            raise OnwardError("already_taken", "The offer has just changed.", "See `onward inbox`.")
        return _report(changed.offer, reader)


def choose(
    registry: Registry, carrier: GitCarrier, name: str, root: Path, identities: Sequence[Path]
) -> Posted | Task:
    """By its task, issue or id. With no offer left, the task that came of it."""
    reader = _Reader(registry, root, identities)
    named = [
        each
        for each in carrier.offers()
        if each.offer.task.lower() == name.lower()
        or (each.offer.issue and each.offer.issue == number_in(name))
        or (len(name) >= 6 and each.offer.id.startswith(name))
    ]
    theirs = [each for each in named if each.offer.id not in reader.sent]
    if (
        named
        and named[0].offer.id in reader.sent
        and not any(reader.awaits(each.offer) for each in theirs)
    ):
        own = named[0].offer
        message = f"It is you who sent {own.task}{f' to {own.to}' if own.to else ''}."
        raise OnwardError("task_sent", message, f"`onward recall {own.task}` takes it back.")
    waiting = [each for each in theirs if reader.awaits(each.offer)]
    if len(waiting) > 1:
        listed = some([f"{each.offer.id[:8]} from {each.offer.sender}" for each in waiting])
        raise OnwardError("ambiguous_offer", f"Several offers fit: {listed}.", "Give the id.")
    if waiting or theirs:
        return (waiting or theirs)[0]
    for_issue = (
        each for each in registry.tasks() if each.issue and each.issue.number == number_in(name)
    )
    task = registry.find_task(name) or next(
        (each for each in for_issue if each.worktree and each.worktree.main == str(root)), None
    )
    if task and task.received and task.state is TaskState.ACTIVE:
        return task
    message = f"No file is named {name[:100]!r}, and {carrier.remote} has no such offer."
    other = " To decline one of superwork's, reassign the issue." if number_in(name) else ""
    raise OnwardError("no_offer", message, f"It may have been recalled. See `onward inbox`.{other}")


def require_open(offer: Offer | None, own_claim: str | None) -> None:
    if offer is None:
        raise OnwardError("no_offer", "The offer was recalled.", "Nothing was changed.")
    if offer.standing in (Standing.CLAIMED, Standing.TAKEN) and (offer.claim or "") != own_claim:
        message = f"The task {offer.task} was taken by {offer.by}."
        raise OnwardError("already_taken", message, "Nothing was changed. They can send it on.")


def was_taken_here(registry: Registry, offer: Offer) -> bool:
    """Then it can be taken again, as after its worktree was lost."""
    received = (task.received for task in registry.tasks())
    return offer.standing is Standing.TAKEN and any(
        each and offer.id in each.parcels for each in received
    )


def forget(home: Home, sent: Sent, repository: Repository, scratch: Path) -> None:
    """Remove the refs of a parcel that has served its purpose. They do no harm if they stay."""
    with suppress(OnwardError):
        if sent.report.remote:
            carrier = carrier_of_sent(home, repository, sent, scratch)
            carrier.withdraw(sent.report.parcel, carrier.find(sent.report.parcel))


def attempt_file(home: Home, parcel_id: str) -> Path:
    """It exists from just before a claim until the parcel is acknowledged."""
    return home.state / "arrivals" / f"{parcel_id}.json"


class _Reader:
    """The user, as far as offers go."""

    def __init__(
        self,
        registry: Registry,
        root: Path,
        identities: Sequence[Path],
        tracker: Tracker | None = None,
        *,
        keys_at_hand: bool = False,
    ) -> None:
        self._tracker, self._may_have_other_keys = tracker, not keys_at_hand
        self._home, tasks = registry.home, registry.tasks()
        files = identities or own_key_files(read_people(self._home.settings), self._home.env)
        self._keys = {key.fingerprint for file in files for key in public_half(file)}
        self.name = addressing.own_name(self._home, root)
        self.sent = {task.sent.report.parcel for task in tasks if task.sent}
        self.received = {each for task in tasks if task.received for each in task.received.parcels}

    def is_addressed(self, offer: Offer) -> bool:
        """In doubt it is, as a key may be kept where we do not look."""
        if offer.issue and self._tracker:
            return same(self._tracker.forge.me(), offer.to)
        is_in_doubt = self._may_have_other_keys and (offer.issue or not self._keys)
        by_key = is_in_doubt or self._keys.intersection(offer.recipients)
        by_name = (offer.to or "").lower() == self.name.lower()
        return bool(not offer.encrypted or by_key or by_name or "passphrase" in offer.recipients)

    def awaits(self, offer: Offer) -> bool:
        if offer.id in self.sent:
            return offer.standing is Standing.DECLINED
        if offer.standing is Standing.CLAIMED:
            return attempt_file(self._home, offer.id).exists()
        return offer.standing is Standing.OFFERED and self.is_addressed(offer)


def _report(offer: Offer, reader: _Reader, *, by_id: bool = False) -> OfferReport:
    take = f"take {offer.issue or (offer.id[:8] if by_id else offer.task)}"
    command = f"recall {offer.task}" if offer.id in reader.sent else take
    return OfferReport(
        task=offer.task,
        parcel=offer.id,
        sender=offer.sender,
        to=offer.to,
        state=offer.standing,
        by=offer.by,
        reason=offer.reason,
        updated=moment(offer.at),
        bytes=offer.bytes,
        encrypted=offer.encrypted,
        next=f"onward {command}" if reader.awaits(offer) else None,
        issue=offer.issue,
    )
