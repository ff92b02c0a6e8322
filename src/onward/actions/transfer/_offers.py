"""Which of the offers on a remote are for the user, and can still be taken."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from onward.actions.transfer._recipients import own_name
from onward.actions.transfer._routes import carrier_of_offer, carrier_of_sent
from onward.carriers.git import GitCarrier
from onward.carriers.protocol import Posted
from onward.forges.cards import same
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.issue import number_in
from onward.model.parcel import Offer, OfferState
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import some
from onward.model.transfer import Sent
from onward.parcels.keys import public_half
from onward.parcels.people import own_key_files
from onward.settings.files import read_people
from onward.store.registry import Registry
from onward.system.git import Repository
from onward.system.home import Home


def choose(
    registry: Registry,
    carrier: GitCarrier,
    name: str,
    root: Path,
    identities: Sequence[Path],
    *,
    by_issue: bool = False,
) -> Posted | Task:
    """Return the offer that `name` means: a task's name, an issue's number or an offer's id.

    If the offer is gone because it was taken here, return the task that came of it.
    With `by_issue`, only offers that came through an issue count, as in `inbox`.
    """
    offer_filter = OfferFilter(registry, root, identities)
    named = [
        each
        for each in carrier.offers()
        if each.offer.task.lower() == name.lower()
        or (each.offer.issue and each.offer.issue == number_in(name))
        or (len(name) >= 6 and each.offer.id.startswith(name))
    ]
    named = [each for each in named if each.offer.issue or not by_issue]
    theirs = [each for each in named if each.offer.id not in offer_filter.sent]
    if (
        named
        and named[0].offer.id in offer_filter.sent
        and not any(offer_filter.awaits(each.offer) for each in theirs)
    ):
        own = named[0].offer
        message = f"You are the one who sent {own.task}{f' to {own.to}' if own.to else ''}."
        raise OnwardError(
            ErrorKind.TASK_SENT,
            message,
            "",
            Remedy.onward("Recall the task", "recall", offer_filter.sent[own.id]),
        )
    waiting = [each for each in theirs if offer_filter.awaits(each.offer)]
    if len(waiting) > 1:
        listed = some([f"{each.offer.id[:8]} from {each.offer.sender}" for each in waiting])
        raise OnwardError(
            ErrorKind.AMBIGUOUS_OFFER, f"Several offers match: {listed}.", "Give the id."
        )
    if waiting or theirs:
        return (waiting or theirs)[0]
    for_issue = (
        each for each in registry.tasks() if each.issue and each.issue.number == number_in(name)
    )
    from_parcel = (each for each in registry.tasks() if each.history.parcels[-1:] == [name])
    here = (each for each in for_issue if each.worktree and each.worktree.main == str(root))
    task = registry.task_using(name, root) or next(chain(from_parcel, here), None)
    if task and task.history.arrival and task.state is TaskState.ACTIVE:
        return task
    raise _no_such_offer(name, carrier.remote)


def _no_such_offer(name: str, remote: str) -> OnwardError:
    if re.fullmatch("[0-9a-f]{16}", name):  # a whole id, which only an offer can have given
        return _recalled()
    message = f"{remote} has no offer named {name[:100]!r}."
    if number := number_in(name):
        message = f"The issue {number} is not on offer."
    return OnwardError(
        ErrorKind.NO_OFFER,
        message,
        "It may have been recalled, or not delivered.",
        Remedy.onward("List the offers", "inbox"),
    )


def _recalled() -> OnwardError:
    message = "It was recalled, so there is nothing to take."
    return OnwardError(ErrorKind.NO_OFFER, message, "Its sender can send it again.")


def require_open(offer: Offer | None, own_claim: str | None) -> None:
    if offer is None:
        raise _recalled()
    if offer.state is OfferState.DECLINED:
        message = f"The task {offer.task} was declined by {offer.by}, so it cannot be taken."
        raise OnwardError(ErrorKind.NO_OFFER, message, f"Ask {offer.sender} to send it again.")
    if offer.state in (OfferState.CLAIMED, OfferState.TAKEN) and (offer.claim or "") != own_claim:
        message = f"The task {offer.task} was taken by {offer.by}."
        raise OnwardError(
            ErrorKind.ALREADY_TAKEN, message, "Nothing was changed. They can send it on."
        )


def was_taken_here(registry: Registry, offer: Offer) -> bool:
    """Return whether the offer was taken on this machine.

    It can then be taken again, as after its worktree was lost.
    """
    is_ours = any(offer.id in task.history.parcels for task in registry.tasks())
    return offer.state is OfferState.TAKEN and is_ours


def forget(home: Home, sent: Sent, repository: Repository, scratch: Path) -> None:
    """Remove the refs of a parcel that has served its purpose. They do no harm if they stay."""
    with suppress(OnwardError):
        if sent.report.remote:
            carrier = carrier_of_sent(home, repository, sent, scratch)
            carrier.withdraw(sent.report.parcel, carrier.find(sent.report.parcel))


def discard_declined(home: Home, root: Path, refs: GitCarrier, offer: Offer) -> None:
    """Delete a declined offer's parcel, which a killed or older `decline` has left behind."""
    if offer.state is OfferState.DECLINED:
        with suppress(OnwardError):
            carrier_of_offer(home, root, refs, offer).discard(offer)


def attempt_file(home: Home, parcel_id: str) -> Path:
    """Return the file that exists from just before a claim until the parcel is acknowledged."""
    return attempts_folder(home) / f"{parcel_id}.json"


def attempts_folder(home: Home) -> Path:
    return home.state / "arrivals"


class OfferFilter:
    """Tells which offers are for the user, from their name, their keys and their tasks."""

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
        self.name = own_name(self._home, root)
        # Each maps a parcel's id to the handle of its task.
        self.sent = {task.sent.report.parcel: task.handle for task in tasks if task.sent}
        self.received = {each: task.handle for task in tasks for each in task.history.parcels}

    def is_addressed(self, offer: Offer) -> bool:
        """Return whether the offer is for the user.

        In doubt the answer is yes, as they may keep a key where we do not look.
        """
        if offer.issue and self._tracker:
            return same(self._tracker.forge.me(), offer.to)
        is_in_doubt = self._may_have_other_keys and (offer.issue or not self._keys)
        by_key = is_in_doubt or self._keys.intersection(offer.recipients)
        by_name = (offer.to or "").lower() == self.name.lower()
        return bool(not offer.encrypted or by_key or by_name or "passphrase" in offer.recipients)

    def awaits(self, offer: Offer) -> bool:
        if offer.id in self.sent:
            return offer.state is OfferState.DECLINED
        if offer.state is OfferState.CLAIMED:
            return attempt_file(self._home, offer.id).exists()
        return offer.state is OfferState.OFFERED and self.is_addressed(offer)
