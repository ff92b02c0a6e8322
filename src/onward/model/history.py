"""A task's history: what happened to it, in order. Reading one is all that this module does."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, TypeVar

from msgspec import Struct

from onward.model.entries import (
    Arrived,
    BaselineTaken,
    CameHome,
    Closed,
    ConflictFound,
    Entry,
    HandedOver,
    LandingTried,
    LandingUndone,
    MessageAdded,
    MessagesDelivered,
    MessagesWithdrawn,
    Occasion,
    PullOpened,
    QuestionAsked,
    Reopened,
    Retried,
    ReviewGiven,
    RewriteReviewed,
    RunEnded,
    RunStarted,
    SessionAdopted,
    VerdictGiven,
)
from onward.model.errors import Problem
from onward.model.options import AgentName
from onward.model.receipt import Status
from onward.model.role import Role
from onward.model.run import Doing, RunFacts, RunProgress, RunSpec, State
from onward.model.transfer import Sent
from onward.model.worktree import Landing, PullLink

Kind = TypeVar("Kind", bound=Entry)


class TaskState(StrEnum):
    ACTIVE = "active"
    SENT = "sent"
    CLOSED = "closed"


class Run(Struct, frozen=True):
    """A run as it is now: its two entries, and what its supervisor last wrote."""

    start: RunStarted
    end: RunEnded | None = None
    progress: RunProgress = RunProgress()
    is_alive: bool = False  # its supervisor has the run's lock
    met_full_disk: bool = False  # so that its supervisor could not store its ending

    @property
    def id(self) -> str:
        return self.start.run

    @property
    def spec(self) -> RunSpec:
        return self.start.spec

    @property
    def state(self) -> State:
        """The run's state. It is `lost` if the run never ended and its supervisor is gone.

        A remote run needs no process here, so it stays as it was last heard of.
        """
        if self.end:
            return self.end.state
        return self.progress.state if self.is_alive or self.start.remote else State.LOST

    @property
    def host(self) -> str | None:
        """The machine that it runs on. For a remote run that is its worker, once it has one."""
        if self.start.remote:
            return self.end.host if self.end else self.progress.host
        return self.start.host or None

    @property
    def doing(self) -> Doing | None:
        return self.progress.doing if self.state.is_live else None

    @property
    def problem(self) -> Problem | None:
        return self.end.problem if self.end else None

    @property
    def facts(self) -> RunFacts:
        return self.end.facts if self.end else self.progress.facts

    @property
    def updated(self) -> float:
        return self.end.at if self.end else max(self.start.at, self.progress.updated)


class Message(NamedTuple):
    """Something that a person told an agent, and has not withdrawn."""

    id: str
    role: Role
    text: str
    delivered: bool
    question: str | None  # what the agent had asked, if this is the answer


class Worker(NamedTuple):
    """A role, and the agent that last played it."""

    role: Role
    agent: AgentName


class History(Struct, frozen=True, dict=True):
    """The entries, oldest first, with those that came in parcels.

    What a sender's entries say is shown, and their questions, messages and findings stay open.
    They never decide a verdict, a landing, or whether the task is sent or closed.
    """

    entries: tuple[Entry, ...] = ()

    def plus(self, *entries: Entry) -> "History":
        return History((*self.entries, *entries))

    @cached_property
    def own(self) -> list[Entry]:
        """The entries that were made on this machine."""
        return [entry for entry in self.entries if entry.sender is None]

    @cached_property
    def since_arrival(self) -> list[Entry]:
        """Our own entries since the task last arrived. Any before that are about older work."""
        return after(self.own, last(self.own, Arrived))

    @cached_property
    def retry(self) -> Retried | None:
        """The entry with which the current attempt began, unless it is the first."""
        return last(self.entries, Retried)

    @cached_property
    def attempt(self) -> list[Entry]:
        """The entries of the current attempt, a sender's too: all since the last retry."""
        return after(self.entries, self.retry)

    @cached_property
    def own_attempt(self) -> list[Entry]:
        """Our own entries since the task last arrived or was retried."""
        return after(self.since_arrival, last(self.since_arrival, Retried))

    @property
    def review(self) -> ReviewGiven | None:
        """The last finished review of the current attempt."""
        return last(self.attempt, ReviewGiven)

    @property
    def reviews_outside_runs(self) -> list[RewriteReviewed]:
        """The reviews of rewritten tests at `check` and `land`, whose cost no run includes."""
        return [entry for entry in only(self.entries, RewriteReviewed) if entry.run is None]

    @cached_property
    def task_state(self) -> TaskState:
        for entry in reversed(self.since_arrival):
            if isinstance(entry, Closed):
                return TaskState.CLOSED
            if isinstance(entry, Reopened) or (isinstance(entry, HandedOver) and not entry.sent):
                break
        return TaskState.SENT if self.sent else TaskState.ACTIVE

    @cached_property
    def sent(self) -> Sent | None:
        """The parcel in which the task is out, if it is."""
        entry = last(self.since_arrival, HandedOver)
        return entry.sent if entry else None

    @property
    def arrival(self) -> Arrived | None:
        return last(self.own, Arrived)

    @property
    def parcels(self) -> list[str]:
        """The ids of the parcels that the task has arrived in, the latest last."""
        return [entry.parcel for entry in only(self.own, Arrived)]

    @cached_property
    def runs(self) -> list[Run]:
        """Every run, a sender's too, without the progress of one that is live."""
        ends = {(entry.sender, entry.run): entry for entry in only(self.entries, RunEnded)}
        starts = only(self.entries, RunStarted)
        return [Run(start, ends.get((start.sender, start.run))) for start in starts]

    @property
    def own_runs(self) -> list[Run]:
        return [run for run in self.runs if run.start.sender is None]

    @cached_property
    def current_runs(self) -> list[Run]:
        """The runs on this machine since the task last arrived or was retried."""
        current = {entry.run for entry in only(self.own_attempt, RunStarted)}
        return [run for run in self.own_runs if run.id in current]

    @property
    def attempt_runs(self) -> list[Run]:
        """The current attempt's runs on this machine, also from before the task was sent away."""
        return History(tuple(self.attempt)).own_runs

    @property
    def done_summaries(self) -> list[str]:
        """The agent's summaries of this attempt's finished runs, if the user asked for them."""
        receipts = (run.facts.receipt for run in self.attempt_runs if run.start.is_users_request)
        done = (each.summary for each in receipts if each and each.status is Status.DONE)
        return list(dict.fromkeys(done))

    @property
    def latest_run(self) -> Run | None:
        return self.current_runs[-1] if self.current_runs else None

    @property
    def has_run_remotely(self) -> bool:
        return any(run.start.remote for run in self.own_runs)

    @property
    def away(self) -> Run | None:
        """The remote run whose files and sessions have not been brought home, if there is one."""
        run = self.latest_run
        if not (run and run.start.remote):
            return None
        return None if last(self.own, CameHome, lambda came: came.run == run.id) else run

    def last_worker(self, *, with_reviews: bool) -> Worker | None:
        """Return who last ran, was adopted, or arrived."""
        for entry in reversed(self.own):
            if isinstance(entry, SessionAdopted | Arrived):
                return Worker(entry.role, entry.agent)
            if isinstance(entry, RunStarted) and (with_reviews or not entry.spec.is_review):
                return Worker(entry.spec.role, entry.spec.agent)
        return None

    @cached_property
    def messages(self) -> list[Message]:
        delivered: set[str] = set()
        for entry in self.entries:
            if isinstance(entry, MessagesDelivered):
                delivered.update(entry.messages)
            elif isinstance(entry, Retried):
                delivered.difference_update(entry.requests)
        withdrawn = {m for entry in only(self.entries, MessagesWithdrawn) for m in entry.messages}
        questions = {entry.id: entry.text for entry in only(self.entries, QuestionAsked)}
        return [
            Message(m.id, m.role, m.text, m.id in delivered, questions.get(m.answers or ""))
            for m in only(self.entries, MessageAdded)
            if m.id in delivered or m.id not in withdrawn
        ]

    @property
    def unlanded_messages(self) -> list[Message]:
        """The messages since the last landing that was not undone, whose work the base lacks."""
        landings: list[Entry] = []
        for entry in self.own:
            if isinstance(entry, LandingTried) and entry.landing and entry.landing.is_final:
                landings.append(entry)
            elif isinstance(entry, LandingUndone):
                del landings[-1:]
        later = {entry.id for entry in after(self.entries, landings[-1] if landings else None)}
        return [message for message in self.messages if message.id in later]

    def waiting_messages(self, role: Role | None = None) -> list[Message]:
        """Return the messages that no step has delivered yet: for one role, or for any."""
        return [m for m in self.messages if not m.delivered and role in (None, m.role)]

    def open_question(self, role: Role | None = None) -> QuestionAsked | None:
        """Return the latest question that still waits for a person: of one role, or of any."""
        return last(self._open_questions, QuestionAsked, lambda asked: role in (None, asked.role))

    @cached_property
    def _open_questions(self) -> list[QuestionAsked]:
        """A question is closed by an answer, a landing, a retry, or a run that goes on without."""
        kept = {message.id for message in self.messages}
        asked: dict[Role, QuestionAsked] = {}
        withdrawn: set[str] = set()  # questions whose answer was, so that its run closes nothing
        for entry in self.attempt:
            if isinstance(entry, QuestionAsked):
                asked = {role: q for role, q in asked.items() if role is not entry.role}
                asked[entry.role] = entry
            elif isinstance(entry, MessageAdded) and entry.answers and entry.id in kept:
                asked = {role: q for role, q in asked.items() if q.id != entry.answers}
            elif isinstance(entry, MessageAdded) and entry.answers:
                withdrawn.add(entry.answers)
            elif isinstance(entry, RunStarted):
                closed = (entry.spec.role, Role.REVIEW)
                asked = {r: q for r, q in asked.items() if r not in closed or q.id in withdrawn}
            elif isinstance(entry, LandingTried) and entry.landing:
                asked = {}
        return list(asked.values())

    @property
    def baseline(self) -> dict[str, bool]:
        """Whether each check passed before the current piece of work began, by its command."""
        start = last(self.own_attempt, RunStarted, lambda run: run.starts_afresh)
        taken = only(after(self.own_attempt, start), BaselineTaken)
        if remote := {run.id for run in self.current_runs if run.start.remote}:
            since = only(after(self.attempt, start), BaselineTaken)
            taken = [each for each in since if each in taken or each.run in remote]
        return {check.command: check.passed for each in reversed(taken) for check in each.checks}

    @property
    def since_work_began(self) -> list[Entry]:
        """Our own entries since the latest run that was no review started."""
        start = last(self.own_attempt, RunStarted, lambda run: not run.spec.is_review)
        return after(self.own_attempt, start)

    @property
    def landing(self) -> Landing | None:
        """Where the work was last landed or pushed, unless it has gone on or was undone since."""
        entry = last(self.since_work_began, LandingTried, lambda tried: tried.landing is not None)
        is_undone = last(after(self.since_work_began, entry), LandingUndone)
        return entry.landing if entry and not is_undone else None

    @property
    def undone(self) -> LandingUndone | None:
        """The entry that took the last landing back, until the task lands again."""
        entry = last(self.own, LandingUndone)
        later = only(after(self.own, entry), LandingTried)
        return None if any(each.landing and each.landing.is_final for each in later) else entry

    @property
    def final_landing(self) -> Landing | None:
        """The last landing, but only if it put the work on its base."""
        return self.landing if self.landing and self.landing.is_final else None

    @property
    def has_ever_landed(self) -> bool:
        return any(each.landing and each.landing.is_final for each in only(self.own, LandingTried))

    @property
    def last_push(self) -> Landing | None:
        """This attempt's last push, even if the work has gone on, unless it has landed since."""
        entry = last(self.attempt, LandingTried, lambda tried: tried.landing is not None)
        return entry.landing if entry and entry.landing and not entry.landing.is_final else None

    @cached_property
    def pull(self) -> PullLink | None:
        """The task's pull request, unless the task has landed or was retried since."""
        entry = last(self.attempt, PullOpened, lambda opened: opened.sender is None)
        later = only(after(self.own, entry), LandingTried)
        has_landed = any(each.landing and each.landing.is_final for each in later)
        return entry.pull if entry and not has_landed else None

    @property
    def senders_pull(self) -> PullLink | None:
        """The pull request that a parcel says the task has, until this machine has noted one."""
        entry = last(self.attempt, PullOpened)
        later = only(after(self.entries, entry), LandingTried)
        has_landed = any(each.landing and each.landing.is_final for each in later)
        return entry.pull if entry and entry.sender and not has_landed else None

    @property
    def conflict(self) -> ConflictFound | None:
        """The conflict that a landing met, until a landing has committed its resolution."""
        found = last(self.own_attempt, ConflictFound)
        for entry in after(self.own_attempt, found) if found else ():
            judged = isinstance(entry, VerdictGiven) and entry.occasion is Occasion.LANDING
            if judged or (isinstance(entry, LandingTried) and entry.landing):
                return None
        return found


def only(entries: Iterable[Entry], kind: type[Kind]) -> list[Kind]:
    """Return the entries of one kind."""
    return [entry for entry in entries if isinstance(entry, kind)]


def last(
    entries: Sequence[Entry], kind: type[Kind], test: Callable[[Kind], bool] = bool
) -> Kind | None:
    """Return the latest entry of one kind that passes the test."""
    return next((each for each in reversed(entries) if isinstance(each, kind) and test(each)), None)


def after(entries: Sequence[Entry], mark: Entry | None) -> list[Entry]:
    """Return the entries that follow `mark`, or all of them if it is None."""
    start = next((n + 1 for n, entry in enumerate(entries) if entry is mark), 0)
    return list(entries[start:])
