"""What goes over the host's socket: a line of JSON each way, on a connection of its own.

A wait lasts only as long as its connection. After `attach`, the host sends raw output, and the
client a line for each `Keys`.
"""

from typing import Any, Literal

from msgspec import Struct

from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.remedies import Remedy

Verb = Literal[
    "create", "list", "send", "read", "wait", "resize", "signal", "skip", "attach", "close", "clear"
]


class Origin(Struct, frozen=True):
    """The owner, folder and environment of a new terminal."""

    owner: str | None
    folder: bytes
    env: list[tuple[bytes, bytes]]  # bytes, as names and values need not be UTF-8


class Request(Struct, frozen=True):
    verb: Verb
    asked: Any = None
    owners: list[str] | None = None  # whose terminals the caller may see; None for a person
    origin: Origin | None = None
    caller: int = 0  # its pid


class Reply(Struct, frozen=True):
    result: Any = None
    problem: Problem | None = None


class Keys(Struct, frozen=True):
    data: bytes


def unknown_terminal(given: str) -> OnwardError:
    advice = "A closed terminal is gone, and so is its output."
    return OnwardError(
        ErrorKind.UNKNOWN_TERMINAL,
        f"There is no terminal {given[:100]!r}.",
        advice,
        Remedy.onward("List the terminals", "term list"),
    )
