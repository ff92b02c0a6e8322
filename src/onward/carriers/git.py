"""Refs on any git remote as the carrier.

    refs/onward/parcels/ID   the parcel, in pieces that hosts accept
    refs/onward/offers/ID    offer.json, which changes only by compare-and-swap

They are apart so that looking at the offers downloads no parcel.
"""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from onward.carriers.protocol import Posted
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import BadParcelError, Offer, OfferState, too_large
from onward.model.remedies import Placeholder, Remedy
from onward.model.remote_url import RemoteUrl
from onward.parcels.archive import MAX_BYTES, MAX_ENVELOPE_BYTES, decode_versioned
from onward.system.git import (
    FETCH,
    NOBODY,
    GitError,
    Repository,
    SilentRemoteError,
    answer,
    borrowing,
    git,
    streaming,
)
from onward.system.remote_errors import unusable_remote

_OFFERS, _PARCELS = "refs/onward/offers/", "refs/onward/parcels/"
_OFFER_FILE = "offer.json"
_PIECE_BYTES = 40_000_000


class GitCarrier:
    """Carries parcels as refs on the repository's remote, with the repository's credentials.

    It keeps its git objects in `scratch`.
    """

    def __init__(self, repository: Repository, remote: str, scratch: Path) -> None:
        self._root, self.remote = repository.root, remote
        self._env = borrowing(repository, scratch / "carried") | NOBODY

    def vet(self, parcel_id: str, size: int) -> None:
        """Push an empty parcel and delete it, as only a push shows that the host accepts one."""
        ref = f"{_PARCELS}{parcel_id}"
        with self._explaining_failure():
            self._push(ref, self._refs(ref).get(ref), self._commit([]))
        with suppress(OnwardError):
            self._delete_parcel(parcel_id)

    def upload(self, parcel_id: str, parcel: Path) -> None:
        with parcel.open("rb") as file:
            pieces = enumerate(iter(lambda: file.read(_PIECE_BYTES), b""))
            commit = self._commit((f"parcel.{number:03}", piece) for number, piece in pieces)
        with self._explaining_failure():
            self._push(f"{_PARCELS}{parcel_id}", None, commit)

    def post(self, offer: Offer) -> None:
        self._swap(offer.id, None, self._commit([(_OFFER_FILE, msgspec.json.encode(offer))]))

    def change(self, posted: Posted, **fields: Any) -> Posted | None:
        """Change the offer and return it, or None if somebody else changed it since it was read."""
        offer = replace(posted.offer, at=time.time(), **fields)
        commit = self._commit([(_OFFER_FILE, msgspec.json.encode(offer))])
        if not self._swap(offer.id, posted.commit, commit):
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
        if posted and not self._swap(parcel_id, posted.commit, None):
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
        listed = self._ask("ls-tree", "-l", "--full-tree", commit)
        pieces = [row.split()[1:4] for row in listed.splitlines()]
        only_files = all(kind == "blob" for kind, _, _ in pieces)
        if not only_files or offer.bytes != sum(int(size) for _, _, size in pieces):
            raise BadParcelError("what the remote holds is not what was offered")
        with parcel.open("wb") as file:
            for _, id_, _ in pieces:
                with streaming(self._root, "cat-file", "blob", id_, env=self._env) as piece:
                    shutil.copyfileobj(piece, file)

    def _offer_in(self, commit: str) -> Offer | None:
        blob = f"{commit}:{_OFFER_FILE}"
        with suppress(OnwardError):
            if int(self._ask("cat-file", "-s", blob)) <= MAX_ENVELOPE_BYTES:
                text = git(self._root, "cat-file", "blob", blob, env=self._env)
                return decode_versioned(text, Offer, "offer")
        return None

    def _swap(self, parcel_id: str, old: str | None, new: str | None) -> bool:
        """Move the offer's ref from `old` to `new`, and return whether that worked.

        A push can fail after it has taken effect, so after a failure the remote is asked.
        """
        ref = f"{_OFFERS}{parcel_id}"
        with self._explaining_failure():
            try:
                self._push(ref, old, new)
            except GitError:
                now = self._refs(ref).get(ref)
                if now == old:
                    raise
                return now == new
        return True

    def _push(self, ref: str, old: str | None, new: str | None) -> None:
        flags = ("--quiet", "--no-follow-tags", "--recurse-submodules=no", "--no-signed")
        lease = f"--force-with-lease={ref}:{old or ''}"
        arguments = ("push", *flags, lease, "--", self.remote, f"{new or ''}:{ref}")
        git(self._root, *arguments, env=self._env, own_session=self._is_a_folder)

    @cached_property
    def _is_a_folder(self) -> bool:
        """True if the remote is a folder, so that the git which locks its refs is our own child."""
        return RemoteUrl.parse(self._ask("ls-remote", "--get-url", "--", self.remote)) is None

    def _fetch(self, refs: list[str]) -> dict[str, str]:
        """Fetch the refs' commits and return them, without making a ref here.

        If one moves meanwhile, the fetch is repeated.
        """
        if not refs:
            return {}
        for _ in range(3):
            commits = self._refs(*refs)
            self._ask(*FETCH, "--refmap=", "--", self.remote, *refs)
            asked = "\n".join(commits.values()).encode()
            if "missing" not in self._ask("cat-file", "--batch-check", stdin=asked):
                return commits
        raise GitError("its refs keep changing")

    def _refs(self, *patterns: str) -> dict[str, str]:
        rows = self._ask("ls-remote", "--", self.remote, *patterns).splitlines()
        return {ref: commit for commit, ref in (row.split("\t") for row in rows)}

    def _commit(self, files: Iterable[tuple[str, bytes]]) -> str:
        store = ("-c", "core.compression=0", "hash-object", "-w", "--stdin")
        rows = [f"100644 blob {self._ask(*store, stdin=data)}\t{name}\n" for name, data in files]
        tree = self._ask("mktree", stdin="".join(rows).encode())
        return self._ask("commit-tree", "--no-gpg-sign", "-m", "Onward", tree)

    def _ask(self, *arguments: str, stdin: bytes = b"") -> str:
        return answer(self._root, *arguments, env=self._env, stdin=stdin)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except SilentRemoteError as error:
            raise OnwardError.from_problem(error.problem) from error
        except GitError as error:
            raise unusable_remote(
                ErrorKind.CARRIER_FAILED,
                self._root,
                self.remote,
                error,
                "If the host refuses refs/onward/, the task can be sent as a file.",
                Remedy.retry(),
                Remedy.onward(
                    "Write it to a file", "send", Placeholder("TASK"), file=Placeholder("PATH")
                ),
            ) from error
