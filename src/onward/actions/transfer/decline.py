"""`decline`: tell a sender that their offer will not be taken."""

from pathlib import Path

from onward.actions.transfer._offers import OfferFilter, attempt_file, choose, require_open
from onward.actions.transfer._routes import carrier_of_offer, git_carrier, is_by_issue, tracker_via
from onward.actions.transfer.inbox import offer_report
from onward.actions.transfer.withdrawals import finish_recalls
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import OfferState
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import one_line
from onward.model.transfer import OfferReport
from onward.redaction.known_values import known_values
from onward.redaction.scanning import mask_thoroughly
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import require_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder


def decline(
    home: Home,
    name: str,
    folder: Path,
    remote: str | None,
    reason: str | None,
    tell: Tell = lambda *_: None,
    via: str | None = None,
) -> OfferReport:
    repository = require_repository(typed_path(folder), "declining")
    finish_recalls(home, repository.root, tell)
    with Registry(home) as registry, scratch_folder(home) as scratch:
        carrier = git_carrier(repository, remote, scratch)
        if is_by_issue(via):
            tracker_via(home, repository.root, carrier.remote, via)  # raises for another forge
        posted = choose(registry, carrier, name, repository.root, (), by_issue=is_by_issue(via))
        offer_filter = OfferFilter(registry, repository.root, ())
        if isinstance(posted, Task) or posted.offer.id in offer_filter.received:
            message = f"You have taken {name} already."
            taken = offer_filter.received
            handle = posted.handle if isinstance(posted, Task) else taken[posted.offer.id]
            raise OnwardError(
                ErrorKind.ALREADY_TAKEN,
                message,
                "",
                Remedy.onward("Send it back", "send", handle, to=Placeholder("LOGIN")),
            )
        offer = posted.offer
        if not (offer.issue or offer_filter.is_addressed(offer)):
            message = f"The task {offer.task} is offered to {offer.to or 'other keys'}."
            raise OnwardError(ErrorKind.NO_OFFER, message, "Only they can decline it.")
        is_own_claim = offer.state is OfferState.CLAIMED and attempt_file(home, offer.id).exists()
        if not (is_own_claim or offer.state is OfferState.DECLINED):
            require_open(offer, None)
        why = offer.reason
        if reason:
            why = one_line(mask_thoroughly(reason, known_values(repository.root)), 300)
        changed = carrier_of_offer(home, repository.root, carrier, offer).change(
            posted, state=OfferState.DECLINED, by=offer_filter.name, claim=None, reason=why
        )
        if changed is None:
            raise OnwardError(
                ErrorKind.ALREADY_TAKEN,
                "The offer has just changed.",
                "",
                Remedy.onward("List the offers", "inbox"),
            )
        return offer_report(changed.offer, offer_filter)
