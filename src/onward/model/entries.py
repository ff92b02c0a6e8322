"""The entries of a history. Each says one thing that happened, and is never changed.

They are stored as JSON and travel in parcels, so a new field needs a default.
"""

import os
import time
from enum import StrEnum

from msgspec import Struct, field

from onward.model.activity import Tokens
from onward.model.errors import Problem
from onward.model.feedback import Feedback, FollowState, FollowWay
from onward.model.holds import Hold
from onward.model.options import AgentName
from onward.model.role import Role
from onward.model.run import Purpose, RunFacts, RunSpec, State
from onward.model.transfer import Sent
from onward.model.verdict import Changes, ChangeSize, CheckResult, Verdict
from onward.model.worktree import Landing, LandingWay, PullLink


def new_entry_id() -> str:
    return os.urandom(6).hex()


class BaseEntry(Struct, frozen=True, kw_only=True, tag_field="kind", omit_defaults=True):
    id: str = field(default_factory=new_entry_id)  # the same on every machine
    at: float = field(default_factory=time.time)
    # Who sent it here in a parcel. Such an entry is their word, and None marks our own.
    sender: str | None = None


class Mending(StrEnum):
    """What Onward has asked a run of the work to mend."""

    FINDINGS = "findings"  # of a review
    LANDING = "landing"  # checks that failed when the work was being landed
    HOLDS = "holds"  # that a landing was the first to find
    FEEDBACK = "feedback"  # a pull request's failed CI jobs and comments


class StandIn(Struct, frozen=True):
    """Marks a run that the other agent does, because the task's own is at a usage limit."""

    until: float | None  # when that limit resets, if it is known


class RunStarted(BaseEntry, frozen=True, tag="run"):
    run: str
    spec: RunSpec
    owner: str = ""
    host: str = ""
    mends: Mending | None = None
    stand_in: StandIn | None = None
    # True if the work before it was done. Its checks and changes are then compared with its own
    # start. Otherwise they are compared with the start of the work that it goes on with.
    starts_afresh: bool = False
    require_verified: bool = False
    reviewed_tree: str | None = None  # for a review: the tree whose diff it is given
    remote: bool = False  # a worker of the fleet does it

    @property
    def is_users_request(self) -> bool:
        """False if Onward asked for the run itself: a review, a conflict, or something to mend."""
        return self.spec.purpose is Purpose.WORK and self.mends is None


class RunEnded(BaseEntry, frozen=True, tag="run_end"):
    run: str
    state: State
    problem: Problem | None = None
    facts: RunFacts = RunFacts()
    next_run: str | None = None  # the run that its supervisor went straight on with
    host: str | None = None  # the worker that ended a remote run


class BaselineTaken(BaseEntry, frozen=True, tag="baseline"):
    """The checks were run before the agent began."""

    run: str
    tree: str | None
    checks: tuple[CheckResult, ...]


class Occasion(StrEnum):
    """What a verdict was made for."""

    STEP = "step"  # an agent said that it was done
    CHECK = "check"
    LANDING = "landing"
    TURN = "turn"  # the guard judged a session, which the task then adopted


class VerdictGiven(BaseEntry, frozen=True, tag="verdict"):
    verdict: Verdict
    occasion: Occasion
    run: str | None = None  # the latest run of the work
    step: int | None = None  # of that run, if the occasion is a step
    changes: Changes | None = None  # after a step, the run's ending has them
    merged: str | None = None  # the base, if a landing had merged it into this tree
    passed_alone: bool = False  # the work was verified just before that merge


class QuestionAsked(BaseEntry, frozen=True, tag="question"):
    role: Role
    text: str
    run: str | None = None
    needs_answer: bool = True  # False if the agent is blocked, and may also just try again


class MessageAdded(BaseEntry, frozen=True, tag="message"):
    """A person said something to the session of one role. It waits until a step delivers it."""

    role: Role
    text: str
    answers: str | None = None  # the id of the question that it answers
    by_own_agent: bool = False  # the task's live run queued it itself, so no person asked for it


class MessagesDelivered(BaseEntry, frozen=True, tag="delivered"):
    messages: tuple[str, ...]


class MessagesWithdrawn(BaseEntry, frozen=True, tag="withdrawn"):
    messages: tuple[str, ...]


class ReviewGiven(BaseEntry, frozen=True, tag="review"):
    run: str
    agent: AgentName
    tree: str | None
    summary: str
    findings: tuple[str, ...]


class RewriteReviewed(BaseEntry, frozen=True, tag="test_review"):
    """A fresh session was asked whether the user's requests call for some rewritten tests."""

    key: str  # of the hold on those tests
    tests: tuple[str, ...]
    agent: AgentName
    requests: str  # a key for what the user had asked by then
    summary: str = ""
    findings: tuple[str, ...] = ()
    failure: str | None = None  # why it gave no answer
    session: str | None = None
    run: str | None = None  # whose cost includes this one's. None at `check` and `land`
    cost_usd: float | None = None
    tokens: Tokens = Tokens()

    @property
    def passed(self) -> bool:
        return not (self.findings or self.failure)


class Inspected(BaseEntry, frozen=True, tag="inspection"):
    """The holds on the work have changed. These are all that it has now, accepted or not."""

    holds: tuple[Hold, ...]


class HoldsSentBack(BaseEntry, frozen=True, tag="holds_sent_back"):
    keys: tuple[str, ...]


class HoldsAccepted(BaseEntry, frozen=True, tag="acceptance"):
    keys: tuple[str, ...]
    by: str


class ConflictFound(BaseEntry, frozen=True, tag="conflict"):
    """A landing merged the base into the task's branch, and git left these files in conflict."""

    base: str
    files: tuple[str, ...]
    way: LandingWay | None = None  # how the landing goes on afterwards, if that is known
    commits: str = ""  # those of the base that changed the files, with their messages


class LandingTried(BaseEntry, frozen=True, tag="landing"):
    """A landing ended. It has a `landing` if it worked, and a `problem` if it did not."""

    base: str
    landing: Landing | None = None
    problem: Problem | None = None
    moved_base: bool = False  # Onward did, so the landing's commits are the task's and no others


class PullOpened(BaseEntry, frozen=True, tag="pull_request"):
    """A pull request was opened or found for the task, or its link has changed."""

    pull: PullLink


class LandingUndone(BaseEntry, frozen=True, tag="undo"):
    """A landing was taken back, and the task has its work again."""

    landing: Landing
    commit: str  # the base's first commit without the work
    checks: tuple[CheckResult, ...] = ()  # on that commit


class FollowStarted(BaseEntry, frozen=True, tag="follow"):
    """A job began to follow the task's pull request. Its limits count from here."""

    pull: PullLink
    way: FollowWay


class FollowWaits(BaseEntry, frozen=True, tag="follow_wait"):
    what: str
    is_trouble: bool = False  # the forge is down, or the task is busy


class FeedbackTaken(BaseEntry, frozen=True, tag="feedback"):
    """These CI failures and comments go to the agent. None of them is ever taken up again."""

    pull: int
    items: tuple[Feedback, ...]


class FeedbackAnswered(BaseEntry, frozen=True, tag="feedback_answer"):
    keys: tuple[str, ...]


class BaseFailuresNamed(BaseEntry, frozen=True, tag="base_failures"):
    """These CI jobs fail on the base too, so they do not go to the agent."""

    base: str
    names: tuple[str, ...]


class FollowEnded(BaseEntry, frozen=True, tag="follow_end"):
    state: FollowState
    message: str


class Retried(BaseEntry, frozen=True, tag="retry"):
    """The work so far was set aside. What follows is a new attempt, from the base."""

    role: Role  # whose work starts again
    requests: tuple[str, ...]  # the ids of the messages that are to be delivered again
    sessions: tuple[str, ...]  # the ids of the sessions that the new attempt is not told of
    kept_ref: str | None = None  # has the earlier attempt, unless that changed nothing


class HandOverStage(StrEnum):
    SENDING = "sending"
    SENT = "sent"
    TAKEN = "taken"  # its receiver has it
    FAILED = "failed"  # the parcel did not leave, or a new one replaces it
    DECLINED = "declined"
    WITHDRAWN = "withdrawn"  # a recall removed the offer, and then failed to clear the issue
    RECALLED = "recalled"


class HandedOver(BaseEntry, frozen=True, tag="handover"):
    """Sending the task from this machine has reached another stage."""

    stage: HandOverStage
    to: str | None
    sent: Sent | None = None  # the parcel that is out from now on, if any


class Arrived(BaseEntry, frozen=True, tag="arrival"):
    """The task was taken from a parcel. The entries that came with it are before this one."""

    parcel: str
    taken_from: str
    role: Role
    agent: AgentName
    verdict_was_stale: bool = False  # the sender's files had changed since their last verdict


class CameHome(BaseEntry, frozen=True, tag="home"):
    """The files and the sessions of a remote run are on this machine now."""

    run: str
    kept_ref: str | None = None  # has what the worktree had before, if it was edited meanwhile


class SessionAdopted(BaseEntry, frozen=True, tag="adoption"):
    role: Role
    agent: AgentName
    session: str


class TurnJudged(BaseEntry, frozen=True, tag="turn"):
    """The guard judged the end of a turn, in a session that a person started."""

    agent: AgentName
    session: str
    folder: str
    turn: str
    verdict: Verdict
    transcript: str | None = None
    tree_at_prompt: str | None = None
    sent_back: bool = False
    byproducts: tuple[str, ...] = ()  # files that the checks have created so far
    checked_in: str = ""  # the folder in which they ran
    variables: str = ""  # a fingerprint of those that the settings gave the checks


class Created(BaseEntry, frozen=True, tag="created"):
    """The task was made with no run and no session, as for an issue that nobody has begun."""


class WorktreeRestored(BaseEntry, frozen=True, tag="restored"):
    """The worktree was brought back with no run. Work that was not committed may be gone."""

    size: ChangeSize | None  # of all the task's work, as it is now


class Closed(BaseEntry, frozen=True, tag="closed"):
    pass


class Reopened(BaseEntry, frozen=True, tag="reopened"):
    pass


Entry = (
    RunStarted
    | RunEnded
    | BaselineTaken
    | VerdictGiven
    | QuestionAsked
    | MessageAdded
    | MessagesDelivered
    | MessagesWithdrawn
    | ReviewGiven
    | RewriteReviewed
    | Inspected
    | HoldsSentBack
    | HoldsAccepted
    | ConflictFound
    | LandingTried
    | PullOpened
    | LandingUndone
    | FollowStarted
    | FollowWaits
    | FeedbackTaken
    | FeedbackAnswered
    | BaseFailuresNamed
    | FollowEnded
    | Retried
    | HandedOver
    | Arrived
    | CameHome
    | SessionAdopted
    | TurnJudged
    | Created
    | WorktreeRestored
    | Closed
    | Reopened
)
