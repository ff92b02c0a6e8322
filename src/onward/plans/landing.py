"""What a plan's task needs next on its way to the plan's branch. No I/O."""

from enum import Enum, auto

from msgspec import Struct

from onward.model.entries import (
    ConflictFound,
    Entry,
    HoldsAccepted,
    Inspected,
    LandingUndone,
    Mending,
    MessageAdded,
    Occasion,
    ReviewGiven,
    RunEnded,
    RunStarted,
    VerdictGiven,
)
from onward.model.errors import ErrorKind
from onward.model.history import History, TaskState, after, last, only
from onward.model.run import Purpose, State
from onward.model.text import some
from onward.model.verdict import Judgement
from onward.tasks.standing import Standing

# How often work goes back to its agent for one kind of cause, until a person says something.
MAX_CONFLICTS = 5
MAX_FIXES = 2


class Step(Enum):
    NOTHING = auto()  # a run is at work, or the task is closed or sent away
    REVIEW = auto()
    SEND_BACK = auto()
    LAND = auto()
    PERSON = auto()


class Need(Struct, frozen=True):
    step: Step
    reason: str | None = None  # None if the task's standing says it, as with a question or a hold
    mends: Mending | None = None  # what a send-back is for. None for a conflict


def next_need(history: History, now: Standing, *, review: bool, resumed: float = 0) -> Need:
    """Return what the task needs next.

    A landing that failed before the plan was last `resumed` is tried once more.
    """
    if now.state.is_live or now.task_state is not TaskState.ACTIVE:
        return Need(Step.NOTHING)
    if history.final_landing:  # the landing was killed before it removed the worktree
        return Need(Step.NOTHING if now.failed_landing else Step.LAND)
    if now.question or now.waiting:
        return Need(Step.PERSON)
    if last(history.since_work_began, LandingUndone):
        return Need(Step.PERSON, "its landing was undone")
    return (
        _without_an_agent(now, resumed)
        or _to_send_back(history, now)
        or _for_a_person(history, now, resumed)
        or (_for_the_review(history, now) if review else None)
        or Need(Step.LAND)
    )


def _without_an_agent(now: Standing, resumed: float) -> Need | None:
    """Return a person for a conflict that found no agent here, as on a machine that only sends."""
    failed, conflict = now.failed_landing, now.conflict
    if conflict and failed and failed.problem and failed.at > max(conflict.at, resumed):
        if failed.problem.kind == ErrorKind.AGENT_MISSING:
            files = some(list(conflict.files))
            return Need(Step.PERSON, f"in conflict in {files}, with no agent here to resolve it")
    return None


def _to_send_back(history: History, now: Standing) -> Need | None:
    """Return the need that a landing has left: a conflict, failing checks, or new holds."""
    since = after(history.own_attempt, last(history.own_attempt, RunEnded))
    if now.run and now.run.end is None:  # it is lost
        return None
    if now.conflict and now.conflict is last(since, ConflictFound):
        return _bounded(history, None, f"in conflict in {some(list(now.conflict.files))}")
    judged = last(since, VerdictGiven)
    if judged and judged.occasion is Occasion.LANDING and judged.verdict.judgement.rejects:
        if judged.verdict.failed_checks:
            return _bounded(history, Mending.LANDING, "the checks fail on the merged files")
    if now.holds_for_the_agent and (judged or last(since, Inspected)):
        if now.work_state is State.DONE:
            return _bounded(history, Mending.HOLDS, f"held: {now.holds[0].message}")
    return None


def _for_a_person(history: History, now: Standing, resumed: float) -> Need | None:
    is_done = now.work_state is State.DONE and not now.unfinished
    if not is_done or now.holds or (now.run and now.run.spec.is_review and _is_cut_short(now)):
        return Need(Step.PERSON)
    if (failed := now.failed_landing) and failed.problem and failed.at > resumed:
        later = after(history.own, failed)
        has_news = last(later, VerdictGiven) or last(later, HoldsAccepted)
        if not (has_news or failed.problem.kind == ErrorKind.INTERRUPTED):
            return Need(Step.PERSON, failed.problem.message)
    if now.awaits_hidden_checks:  # the landing runs them
        return None
    if now.judgement not in (Judgement.VERIFIED, Judgement.STALE):  # a landing checks stale work
        return Need(Step.PERSON, f"unverified: {now.verdict.reason}" if now.verdict else None)
    return None


def _is_cut_short(now: Standing) -> bool:
    return now.run is not None and now.run.state is not State.DONE


def _for_the_review(history: History, now: Standing) -> Need | None:
    """Return what is needed until a review of the latest work has no findings."""
    entries = history.own_attempt
    work = last(entries, RunStarted, lambda run: run.spec.purpose is Purpose.WORK)
    if not last(after(entries, work), ReviewGiven):
        return Need(Step.REVIEW)
    if now.open_findings:
        return _bounded(history, Mending.FINDINGS, f"the review found: {now.open_findings[0]}")
    return None


def _bounded(history: History, mends: Mending | None, reason: str) -> Need:
    """Return a send-back, or a person if the history has too many of that kind."""
    entries = history.own_attempt
    said = last(entries, MessageAdded, lambda message: not message.by_own_agent)
    sent = sum(_was_sent_back(run, mends) for run in _finished_runs(after(entries, said)))
    if sent < (MAX_FIXES if mends else MAX_CONFLICTS):
        return Need(Step.SEND_BACK, reason, mends)
    return Need(Step.PERSON, f"sent back {sent} times, and still {reason}")


def _finished_runs(entries: list[Entry]) -> list[RunStarted]:
    """Return the runs, without those that were cut short and so had to be started again."""
    ended = (State.DONE, State.REJECTED)
    finished = {each.run for each in only(entries, RunEnded) if each.state in ended}
    return [run for run in only(entries, RunStarted) if run.run in finished]


def _was_sent_back(run: RunStarted, mends: Mending | None) -> bool:
    return run.mends is mends if mends else run.spec.purpose is Purpose.RESOLVE
