"""Where a task is now and what should happen next, as a pure function of its history."""

from collections.abc import Sized
from enum import Enum, auto

from msgspec import Struct

from onward.model.activity import Tokens
from onward.model.charter import Action
from onward.model.entries import (
    ConflictFound,
    LandingTried,
    Mending,
    Occasion,
    QuestionAsked,
    ReviewGiven,
    RewriteReviewed,
    RunStarted,
    StandIn,
    VerdictGiven,
)
from onward.model.errors import ErrorKind, Exit
from onward.model.history import History, Message, Run, TaskState, after, last, only
from onward.model.holds import Hold
from onward.model.role import Role
from onward.model.run import Purpose, RunFacts, State
from onward.model.transfer import Transit
from onward.model.verdict import HIDDEN_CHECKS_AT_HOME, Changes, Judgement, Verdict
from onward.model.worktree import Landing
from onward.tasks.following import Following, following
from onward.tasks.holds import holds_to_send_back, open_holds
from onward.tasks.latest_changes import latest_changes
from onward.tasks.transit import transit_of

_SETTLED = (State.DONE, State.IDLE)


class Folder(Struct, frozen=True):
    """What a look at the task's folder showed."""

    exists: bool
    tree: str | None = None  # None if it could not be read

    def differs_from(self, verdict: Verdict) -> bool:
        """Return whether it has other files than those that were judged."""
        return self.exists and verdict.tree is not None and self.tree != verdict.tree


class Observed(Struct, frozen=True):
    """The facts that are not in a history: the time, the locks and the folder's content."""

    now: float
    run: Run | None = None  # the latest run, with its progress and its lock
    folder: Folder | None = None  # None if nobody has looked
    is_landing: bool = False  # a job is resuming a landing that had waited for an answer
    is_delivering: bool = False  # a `send` is giving the task's parcel to its carrier
    is_followed: bool = False  # the job of `pr follow` is alive


class Next(Enum):
    """What should happen to a task next."""

    WAIT = auto()  # something is at work on it
    STOP = auto()  # its agent is stuck
    ANSWER = auto()
    CONTINUE = auto()  # the work is not done, or a message has yet to reach the agent
    CHECK = auto()  # its verdict is for files that have changed since
    ACCEPT = auto()  # a hold stands, which a person mends or accepts
    FIX = auto()  # a review has findings
    USE = auto()  # the work is done: land it, or ask for more
    NOTHING = auto()  # it is closed, or somebody else has it


class Standing(Struct, frozen=True, kw_only=True):
    task_state: TaskState
    state: State  # the live run's, or else the work's
    next: Next
    exit_code: Exit
    updated: float
    run: Run | None  # the latest, whatever it was for
    work: Run | None  # the latest that was no review
    work_state: State  # that run's, as later verdicts leave it
    unfinished: Run | None  # a run of the work that was cut short, and has not gone on since
    judged: VerdictGiven | None  # the verdict on the work, unless the work has gone on since
    judgement: Judgement | None  # the same, but `stale` if it was `verified` for other files
    tree_changed: bool
    last_failure: VerdictGiven | None  # the latest verdict, if it spoke against the work
    senders_verdict: VerdictGiven | None  # until this machine has judged or changed the work
    senders_judgement: Judgement | None  # the same, but `stale` if it was when they sent it
    changes: Changes
    question: QuestionAsked | None
    waiting: list[Message]
    review: ReviewGiven | None  # the last that finished
    open_findings: tuple[str, ...]
    holds: tuple[Hold, ...]  # those that nobody here has accepted
    holds_for_the_agent: tuple[Hold, ...]  # those of them that it can mend, and has not been given
    conflict: ConflictFound | None
    is_resolved: bool  # a run has dealt with that conflict
    landing: Landing | None
    failed_landing: LandingTried | None  # if the last try at landing this work failed
    stand_in: StandIn | None  # if the other agent stands in, and the limit has not reset
    transit: Transit | None  # of its hand-over, as far as this machine knows
    follow: Following | None  # the latest `pr follow`, unless the task has moved on since
    cost_usd: float | None  # of all runs. None if none of them reported a cost
    tokens: Tokens

    @property
    def verdict(self) -> Verdict | None:
        return self.judged.verdict if self.judged else None

    def is_outdated_by(self, folder: Folder | None) -> bool:
        """Return whether the folder has changed since the verdict. Nothing else of it counts."""
        return _has_changed(self.judged, folder)

    @property
    def awaits_hidden_checks(self) -> bool:
        """True if a worker has verified the work, as far as it could without the hidden checks."""
        return self.verdict is not None and HIDDEN_CHECKS_AT_HOME in self.verdict.findings

    @property
    def tests_rewritten(self) -> int:
        """How many passing tests the finished work has rewritten, unless it is held for them."""
        crossing = self.verdict.crossing if self.verdict and self.work_state in _SETTLED else None
        rewritten = crossing.rewritten if crossing else None
        if rewritten is None or any(hold.key == rewritten.key for hold in self.holds):
            return 0
        return len(rewritten.names)

    @property
    def is_idle_and_verified(self) -> bool:
        """True if no agent has run here, and the work is verified, here or by its sender."""
        is_untouched = self.state is State.IDLE and self.next is Next.CONTINUE
        is_verified = (self.judgement or self.senders_judgement) is Judgement.VERIFIED
        return is_untouched and is_verified and not (self.unfinished or self.waiting)

    @property
    def is_live(self) -> bool:
        """True while a run is at work."""
        return self.run is not None and self.run.state.is_live

    @property
    def action(self) -> Action:
        """What an agent that follows the task should do."""
        if self.state is State.IDLE:
            return Action.CONTINUE
        if self.state.is_live:
            return Action.POLL
        return Action.CONSUME if self.exit_code is Exit.OK else Action.ESCALATE

    @property
    def hand_over_failed(self) -> bool:
        """True if a hand-over was not delivered or was declined, and nothing was done since."""
        is_at_rest = self.task_state is not TaskState.CLOSED and not self.state.is_live
        return is_at_rest and self.transit is not None and self.transit.needs_the_sender

    @property
    def needs_a_person(self) -> bool:
        return self.hand_over_failed or self.work_needs_a_person or self.pull_needs_a_person

    @property
    def pull_needs_a_person(self) -> bool:
        """True if following the pull request ended short of its aim, and nothing was done since."""
        is_at_rest = self.next not in (Next.NOTHING, Next.WAIT)
        return is_at_rest and self.follow is not None and self.follow.needs_a_person

    @property
    def work_needs_a_person(self) -> bool:
        if self.next in (Next.NOTHING, Next.WAIT) or self.state is State.IDLE:
            return False
        is_usable = self.next is Next.USE and self.exit_code is Exit.OK
        return not is_usable or self.failed_landing is not None


def standing(history: History, observed: Observed) -> Standing:
    """Say where a task is. Every front door asks this, so that they cannot disagree."""
    latest = observed.run
    runs = [latest if latest and _is_same(run, latest) else run for run in history.runs]
    current = [latest if latest and run.id == latest.id else run for run in history.current_runs]
    run = current[-1] if current else None
    work = next((each for each in reversed(current) if not each.spec.is_review), None)
    judged, question = _verdict_on(work, history), history.open_question()
    tree_changed = _has_changed(judged, observed.folder)
    holds = open_holds(history)
    judgement = judged.verdict.word(holds, tree_changed=tree_changed) if judged else None
    work_state = _work_state(work, judged, question)
    state = _state(run, work_state, question, observed)
    review = history.review
    findings, waiting = _open_findings(history, review), history.waiting_messages()
    is_stale = tree_changed and judgement is Judgement.STALE
    latest_verdict = last(history.own_attempt, VerdictGiven)
    tried = last(history.since_work_began, LandingTried)
    if tried and tried.problem and tried.problem.kind == ErrorKind.HELD and not holds:
        tried = None  # what stopped it is mended or accepted
    failed_landing = tried if tried and tried.problem else None
    theirs = None if work or judged else _senders_verdict(history)
    was_stale = history.arrival is not None and history.arrival.verdict_was_stale
    spent: list[RunFacts | RewriteReviewed] = [each.facts for each in runs]
    spent += history.reviews_outside_runs
    costs = [each.cost_usd for each in spent if each.cost_usd is not None]
    transit = transit_of(history, is_delivering=observed.is_delivering)
    is_stranded = history.task_state is TaskState.SENT and transit and transit.needs_the_sender
    follow = following(history, is_alive=observed.is_followed)
    is_stuck = follow and follow.needs_a_person and history.task_state is TaskState.ACTIVE
    return Standing(
        task_state=history.task_state,
        state=state,
        next=_next(history.task_state, state, is_stale, waiting, holds, findings),
        exit_code=Exit.NEEDS_PERSON
        if (is_stuck and state is State.DONE) or (is_stranded and not state.is_live)
        else _exit_code(state, work, judged, judgement, holds, failed_landing),
        updated=max([run.updated if run else 0, *(entry.at for entry in history.own[-1:])]),
        run=run,
        work=work,
        work_state=work_state,
        unfinished=_unfinished(runs),
        judged=judged,
        judgement=judgement,
        tree_changed=tree_changed,
        last_failure=latest_verdict if _rejects(latest_verdict) else None,
        senders_verdict=theirs,
        senders_judgement=theirs.verdict.word(holds, tree_changed=was_stale) if theirs else None,
        changes=latest_changes(history),
        question=question,
        waiting=waiting,
        review=review,
        open_findings=findings,
        holds=holds,
        holds_for_the_agent=holds_to_send_back(history, holds),
        conflict=history.conflict,
        is_resolved=_is_resolved(history),
        landing=history.landing,
        failed_landing=failed_landing,
        stand_in=_stand_in(run, observed.now),
        transit=transit,
        follow=follow,
        cost_usd=sum(costs) if costs else None,
        tokens=Tokens.sum(each.tokens for each in spent),
    )


def _is_same(run: Run, own: Run) -> bool:
    return run.start.sender is None and run.id == own.id


def _rejects(judged: VerdictGiven | None) -> bool:
    return judged is not None and judged.verdict.judgement.rejects


def _is_at_landing(judged: VerdictGiven) -> bool:
    return judged.occasion is Occasion.LANDING


def _verdict_on(work: Run | None, history: History) -> VerdictGiven | None:
    """Return the latest verdict, unless the agent has begun another step since."""
    judged = last(history.since_work_began, VerdictGiven)
    if judged and work and judged.occasion is Occasion.STEP and judged.step != work.facts.steps:
        return None
    return judged


def _unfinished(runs: list[Run]) -> Run | None:
    """Return the latest run of the work, or of the implementer, if it was cut short.

    A tester's finished run does not make up for an implementer's that was cut short.
    """
    work = [run for run in runs if run.spec.purpose is Purpose.WORK]
    implementing = [run for run in work if run.spec.role is Role.IMPLEMENT]
    ended = (State.DONE, State.REJECTED)
    return next((run for run in (*work[-1:], *implementing[-1:]) if run.state not in ended), None)


def _has_changed(judged: VerdictGiven | None, folder: Folder | None) -> bool:
    return judged is not None and folder is not None and folder.differs_from(judged.verdict)


def _work_state(
    work: Run | None, judged: VerdictGiven | None, question: QuestionAsked | None
) -> State:
    if work is None:
        return State.NEEDS_INPUT if question else State.IDLE
    # A landing that judged the merge has finished what a resolver left, as a person resolved it.
    was_resolved = judged and work.spec.purpose is Purpose.RESOLVE and _is_at_landing(judged)
    if judged and (was_resolved or work.state in (State.DONE, State.REJECTED)):
        return State.REJECTED if _rejects(judged) else State.DONE
    return work.state


def _state(
    run: Run | None, work_state: State, question: QuestionAsked | None, observed: Observed
) -> State:
    if run and run.state.is_live:
        return run.state
    if observed.is_landing:
        return State.CHECKING
    return State.NEEDS_INPUT if question and question.needs_answer else work_state


def _exit_code(
    state: State,
    work: Run | None,
    judged: VerdictGiven | None,
    judgement: Judgement | None,
    holds: Sized,
    failed_landing: LandingTried | None,
) -> Exit:
    """Return the state's exit code, unless that is 0 although the work still needs a person."""
    if state is State.IDLE and _rejects(judged):
        return Exit.REJECTED
    if state in _SETTLED and (holds or judgement is Judgement.STALE):
        return Exit.NEEDS_PERSON
    if state is State.DONE and failed_landing and work and work.spec.purpose is Purpose.RESOLVE:
        return Exit.NEEDS_PERSON  # the run was only a part of that landing
    if state is State.DONE and judgement is not Judgement.VERIFIED:
        if work and work.start.require_verified:
            return Exit.NEEDS_PERSON
    return state.exit_code


def _next(
    task_state: TaskState,
    state: State,
    is_stale: bool,
    waiting: Sized,
    holds: Sized,
    findings: Sized,
) -> Next:
    """Return what should happen next: the step of the first row that fits."""
    rows = (
        (state is State.STUCK, Next.STOP),
        (state.is_live, Next.WAIT),
        (task_state is not TaskState.ACTIVE, Next.NOTHING),
        (state is State.NEEDS_INPUT, Next.ANSWER),
        (len(waiting) > 0, Next.CONTINUE),
        (state is State.DONE and is_stale, Next.CHECK),
        (state in (State.DONE, State.IDLE) and len(holds) > 0, Next.ACCEPT),
        (state in (State.DONE, State.IDLE) and len(findings) > 0, Next.FIX),
        (state is not State.DONE, Next.CONTINUE),
    )
    return next((step for fits, step in rows if fits), Next.USE)


def _open_findings(history: History, review: ReviewGiven | None) -> tuple[str, ...]:
    """Return the review's findings, if they are still open.

    They are open until a run that was given them is done, or another review finishes.
    """
    if review is None:
        return ()
    later = History(tuple(after(history.entries, review))).runs
    is_mended = any(r.start.mends is Mending.FINDINGS and r.state is State.DONE for r in later)
    return () if is_mended else review.findings


def _is_resolved(history: History) -> bool:
    later = after(history.own, history.conflict) if history.conflict else ()
    runs = History(tuple(later)).runs
    return any(run.spec.purpose is Purpose.RESOLVE and run.state is State.DONE for run in runs)


def _senders_verdict(history: History) -> VerdictGiven | None:
    """Return the last verdict that came in a parcel, unless its sender worked on after it."""
    judged = last(history.attempt, VerdictGiven)
    later = only(after(history.entries, judged), RunStarted)
    is_last_word = judged and judged.sender and all(run.spec.is_review for run in later)
    return judged if is_last_word else None


def _stand_in(run: Run | None, now: float) -> StandIn | None:
    """Return the run's stand-in, if the other agent should still replace the task's own.

    If nobody knows when the usage limit resets, the task's own agent is tried again.
    """
    stand_in = run.start.stand_in if run else None
    return stand_in if stand_in and stand_in.until and now < stand_in.until else None
