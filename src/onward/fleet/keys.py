"""The fleet's keys: this machine's own, and those of the senders and the workers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from onward.model.errors import ErrorKind, OnwardError
from onward.parcels.keys import PublicKey, unlock_ssh_key
from onward.parcels.people import given_keys
from onward.parcels.signatures import SigningKey
from onward.settings.files import read_fleet_settings
from onward.system.files import typed_path
from onward.system.home import Home

_ONLY_SSH = "The fleet uses ssh-ed25519 and ssh-rsa keys, which can both sign and decrypt."


class FleetKeys(NamedTuple):
    signing: SigningKey
    identity: Any  # the same key, for decrypting
    own: PublicKey
    senders: tuple[PublicKey, ...]
    workers: tuple[PublicKey, ...]

    @property
    def everyone(self) -> list[PublicKey]:
        """The keys that a parcel of the fleet is encrypted to."""
        return list(dict.fromkeys((*self.senders, *self.workers, self.own)))

    def is_sender(self, fingerprint: str) -> bool:
        return any(key.fingerprint == fingerprint for key in self.senders)

    def is_worker(self, fingerprint: str) -> bool:
        return any(key.fingerprint == fingerprint for key in self.workers)


def load_keys(
    home: Home, key: str | None, senders: Sequence[str], workers: Sequence[str]
) -> FleetKeys:
    """Return the keys that `[fleet]` names. Paths are relative to the settings file's folder."""
    if not key:
        message = f"[fleet] in {home.settings} names no `key` for this machine."
        raise OnwardError(ErrorKind.BAD_KEY, message, f"Name a private key's file. {_ONLY_SSH}")
    file = typed_path(key, str(home.settings.parent))
    passphrase = home.env.get("ONWARD_PASSPHRASE", "")
    identity, own = unlock_ssh_key(file, lambda what: passphrase or _refuse_locked(what))
    listed = _listed(home, "senders", senders), _listed(home, "workers", workers)
    return FleetKeys(SigningKey(file, passphrase), identity, own, *listed)


def keys_in_settings(home: Home) -> FleetKeys:
    settings = read_fleet_settings(home.settings)
    return load_keys(home, settings.key, settings.senders, settings.workers)


def require_listed(home: Home, keys: FleetKeys, *, as_worker: bool) -> None:
    """Refuse a machine whose own key is not listed for its part, as nobody would believe it."""
    name, listed = ("workers", keys.workers) if as_worker else ("senders", keys.senders)
    if keys.own not in listed:
        raise OnwardError(
            ErrorKind.BAD_KEY,
            f"This machine's key, {keys.signing.file}, is not one of the fleet's `{name}`.",
            f"Add this to `{name}` under [fleet] in {home.settings}, and on the other machines: "
            + keys.own.text,
        )


def _refuse_locked(what: str) -> NoReturn:
    advice = "The fleet never asks for it. Put it in ONWARD_PASSPHRASE, or use a key without one."
    raise OnwardError(ErrorKind.PASSPHRASE_NEEDED, f"A passphrase is needed for {what}.", advice)


def _listed(home: Home, name: str, texts: Sequence[str]) -> tuple[PublicKey, ...]:
    where = f"`{name}` under [fleet] in {home.settings}"
    try:
        found = given_keys(texts, str(home.settings.parent))
    except OnwardError as error:
        message = f"In {where}: {error.problem.message}"
        raise OnwardError(ErrorKind.BAD_KEY, message, _ONLY_SSH) from error
    if keys := tuple(dict.fromkeys(key for key in found if key.is_ssh)):
        return keys
    advice = f"List public keys, or files of them. {_ONLY_SSH}"
    raise OnwardError(ErrorKind.BAD_KEY, f"There is no SSH key in {where}.", advice)
