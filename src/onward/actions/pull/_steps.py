"""The steps that following a pull request is made of."""

from dataclasses import dataclass

from onward.model.entries import FeedbackTaken
from onward.model.feedback import Feedback, FollowState
from onward.model.pull import Check


@dataclass(frozen=True)
class Wait:
    what: str


@dataclass(frozen=True)
class End:
    message: str
    state: FollowState = FollowState.NEEDS_PERSON


@dataclass(frozen=True)
class Take:
    """Record this feedback as taken up. A run follows."""

    failures: tuple[Check, ...]
    comments: tuple[Feedback, ...]


@dataclass(frozen=True)
class Work:
    """Start the agent, on the open round's feedback or on what it has left unfinished."""

    on_feedback: bool


@dataclass(frozen=True)
class Push:
    """Merge the base and any teammate's commits, check the result, and push it."""

    why: str


@dataclass(frozen=True)
class Answer:
    taken: FeedbackTaken


@dataclass(frozen=True)
class NameBaseFailures:
    names: tuple[str, ...]


@dataclass(frozen=True)
class AskToMerge:
    pass


@dataclass(frozen=True)
class CleanUp:
    """Finish the task, as its pull request is merged."""


Step = Wait | End | Take | Work | Push | Answer | NameBaseFailures | AskToMerge | CleanUp
