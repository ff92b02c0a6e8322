"""Encrypting the little text that passes through Temporal, so that only the fleet can read it."""

import base64
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import pyrage

from onward.model.errors import OnwardError
from onward.parcels import keys
from onward.settings.files import read_fleet_settings
from onward.system.files import typed_path
from onward.system.home import Home

Value = TypeVar("Value")


def seal(home: Home, value: object) -> str:
    """Return the value encrypted to the senders, the workers and this machine."""
    recipients = [key.recipient() for key in _members(home)]
    if not recipients:
        return ""
    return base64.b64encode(pyrage.encrypt(msgspec.json.encode(value), recipients)).decode()


class Unsealer:
    """Opens what `seal` made, with this machine's key. Anyone may have sealed it."""

    def __init__(self, home: Home) -> None:
        self._identities: list[Any] = []
        file = typed_path(read_fleet_settings(home.settings).key, str(home.settings.parent))
        with suppress(OnwardError):
            passphrase = home.env.get("ONWARD_PASSPHRASE")
            self._identities = keys._identities_in(file, lambda _: passphrase)

    def open(self, sealed: str, kind: type[Value]) -> Value | None:
        """Return the value, or None if this machine cannot read it."""
        with suppress(ValueError, pyrage.DecryptError, msgspec.DecodeError):
            plain = pyrage.decrypt(base64.b64decode(sealed), self._identities)
            return msgspec.json.decode(plain, type=kind)
        return None


def _members(home: Home) -> set[keys.PublicKey]:
    settings, folder = read_fleet_settings(home.settings), str(home.settings.parent)
    found = set(keys.public_half(typed_path(settings.key, folder)))
    for entry in (*settings.senders, *settings.workers):
        found.update(
            keys.public_keys_in(entry)
            or keys.public_keys_in(keys.read_key_file(typed_path(entry, folder)).decode("latin-1"))
        )
    return found
