"""Recording what the remote says of the user's own offers, so that `status` knows it offline."""

import os
from collections.abc import Iterable

from onward.model.parcel import Offer, OfferState
from onward.store.registry import Registry
from onward.system import locks
from onward.tasks.transitions.handovers import finish_sending, note_declined


def record_news(registry: Registry, offers: Iterable[Offer]) -> None:
    """Record which offers were declined, and which were posted though their `send` failed."""
    by_parcel = {offer.id: offer for offer in offers}
    for task in registry.tasks():
        offer = task.sent and by_parcel.get(task.sent.report.parcel)
        # A `send` that is under way records its own outcome.
        if offer and (lock := locks.acquire(registry.send_lock(task))) is not None:
            with os.fdopen(lock):
                _record(registry, task.id, offer)


def _record(registry: Registry, task_id: str, offer: Offer) -> None:
    with registry.transaction():
        task = registry.task_by_id(task_id)
        if task.sent and task.sent.report.parcel == offer.id:  # unless it was recalled meanwhile
            task = finish_sending(registry, task)
            if offer.state is OfferState.DECLINED:
                note_declined(registry, task, offer.by, offer.reason)
