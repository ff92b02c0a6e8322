"""Holds: reasons why work may not land yet, although its checks pass."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from onward.model.worktree import ObjectId


class HoldKind(StrEnum):
    SECRET = "secret"
    BULK = "bulk"
    UNDOES_BASE = "undoes_base"
    CLOSES_ISSUE = "closes_issue"
    FOREIGN_COMMITS = "foreign_commits"
    STASH = "stash"
    WRONG_CODE = "wrong_code"
    TESTS_CHANGED = "tests_changed"
    TESTS_DISABLED = "tests_disabled"
    SUPPRESSED = "suppressed"
    IGNORED_INPUT = "ignored_input"
    OLD_FAILURES = "old_failures"

    @property
    def is_for_the_agent(self) -> bool:
        """Whether the agent is asked to mend it. The others are the user's own work or set-up."""
        users = (self.FOREIGN_COMMITS, self.STASH, self.WRONG_CODE)
        return self not in users

    @property
    def is_usually_wrong(self) -> bool:
        """Whether it is a way round the checks or a secret, and so rarely one to accept."""
        shortcuts = (self.TESTS_CHANGED, self.TESTS_DISABLED, self.SUPPRESSED, self.IGNORED_INPUT)
        return self in (*shortcuts, self.SECRET)


# The holds that come from crossing the tests with the code.
TEST_HOLDS = (HoldKind.TESTS_CHANGED, HoldKind.TESTS_DISABLED)


class Hold(Struct, frozen=True):
    kind: HoldKind
    message: str
    key: str  # names the content that it is about. Accepting it lifts holds with this key only
    diff: str = ""  # the evidence. A secret itself is never in it
    files: tuple[str, ...] = ()
    since: ObjectId | None = None  # for `undoes_base`: the commit that the base was compared with
    is_from_base: bool = False  # a merged base brought it, so the agent is not asked to mend it


class Stash(Struct, frozen=True):
    """An entry of the user's own that `git stash list` had when a run began."""

    commit: ObjectId
    message: str
    was_used: bool = False  # it was popped or applied during the task
    is_listed: bool = True  # False once the user has removed it themselves


def content_key(kind: HoldKind, parts: Iterable[str]) -> str:
    """Return a hold's key, given whatever identifies its content."""
    from hashlib import sha256  # late, as it is slow to import and most commands need no key

    text = "\0".join((kind, *sorted(parts)))
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]
