"""The agent's own account of a step. It is a list of claims, never evidence."""

import re
from enum import StrEnum

from msgspec import Struct


class Status(StrEnum):
    DONE = "DONE"
    IN_PROGRESS = "IN_PROGRESS"
    BLOCKED = "BLOCKED"
    NEEDS_USER_INPUT = "NEEDS_USER_INPUT"
    ERROR = "ERROR"
    UNKNOWN = "UNKNOWN"

    @classmethod
    def spelled(cls, word: str) -> "Status":
        """Return the status that a word means.

        Only whole words match, so NOT_DONE is never DONE.
        """
        return _SPELLINGS.get(re.sub(r"[\s_.!-]", "", word).casefold(), cls.UNKNOWN)


_SPELLINGS = {
    spelling: status
    for status, spellings in {
        Status.DONE: "done complete completed finished success succeeded successful 完成 已完成",
        Status.IN_PROGRESS: "inprogress notdone incomplete unfinished partial working 进行中",
        Status.BLOCKED: "blocked stuck 阻塞",
        Status.NEEDS_USER_INPUT: "needsuserinput needuserinput needsinput needinput question",
        Status.ERROR: "error failed failure 失败",
    }.items()
    for spelling in spellings.split()
}


class Receipt(Struct, frozen=True):
    status: Status
    summary: str = ""
    question: str | None = None
    artifacts: tuple[str, ...] = ()
    issues: tuple[str, ...] = ()
    next_suggestions: tuple[str, ...] = ()
    command: str | None = None
