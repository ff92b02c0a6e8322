"""Encrypting the little text that passes through Temporal, so that only the fleet can read it."""

import base64
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import pyrage

from onward.fleet.keys import keys_in_settings
from onward.model.errors import OnwardError
from onward.system.home import Home

Value = TypeVar("Value")


def seal(home: Home, value: object) -> str:
    """Return the value encrypted to the senders, the workers and this machine."""
    recipients = [key.recipient() for key in keys_in_settings(home).everyone]
    return base64.b64encode(pyrage.encrypt(msgspec.json.encode(value), recipients)).decode()


class Unsealer:
    """Opens what `seal` made, with this machine's key. Anyone may have sealed it."""

    def __init__(self, home: Home) -> None:
        self._identities: list[Any] = []
        with suppress(OnwardError):
            self._identities.append(keys_in_settings(home).identity)

    def open(self, sealed: str, kind: type[Value]) -> Value | None:
        """Return the value, or None if this machine cannot read it."""
        with suppress(ValueError, pyrage.DecryptError, msgspec.DecodeError):
            plain = pyrage.decrypt(base64.b64decode(sealed), self._identities)
            return msgspec.json.decode(plain, type=kind)
        return None
