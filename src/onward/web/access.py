"""The board's token, and the single-use tickets that stand for it where it cannot go: in URLs."""

import hashlib
import hmac
import secrets
import time
from enum import Enum
from typing import NamedTuple

from msgspec import Struct


class Address(Struct, frozen=True):
    """The board's port and token.

    They are kept in a private file, so that an open page outlives a restart on the same port.
    """

    port: int
    token: str

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def link(self, ticket: str) -> str:
        """Return a link with the ticket in its fragment, which a browser sends nowhere."""
        return f"{self.origin}/#ticket={ticket}"


class Use(Enum):
    """What a ticket is for. Each value is how many seconds such a ticket lasts."""

    LINK = 12 * 3600
    SOCKET = 30


class _Ticket(NamedTuple):
    use: Use
    expires: float


class Access:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._tickets: dict[bytes, _Ticket] = {}

    def is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self.address.token.encode())

    def proof(self, challenge: str) -> str:
        """Sign a challenge, to prove to a page that this server knows the token.

        While the board is down, anyone may take its port, so a page asks for this first.
        """
        return hmac.new(self.address.token.encode(), challenge.encode(), "sha256").hexdigest()

    def new_ticket(self, use: Use) -> str:
        ticket, now = secrets.token_urlsafe(24), time.time()
        self._tickets = {key: each for key, each in self._tickets.items() if each.expires > now}
        self._tickets[_key_of(ticket)] = _Ticket(use, now + use.value)
        return ticket

    def redeem(self, given: str, use: Use) -> bool:
        ticket = self._tickets.pop(_key_of(given), None)
        return ticket is not None and ticket.use is use and ticket.expires > time.time()


def _key_of(ticket: str) -> bytes:
    """Return the ticket's hash, so that the time of a lookup tells nothing about a ticket."""
    return hashlib.sha256(ticket.encode()).digest()
