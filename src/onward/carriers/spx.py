"""An issue as superwork's older board uses it: an attachment, and two fields of the state."""

from pathlib import Path

from onward.carriers.issue import reassign
from onward.carriers.protocol import Posted
from onward.forges.cards import Card, same
from onward.forges.protocol import attachments_of
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Attachment
from onward.model.parcel import FORMAT, Offer, OfferState, too_large
from onward.model.transfer import Sent
from onward.parcels.archive import MAX_BYTES
from onward.parcels.spx import bundle_name


class SpxCarrier:
    """Carries a bundle on an issue, as superwork does.

    Nobody claims it: the only sign of a take is that the state's fields are cleared.
    """

    def __init__(self, tracker: Tracker, number: int, sent: Sent) -> None:
        self._tracker, self._forge, self._number, self._sent = tracker, tracker.forge, number, sent
        self._attachment: Attachment | None = None

    def vet(self, parcel_id: str, size: int) -> None:
        attachments_of(self._forge).vet(bundle_name(self._number), size)

    def upload(self, parcel_id: str, parcel: Path) -> None:
        attachments_of(self._forge).vet(bundle_name(self._number), parcel.stat().st_size)
        self._attachment = attachments_of(self._forge).attach(
            self._number, bundle_name(self._number), parcel
        )

    def post(self, offer: Offer) -> None:
        assert self._attachment
        assert offer.to
        self._forge.assign(self._number, [offer.to])
        fields = {"handoffAttachmentId": str(self._attachment.id), "handoffFrom": offer.sender}
        self._tracker.update(self._number, branch=self._sent.report.branch, **fields)

    def find(self, parcel_id: str) -> Posted | None:
        report, me = self._sent.report, self._forge.me()
        takeover = self._tracker.card(self._number).takeover
        is_waiting = takeover and takeover.format == "spx" and same(takeover.sender, me)
        if not (is_waiting or self._sent.delivered):
            return None
        state, by = (OfferState.OFFERED, None) if is_waiting else (OfferState.TAKEN, report.to)
        offer = Offer(
            FORMAT, parcel_id, report.task, me, report.to, (), False, report.bytes, 0, state, by
        )
        return Posted(offer, "")

    def withdraw(self, parcel_id: str, posted: Posted | None) -> bool:
        report = self._sent.report
        if posted and posted.offer.state is OfferState.TAKEN:
            return True
        reassign(self._forge, self._number, report.to, self._sent.assignees)
        if posted:
            self._tracker.update(self._number, handoffAttachmentId=None, handoffFrom=None)
        for each in attachments_of(self._forge).on(self._number):
            if (each.name, each.size) == (bundle_name(self._number), report.bytes):
                attachments_of(self._forge).detach(self._number, each.id)
        return True


def download_bundle(tracker: Tracker, card: Card, file: Path) -> None:
    forge, number, wanted = tracker.forge, card.issue.number, card.text("handoffAttachmentId")
    attachment = next(
        (each for each in attachments_of(forge).on(number) if str(each.id) == wanted), None
    )
    if attachment is None:
        message = f"The issue {number} no longer has the attachment that its state names."
        raise OnwardError(ErrorKind.NO_OFFER, message, "Ask its sender to hand it over again.")
    if attachment.size > MAX_BYTES:
        raise too_large(f"it has more than {MAX_BYTES:,} bytes")
    attachments_of(forge).download(attachment, file)


def clear_bundle(tracker: Tracker, card: Card) -> None:
    """Remove the bundle from the issue's state, and then delete its attachment.

    The attachment goes last: while the state names it, a second try needs it.
    """
    forge, number, named = tracker.forge, card.issue.number, card.text("handoffAttachmentId")
    tracker.update(number, handoffAttachmentId=None, handoffFrom=None)
    for each in attachments_of(forge).on(number):
        if str(each.id) == named:
            attachments_of(forge).detach(number, each.id)
