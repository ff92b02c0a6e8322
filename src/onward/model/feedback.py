"""What a pull request's CI and reviewers have said, and how following it can end."""

from enum import StrEnum

from msgspec import Struct

from onward.model.errors import Exit

DEFAULT_ROUNDS = 5
DEFAULT_COST = 10.0
DEFAULT_CI_WAIT = 120.0

MERGED_WITHOUT_NEWER_WORK = (
    "It is merged, but lacks the task's newer work. Open another pull request for that work, or "
    "close the task to drop it."
)


class FeedbackKind(StrEnum):
    FAILURE = "failure"  # of a CI job
    COMMENT = "comment"


class Feedback(Struct, frozen=True, kw_only=True):
    """One failed CI job or one comment."""

    key: str  # the same whenever the same thing is read again, on any machine
    kind: FeedbackKind
    source: str  # the job's name, or the comment's author
    text: str  # cut and redacted before it is stored
    place: str = ""  # the file and line that a comment is about
    thread: str | None = None  # where to answer; None for the pull request's conversation

    @property
    def label(self) -> str:
        if self.kind is FeedbackKind.FAILURE:
            return f"the failed CI job {self.source}"
        return f"{self.source}'s comment" + (f" on {self.place}" if self.place else "")


class FollowWay(Struct, frozen=True, kw_only=True):
    """How a person asked for a pull request to be followed."""

    merge: bool = False
    squash: bool = False
    max_rounds: int = DEFAULT_ROUNDS
    max_cost: float = DEFAULT_COST
    ci_wait: float = DEFAULT_CI_WAIT  # seconds after a push, for CI jobs to appear


class FollowState(StrEnum):
    FOLLOWING = "following"
    GREEN = "green"  # CI has passed, and no comment is open
    MERGED = "merged"
    NEEDS_PERSON = "needs_person"
    STOPPED = "stopped"
    LOST = "lost"  # its job was killed

    @property
    def exit_code(self) -> Exit:
        if self is FollowState.FOLLOWING:
            return Exit.RUNNING
        return Exit.OK if self in (FollowState.GREEN, FollowState.MERGED) else Exit.NEEDS_PERSON


class FollowReport(Struct, kw_only=True):
    """What commands say about `pr follow`. These fields are the JSON contract."""

    pull: int
    url: str
    state: FollowState
    message: str  # what it waits for, or why it ended
    merge: bool
    rounds: int
    max_rounds: int
    cost_usd: float
    max_cost: float
    base_failures: list[str]  # the CI jobs that fail on the base too
