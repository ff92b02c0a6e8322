"""Errors that a person can act on, and the exit codes of every command."""

import errno
from enum import IntEnum

from msgspec import Struct

from onward.model.text import encodable


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    NEEDS_PERSON = 3
    REJECTED = 4
    RUNNING = 8
    INTERRUPTED = 130


class Problem(Struct, frozen=True):
    """What went wrong. Scripts match on `kind`; the rest is for people."""

    kind: str
    message: str
    hint: str

    def encodable(self) -> "Problem":
        """It may quote a file's name, which need not be text."""
        return Problem(self.kind, encodable(self.message), encodable(self.hint))


class OnwardError(Exception):
    exit_code = Exit.ERROR

    def __init__(self, kind: str, message: str, hint: str) -> None:
        super().__init__(message)
        self.problem = Problem(kind, message, hint)


class NeedsPersonError(OnwardError):
    exit_code = Exit.NEEDS_PERSON


def explain(error: OnwardError | OSError | UnicodeError) -> Problem:
    """Word an expected failure for a person."""
    if isinstance(error, OnwardError):
        return error.problem
    if isinstance(error, UnicodeError):
        return Problem("bad_text", "Some input is not valid UTF-8.", "Convert it and try again.")
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Problem("disk_full", f"The disk is full{where}.", "Free some space and try again.")
    return Problem(
        "system",
        f"{error.strerror or error}{where}.",
        "Check the path and its permissions; `onward doctor` tests Onward's own folders.",
    )
