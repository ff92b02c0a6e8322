"""What stores a parcel away from its sender, and says who has it."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from onward.model.parcel import Offer


class Posted(NamedTuple):
    offer: Offer
    commit: str


class Outbound(Protocol):
    """The sender's side. Until `post` has returned, nobody can take the parcel."""

    def vet(self, parcel_id: str, size: int) -> None:
        """Raise if a parcel of this size is sure to be refused. Nothing of the task leaves."""

    def upload(self, parcel_id: str, parcel: Path) -> None: ...

    def post(self, offer: Offer) -> None: ...

    def find(self, parcel_id: str) -> Posted | None: ...

    def withdraw(self, parcel_id: str, posted: Posted | None) -> bool:
        """Undo as much as was done. False if the offer is no longer as `posted` has it."""


class Carrier(Outbound, Protocol):
    def change(self, posted: Posted, **fields: Any) -> Posted | None:
        """Change the offer and return it, or None if somebody else changed it since it was read."""

    def discard(self, offer: Offer) -> None:
        """Delete a declined offer's parcel. The offer stays, for its sender to see."""

    def download(self, offer: Offer, parcel: Path) -> None: ...
