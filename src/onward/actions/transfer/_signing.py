"""Signing a parcel for `send`, and telling for `take` whose key has signed one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onward.actions.transfer._host_keys import confirmed_fingerprints
from onward.forges.protocol import Forge
from onward.model.errors import OnwardError
from onward.model.parcel import Envelope
from onward.model.transfer import Signature, SignatureState
from onward.parcels import archive
from onward.parcels.keys import public_half, public_keys_in
from onward.parcels.people import LOGIN, ME, given_keys, key_pages, own_key_files, own_keys
from onward.parcels.signatures import KeygenError, SigningKey
from onward.settings.files import read_people
from onward.system.git import ask
from onward.system.home import Home
from onward.worktrees.checkouts import remote_for


def sign_if_possible(home: Home, envelope: Envelope) -> str | None:
    """Sign with the user's first SSH key that needs no passphrase. Return None if there is none."""
    settings = read_people(home.settings)
    files = own_key_files(settings, home.env)
    if not settings.identity:  # the usual keys are the likeliest to be known to the receiver
        files.sort(key=lambda file: file.name not in ("id_ed25519", "id_rsa"))
    for file in files:
        if any(key.is_ssh for key in public_half(file)):
            with suppress(OnwardError):
                return archive.sign_envelope(envelope, SigningKey(file))
    return None


def read_signature(parcel: Path) -> tuple[Envelope, Signature]:
    """Return a parcel's envelope and its signature, which `with_owner` has yet to recognise."""
    try:
        envelope, key = archive.read_signed(parcel)
    except KeygenError:
        return archive.read_envelope(parcel), Signature(SignatureState.UNCHECKED)
    return envelope, Signature(SignatureState.UNKNOWN if key else SignatureState.UNSIGNED, key)


def with_owner(
    home: Home, signature: Signature, sender: str, root: Path, forge: Forge | None
) -> Signature:
    """Return the signature with the owner of its key, and as `known` if that is the sender."""
    if not (key := signature.key):
        return signature
    owners = list(_owners(home, key))
    if ME in owners:
        return Signature(SignatureState.KNOWN, key, ME)
    if sender.lower() in owners or key in _published(home, sender, root, forge):
        return Signature(SignatureState.KNOWN, key, sender)
    return Signature(SignatureState.UNKNOWN, key, owners[0] if owners else None)


def _owners(home: Home, fingerprint: str) -> Iterator[str]:
    """Yield, in lower case, the names under which this machine knows the key."""
    settings = read_people(home.settings)
    if any(key.fingerprint == fingerprint for key in own_keys(settings, home.env)):
        yield ME
    for name, texts in settings.people.items():
        for text in texts:
            with suppress(OnwardError):  # one unusable entry must not stop a `take`
                keys = given_keys([text], str(home.settings.parent))
                yield from (name.lower() for key in keys if key.fingerprint == fingerprint)


def _published(home: Home, login: str, root: Path, forge: Forge | None) -> Iterator[str]:
    """Yield the login's keys that the user has confirmed, then those at the issue's forge."""
    remote = remote_for(root, None)
    url = remote and ask(root, "remote", "get-url", "--", remote)
    for page in key_pages(login, read_people(home.settings).keys_url, url):
        yield from confirmed_fingerprints(home, page)
    if forge and re.fullmatch(LOGIN, login):
        with suppress(OnwardError):
            yield from (key.fingerprint for key in public_keys_in("\n".join(forge.keys_of(login))))
