"""A pull request's checks, reviews and merge, in words that belong to no one forge."""

from enum import StrEnum

from msgspec import Struct

VERDICT_STATUS = "onward/verdict"  # the name of the commit status that Onward posts


class CheckState(StrEnum):
    PENDING = "pending"
    PASSED = "passed"  # also a check that was skipped, as that blocks no merge
    FAILED = "failed"  # also a check that was cancelled or timed out


class Check(Struct, frozen=True, kw_only=True):
    """The latest result of one CI job or commit status, on one commit."""

    id: str  # changes when the job runs again; empty if it is required but has not started
    name: str  # the same on every commit
    state: CheckState
    commit: str = ""
    is_required: bool = False
    summary: str = ""
    url: str = ""  # chosen by whoever posted the result: show it, but never fetch it
    was_cancelled: bool = False  # it counts as failed, but says nothing about the code
    is_hidden: bool = False  # it stands for any jobs that the token may not read, and is pending
    event: str = ""  # the end of `name`, if that says what started the job, as in " (push)"

    @property
    def job(self) -> str:
        """A name that is the same on a pull request and on its base."""
        return self.name.removesuffix(self.event)


class ReviewState(StrEnum):
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"
    COMMENTED = "commented"  # also a review that was dismissed


class ReviewComment(Struct, frozen=True, kw_only=True):
    """A comment on a line of a pull request, or a review's own text, which may be empty."""

    id: str  # unique in the pull request
    thread: str  # the id of the thread's first comment
    author: str
    body: str
    created: str = ""
    review: ReviewState | None = None  # None for a comment on a line
    path: str | None = None
    line: int | None = None
    is_on_old_side: bool = False  # `line` counts in the file as it was before the change
    diff: str = ""  # the lines that the comment is about
    commit: str = ""  # that the reviewer was reading
    is_resolved: bool = False  # False also where the forge does not say


class MergeOutcome(StrEnum):
    MERGED = "merged"
    QUEUED = "queued"  # in a merge queue, which may still reject it
    HEAD_MOVED = "head_moved"
    NOT_READY = "not_ready"  # it has a conflict, or the forge has not looked yet
    NEEDS_CHECKS = "needs_checks"
    NEEDS_REVIEWS = "needs_reviews"
    NEEDS_BASE = "needs_base"  # the base's latest commit must be in the branch
    IS_DRAFT = "is_draft"


class Merge(Struct, frozen=True):
    """What came of asking a forge to merge."""

    outcome: MergeOutcome
    reason: str = ""  # in the forge's own words
