"""An issue on a forge without attachments: the parcel is a git ref, and the issue says whose."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from onward.carriers.issue import OnIssue, reassign
from onward.carriers.protocol import Posted
from onward.forges.cards import same
from onward.forges.markers import OfferRecord
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import BadParcelError, Offer, OfferState
from onward.system.files import digest


class IssueRefsCarrier(OnIssue):
    _sha256 = ""

    def vet(self, parcel_id: str, size: int) -> None:
        self._refs.vet(parcel_id, size)

    def upload(self, parcel_id: str, parcel: Path) -> None:
        self._refs.upload(parcel_id, parcel)
        self._sha256 = digest(parcel)

    def post(self, offer: Offer) -> None:
        """Record the offer on the issue, assign the issue, and then post the offer's ref.

        The record goes first: it has the assignees that `withdraw` would put back.
        """
        assert offer.to
        earlier = self._forge.issue(self._number).assignees
        record = OfferRecord(offer.id, None, self._sha256, offer.sender, offer.to, earlier)
        self._tracker.record_offer(self._number, record)
        self._forge.assign(self._number, [offer.to])
        self._refs.post(offer)

    def change(self, posted: Posted, **fields: Any) -> Posted | None:
        """Change the offer's state, and clear the issue once the offer is taken or declined.

        For a take, the ref changes last, so that the take is retried until the issue is clear.
        """
        offer, state = posted.offer, fields["state"]
        self._require_recipient(offer)
        if state is OfferState.TAKEN:
            self._clear(offer.id, give_back=False)
        changed = self._refs.change(posted, **fields)
        if changed and state is OfferState.TAKEN:
            with suppress(OnwardError):  # the sender's `tidy` deletes the parcel too
                self._refs.discard(offer)
        if changed and state is OfferState.DECLINED:
            self.give_back_unrecorded(offer)
            self._clear(offer.id, give_back=True)
        return changed

    def discard(self, offer: Offer) -> None:
        self._refs.discard(offer)
        self._clear(offer.id, give_back=True)

    def withdraw(self, parcel_id: str, posted: Posted | None) -> bool:
        if not self._refs.withdraw(parcel_id, posted):
            return False
        if not (posted and posted.offer.state is OfferState.TAKEN):
            self._clear(parcel_id, give_back=True)
        return True

    def download(self, offer: Offer, parcel: Path) -> None:
        self._require_recipient(offer)
        recorded = self._recorded(offer.id)
        if not (recorded and same(recorded.offer.to, offer.to)):
            message = f"The issue {self._number} no longer has its sender's record of the parcel."
            raise OnwardError(ErrorKind.NO_OFFER, message, f"Ask {offer.sender} to send it again.")
        self._refs.download(offer, parcel)
        if digest(parcel) != recorded.offer.sha256:
            raise BadParcelError("what the remote holds is not the file that its sender recorded")

    def _clear(self, parcel_id: str, *, give_back: bool) -> None:
        """Remove the offer from the issue if it is there, as it may be after a failed request."""
        with self._unless_issue_is_gone():
            if recorded := self._recorded(parcel_id):
                if give_back:
                    reassign(self._forge, self._number, recorded.offer.to, recorded.offer.assignees)
                self._tracker.record_offer(self._number, None)
