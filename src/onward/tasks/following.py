"""What a task's history says about following its pull request. No I/O."""

from msgspec import Struct

from onward.model.entries import (
    BaseFailuresNamed,
    Closed,
    Entry,
    FeedbackAnswered,
    FeedbackTaken,
    FollowEnded,
    FollowStarted,
    FollowWaits,
    HandedOver,
    HoldsAccepted,
    LandingTried,
    LandingUndone,
    Retried,
    RewriteReviewed,
    RunStarted,
)
from onward.model.feedback import Feedback, FollowState
from onward.model.history import History, Run, after, last, only
from onward.model.run import Purpose

# After one of these, the way in which the following ended is no longer news.
_MOVED_ON = (
    RunStarted | LandingTried | LandingUndone | HoldsAccepted | Retried | HandedOver | Closed
)
_BY_THE_JOB = FollowWaits | FeedbackTaken | FeedbackAnswered | BaseFailuresNamed


class Following(Struct, frozen=True, kw_only=True):
    """One `pr follow`, from its start until a person does something else with the task."""

    start: FollowStarted
    state: FollowState
    message: str  # what it waits for, or why it ended
    rounds: int  # the runs that Onward has asked for since the start
    cost_usd: float  # of those runs
    base_failures: tuple[str, ...]

    @property
    def is_live(self) -> bool:
        return self.state is FollowState.FOLLOWING

    @property
    def needs_a_person(self) -> bool:
        return self.state in (FollowState.NEEDS_PERSON, FollowState.LOST)


def unended_follow(history: History) -> FollowStarted | None:
    """Return the latest start of following, if no end was recorded. Its job may be dead."""
    start = last(history.since_arrival, FollowStarted)
    return None if start and last(after(history.own, start), FollowEnded) else start


def following(history: History, *, is_alive: bool) -> Following | None:
    """Return the latest following, unless the task has moved on. `is_alive` is about its job."""
    if (start := last(history.since_arrival, FollowStarted)) is None:
        return None
    since = after(history.own, start)
    end = last(since, FollowEnded)
    if _has_moved_on(history, since, end, is_alive=is_alive):
        return None
    waits, named = last(since[-1:], FollowWaits), only(since, BaseFailuresNamed)
    unended = FollowState.FOLLOWING if is_alive else FollowState.LOST
    runs = _own_runs(since)
    reviews = (each.cost_usd for each in only(since, RewriteReviewed) if each.run is None)
    return Following(
        start=start,
        state=end.state if end else unended,
        message=end.message if end else waits.what if waits and is_alive else "",
        rounds=len(runs) - sum(bool(run.end and run.end.next_run) for run in runs),
        cost_usd=sum(cost or 0 for cost in (*(run.facts.cost_usd for run in runs), *reviews)),
        base_failures=tuple(dict.fromkeys(name for each in named for name in each.names)),
    )


def _has_moved_on(
    history: History, since: list[Entry], end: FollowEnded | None, *, is_alive: bool
) -> bool:
    if end:
        return any(isinstance(each, _MOVED_ON) for each in after(since, end))
    is_over = history.final_landing or any(
        isinstance(each, Retried | HandedOver | Closed) for each in since
    )
    own = (each for each in reversed(since) if isinstance(each, _BY_THE_JOB))
    unseen = after(since, next(own, None))  # the job was alive until its last entry
    return not is_alive and bool(is_over or last(unseen, RunStarted, lambda r: r.is_users_request))


def _own_runs(entries: list[Entry]) -> list[Run]:
    runs = History(tuple(entries)).runs
    return [run for run in runs if run.start.mends or run.spec.purpose is Purpose.RESOLVE]


def cost_left(history: History, start: RunStarted) -> float | None:
    """Return what a run may spend in all, if it works for a pull request that is being followed."""
    now = following(history, is_alive=True) if unended_follow(history) else None
    if now is None or start.is_users_request or start.spec.is_review:
        return None
    return now.start.way.max_cost - now.cost_usd


def handled_keys(history: History) -> set[str]:
    """Return the keys of all the feedback that was taken up here, or answered by a sender."""
    taken = {each.key for entry in only(history.own_attempt, FeedbackTaken) for each in entry.items}
    return taken | _answered(history)


def open_round(history: History) -> FeedbackTaken | None:
    """Return the latest feedback that was taken up, unless all of it is answered."""
    taken = last(history.own_attempt, FeedbackTaken)
    is_current = taken and history.pull and taken.pull == history.pull.number
    return taken if taken and is_current and unanswered(history, taken) else None


def unanswered(history: History, taken: FeedbackTaken) -> list[Feedback]:
    answered = _answered(history)
    return [each for each in taken.items if each.key not in answered]


def runs_after(history: History, entry: Entry) -> list[Run]:
    """Return the runs that have started since the entry, less reviews."""
    runs = History(tuple(after(history.own, entry))).runs
    return [run for run in runs if not run.spec.is_review]


def _answered(history: History) -> set[str]:
    return {key for entry in only(history.entries, FeedbackAnswered) for key in entry.keys}
