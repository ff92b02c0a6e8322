"""A run: one request on a task, supervised until there is a decision."""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from onward.model.activity import Denial, Tokens
from onward.model.charter import Action
from onward.model.errors import Exit, Problem
from onward.model.receipt import Receipt
from onward.model.verdict import CheckResult, FileChange, Finding, Judgement, Verdict


class State(StrEnum):
    WORKING = "working"
    IN_TOOL = "in_tool"
    CHECKING = "checking"
    QUIET = "quiet"
    STUCK = "stuck"
    LIMITED = "limited"
    IDLE = "idle"  # adopted, and not yet run
    DONE = "done"
    REJECTED = "rejected"
    NEEDS_INPUT = "needs_input"
    BLOCKED = "blocked"
    UNFINISHED = "unfinished"
    FAILED = "failed"
    STOPPED = "stopped"
    LOST = "lost"

    @property
    def exit_code(self) -> Exit:
        return _ENDED.get(self, Exit.RUNNING)

    @property
    def is_live(self) -> bool:
        return self not in _ENDED


_ENDED = {
    State.IDLE: Exit.OK,
    State.DONE: Exit.OK,
    State.REJECTED: Exit.REJECTED,
    State.NEEDS_INPUT: Exit.NEEDS_PERSON,
    State.BLOCKED: Exit.NEEDS_PERSON,
    State.UNFINISHED: Exit.NEEDS_PERSON,
    State.FAILED: Exit.ERROR,
    State.STOPPED: Exit.ERROR,
    State.LOST: Exit.ERROR,
}


class ProcessId(Struct, frozen=True):
    """Pids are reused, so a process is known by its pid and the moment it started."""

    pid: int
    started: str


class Doing(Struct, frozen=True):
    """The open call or check, or the silence, that a live state is about."""

    what: str
    since: float


class Ending(Struct, frozen=True):
    state: State
    problem: Problem | None = None


def ran_out(kind: str, message: str) -> Ending:
    """Of steps, time or money."""
    hint = "`onward continue` goes on with a full budget."
    return Ending(State.UNFINISHED, Problem(kind, message, hint))


class Limits(Struct, frozen=True):
    """On an agent that delegates, and so on all that it delegates to."""

    roots: tuple[str, ...] | None = None  # None: any folder
    depth: int = 2
    runs: int = 4


class Run(Struct):
    id: str
    task: str
    executable: str
    started: float
    updated: float
    owner: str = ""
    call: str | None = None  # the digest of the agent's call that started it
    depth: int = 1  # 2 if a run's agent started it, and so on
    limits: Limits | None = None  # those of the server that it was started through
    ended: float | None = None
    limited: bool = False  # by a usage limit, as of its last step
    resets_at: float | None = None  # of the usage limit that it met
    wants_baseline: bool = True
    assigned: bool = False  # it is on a request of Onward's own
    require_verified: bool = False
    state: State = State.WORKING
    doing: Doing | None = None
    problem: Problem | None = None
    steps: int = 0
    last_message: str = ""
    receipt: Receipt | None = None
    baseline: tuple[CheckResult, ...] = ()
    verdict: Verdict | None = None
    changes: tuple[FileChange, ...] | None = None
    findings: list[Finding] = []
    denials: list[Denial] = []
    outside: list[str] = []  # files written outside the folder
    written: list[str] = []  # by its calls, if it is in a worktree
    tools: dict[str, int] = {}
    skills: list[str] = []
    cost_usd: float | None = None
    tokens: Tokens = Tokens()
    keeper: ProcessId | None = None
    supervisor: ProcessId | None = None
    # For when the keeper is killed too, and can no longer vouch for its descendants.
    processes: list[ProcessId] = []

    def renew_verdict(self, verdict: Verdict, now: float) -> None:
        """A finished run becomes `done` or `rejected` by it."""
        self.verdict, self.updated = verdict, now
        if self.state in (State.DONE, State.REJECTED):
            self.state = State.REJECTED if verdict.judgement.rejects else State.DONE

    @property
    def action(self) -> Action:
        if self.state is State.IDLE:
            return Action.CONTINUE
        if self.state.is_live:
            return Action.POLL
        return Action.CONSUME if self.exit_code is Exit.OK else Action.ESCALATE

    @property
    def has_agent(self) -> bool:
        """Not so the run that stands for a task's adoption or arrival."""
        return bool(self.executable)

    @property
    def is_verified(self) -> bool:
        return self.verdict is not None and self.verdict.judgement is Judgement.VERIFIED

    @property
    def exit_code(self) -> Exit:
        if self.state is State.DONE and self.require_verified and not self.is_verified:
            return Exit.NEEDS_PERSON
        return self.state.exit_code


# Told of an event's kind and text, by a command that takes a while.
Tell = Callable[[str, str], None]


class Event(Struct, frozen=True, gc=False):
    """One line of a run's log."""

    number: int
    at: float
    kind: str  # step, asked, said, call, pass, fail, note or state
    text: str
