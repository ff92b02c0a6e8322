"""Refs on any git remote as the carrier.

    refs/onward/parcels/ID   the parcel, in pieces that hosts accept
    refs/onward/offers/ID    offer.json, which changes only by compare-and-swap

They are apart so that looking at the offers downloads no parcel.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from onward.carriers.protocol import Posted
from onward.carriers.remote_refs import RemoteRefs
from onward.model.errors import OnwardError
from onward.model.parcel import Offer, OfferState, too_large
from onward.parcels.archive import MAX_BYTES, MAX_ENVELOPE_BYTES, decode_versioned
from onward.system.git import git

_OFFERS, _PARCELS = "refs/onward/offers/", "refs/onward/parcels/"
_OFFER_FILE = "offer.json"


class GitCarrier(RemoteRefs):
    """Carries parcels as refs on the repository's remote, with the repository's credentials.

    It keeps its git objects in `scratch`.
    """

    def vet(self, parcel_id: str, size: int) -> None:
        """Push an empty parcel and delete it, as only a push shows that the host accepts one."""
        ref = f"{_PARCELS}{parcel_id}"
        with self._explaining_failure():
            self._push(ref, self._refs(ref).get(ref), self._commit([]))
        with suppress(OnwardError):
            self._delete_parcel(parcel_id)

    def upload(self, parcel_id: str, parcel: Path) -> None:
        commit = self._commit_parcel(parcel)
        with self._explaining_failure():
            self._push(f"{_PARCELS}{parcel_id}", None, commit)

    def post(self, offer: Offer) -> None:
        self._swap(
            f"{_OFFERS}{offer.id}", None, self._commit([(_OFFER_FILE, msgspec.json.encode(offer))])
        )

    def change(self, posted: Posted, **fields: Any) -> Posted | None:
        """Change the offer and return it, or None if somebody else changed it since it was read."""
        offer = replace(posted.offer, at=time.time(), **fields)
        commit = self._commit([(_OFFER_FILE, msgspec.json.encode(offer))])
        if not self._swap(f"{_OFFERS}{offer.id}", posted.commit, commit):
            return None
        if offer.state is OfferState.DECLINED:
            with suppress(OnwardError):  # it is declined all the same, and its sender tries again
                self.discard(offer)
        return Posted(offer, commit)

    def discard(self, offer: Offer) -> None:
        self._delete_parcel(offer.id)

    def withdraw(self, parcel_id: str, posted: Posted | None) -> bool:
        """Delete the offer and its parcel.

        Return False if somebody else has changed the offer. Hosts may keep the data of a deleted
        ref.
        """
        if posted and not self._swap(f"{_OFFERS}{parcel_id}", posted.commit, None):
            return False
        self._delete_parcel(parcel_id)
        return True

    def _delete_parcel(self, parcel_id: str) -> None:
        with self._explaining_failure():
            for ref, commit in self._refs(f"{_PARCELS}{parcel_id}").items():
                self._push(ref, commit, None)

    def find(self, parcel_id: str) -> Posted | None:
        return next(iter(self.offers(parcel_id)), None)

    def offers(self, parcel_id: str = "*") -> list[Posted]:
        """Return the offers, the latest first.

        Those that cannot be read are skipped, as anyone may have pushed them.
        """
        with self._explaining_failure():
            refs = self._refs(f"{_OFFERS}{parcel_id}", f"{_PARCELS}{parcel_id}")
            commits = self._fetch([ref for ref in refs if ref.startswith(_OFFERS)])
        found = []
        for ref, commit in commits.items():
            offer = self._offer_in(commit)
            if offer and ref == f"{_OFFERS}{offer.id}":
                has_parcel = offer.issue or f"{_PARCELS}{offer.id}" in refs
                if has_parcel or offer.state is not OfferState.OFFERED:
                    found.append(Posted(offer, commit))
        return sorted(found, key=lambda posted: -posted.offer.at)

    def download(self, offer: Offer, parcel: Path) -> None:
        if offer.bytes > MAX_BYTES + MAX_ENVELOPE_BYTES:
            raise too_large(f"it has more than {MAX_BYTES:,} bytes")
        with self._explaining_failure():
            [commit] = self._fetch([f"{_PARCELS}{offer.id}"]).values()
        self._copy_parcel(commit, parcel, range(offer.bytes, offer.bytes + 1))

    def _offer_in(self, commit: str) -> Offer | None:
        blob = f"{commit}:{_OFFER_FILE}"
        with suppress(OnwardError):
            if int(self._ask("cat-file", "-s", blob)) <= MAX_ENVELOPE_BYTES:
                text = git(self._root, "cat-file", "blob", blob, env=self._env)
                return decode_versioned(text, Offer, "offer")
        return None
