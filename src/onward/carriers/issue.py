"""An issue as the carrier: the parcel is an attachment, and a comment says whose it is.

A forge has no compare-and-swap, so who has the parcel is still settled by the git ref.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from onward.carriers.git import GitCarrier
from onward.carriers.protocol import Posted
from onward.forges import markers
from onward.forges.cards import Recorded, same
from onward.forges.protocol import Forge, attachments_of
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Attachment
from onward.model.parcel import BadParcelError, Offer, OfferState
from onward.system.files import digest


class OnIssue:
    """The base of the carriers that record their offers on an issue."""

    def __init__(self, refs: GitCarrier, tracker: Tracker, number: int) -> None:
        self._refs, self._tracker, self._forge, self._number = refs, tracker, tracker.forge, number

    def find(self, parcel_id: str) -> Posted | None:
        return self._refs.find(parcel_id)

    def _require_recipient(self, offer: Offer) -> None:
        if not same(me := self._forge.me(), offer.to):
            message = f"The issue {self._number} was sent to {offer.to}, and you are {me}."
            advice = f"{offer.sender} can recall it, and send it to you."
            raise OnwardError(ErrorKind.NOT_RECIPIENT, message, advice)

    def _recorded(self, parcel_id: str) -> Recorded | None:
        return next((each for each in self._offers() if each.offer.parcel == parcel_id), None)

    @contextmanager
    def _unless_issue_is_gone(self) -> Iterator[None]:
        """Skip the rest of the block if the issue was deleted or transferred."""
        try:
            yield
        except OnwardError as error:
            if error.problem.kind != ErrorKind.NO_ISSUE or self._tracker.has_issue(self._number):
                raise

    def give_back_unrecorded(self, offer: Offer) -> None:
        """Assign the issue to the sender, if somebody deleted the record of a waiting offer."""
        if offer.state is OfferState.OFFERED:
            with self._unless_issue_is_gone():
                now = self._forge.issue(self._number).assignees
                if len(now) == 1 and same(now[0], offer.to) and not self._offers():
                    self._forge.assign(self._number, [offer.sender])

    def _offers(self) -> list[Recorded]:
        return self._tracker.card(self._number).offers


class IssueCarrier(OnIssue):
    _uploaded: tuple[Attachment, str] | None = None

    def vet(self, parcel_id: str, size: int) -> None:
        attachments_of(self._forge).vet(_name(parcel_id), size)
        self._refs.vet(parcel_id, 0)

    def upload(self, parcel_id: str, parcel: Path) -> None:
        self._refs.find(parcel_id)  # if git cannot reach the remote, fail before the issue changes
        attachments_of(self._forge).vet(_name(parcel_id), parcel.stat().st_size)
        self._uploaded = (
            attachments_of(self._forge).attach(self._number, _name(parcel_id), parcel),
            digest(parcel),
        )

    def post(self, offer: Offer) -> None:
        """Record the offer in a comment, assign the issue, and then post the offer's ref.

        The comment goes first: it has the assignees that `withdraw` would put back.
        """
        assert self._uploaded
        assert offer.to
        attachment, sha256 = self._uploaded
        earlier = self._forge.issue(self._number).assignees
        record = markers.OfferRecord(
            offer.id, attachment.id, sha256, offer.sender, offer.to, earlier
        )
        text = markers.offer_text(self._number, offer.to)
        self._forge.comment(self._number, markers.offer_comment(text, record))
        self._forge.assign(self._number, [offer.to])
        self._refs.post(offer)

    def change(self, posted: Posted, **fields: Any) -> Posted | None:
        """Change the offer's state, and clear the issue once the offer is taken or declined.

        For a take, the ref changes last, so that the take is retried until the issue is clear.
        """
        offer, state = posted.offer, fields["state"]
        self._require_recipient(offer)
        if state is OfferState.TAKEN:
            self._clear(offer.id, f"Handed over to {offer.to}, who has taken it.", give_back=False)
        changed = self._refs.change(posted, **fields)
        if changed and state is OfferState.DECLINED:
            self.give_back_unrecorded(offer)
            self.discard(offer)
        return changed

    def discard(self, offer: Offer) -> None:
        self._clear(offer.id, f"Offered to {offer.to}, who has declined it.", give_back=True)

    def withdraw(self, parcel_id: str, posted: Posted | None) -> bool:
        if posted and not self._refs.withdraw(parcel_id, posted):
            return False
        if not (posted and posted.offer.state is OfferState.TAKEN):
            self._clear(parcel_id, None, give_back=True)
        return True

    def download(self, offer: Offer, parcel: Path) -> None:
        self._require_recipient(offer)
        recorded = self._recorded(offer.id)
        wanted = (
            recorded.offer.attachment if recorded and same(recorded.offer.to, offer.to) else None
        )
        attachment = next((each for each in self._attachments() if each.id == wanted), None)
        if not (recorded and attachment):
            message = f"The issue {self._number} no longer has the parcel, or its sender's record."
            raise OnwardError(ErrorKind.NO_OFFER, message, f"Ask {offer.sender} to send it again.")
        if attachment.size == offer.bytes:
            attachments_of(self._forge).download(attachment, parcel)
        if not parcel.exists() or digest(parcel) != recorded.offer.sha256:
            raise BadParcelError("the attachment is not the file that its sender recorded")

    def _clear(self, parcel_id: str, note: str | None, *, give_back: bool) -> None:
        """Remove the attachment, and replace the offer's comment with `note` or delete it.

        This goes by what the issue has now, as a request that failed may still have taken effect.
        """
        with self._unless_issue_is_gone():
            if recorded := self._recorded(parcel_id):
                if give_back:
                    reassign(self._forge, self._number, recorded.offer.to, recorded.offer.assignees)
                self._forge.edit_comment(recorded.comment, note)
            for attachment in self._attachments():
                if attachment.name == _name(parcel_id):
                    attachments_of(self._forge).detach(self._number, attachment.id)

    def _attachments(self) -> list[Attachment]:
        return attachments_of(self._forge).on(self._number)


def reassign(forge: Forge, number: int, recipient: str | None, earlier: Sequence[str]) -> None:
    """Give the issue back to its earlier assignees, unless somebody has chosen others since.

    A change that failed may have removed some of them already.
    """
    now = set(forge.issue(number).assignees)
    if now != set(earlier) and all(each in earlier or same(each, recipient) for each in now):
        forge.assign(number, earlier)


def _name(parcel_id: str) -> str:
    return f"onward-{parcel_id}.zip"
