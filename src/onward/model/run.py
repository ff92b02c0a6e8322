"""A run: one request on a task, supervised until there is a decision."""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from onward.model.activity import Denial, Tokens
from onward.model.errors import ErrorKind, Exit, Problem
from onward.model.options import AgentName, Permissions
from onward.model.receipt import Receipt
from onward.model.remedies import Remedy
from onward.model.role import Role
from onward.model.verdict import Changes, Finding


class State(StrEnum):
    WORKING = "working"
    IN_TOOL = "in_tool"
    CHECKING = "checking"
    QUIET = "quiet"
    STUCK = "stuck"
    LIMITED = "limited"
    IDLE = "idle"  # the task has had no run on this machine yet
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


class Purpose(StrEnum):
    """What a run is for."""

    WORK = "work"
    REVIEW = "review"
    RESOLVE = "resolve"  # a conflict that a landing has met


class RunSpec(Struct, frozen=True):
    """What a run is for and who does it. None of this changes once the run has started."""

    purpose: Purpose
    role: Role
    agent: AgentName
    model: str | None
    permissions: Permissions

    @property
    def is_review(self) -> bool:
        return self.purpose is Purpose.REVIEW


class ProcessId(Struct, frozen=True):
    """A process's identity: its pid and the moment it started, since pids are reused."""

    pid: int
    started: str


class Doing(Struct, frozen=True):
    """The open call or check, or the silence, that a live state is about."""

    what: str
    since: float


class Ending(Struct, frozen=True):
    """How a run ends."""

    state: State
    problem: Problem | None = None
    switch_to: AgentName | None = None  # the agent that goes on with the work, in a new run


def ran_out(kind: ErrorKind, message: str) -> Ending:
    """Return the ending of a run that has used up its steps, time or money."""
    return Ending(
        State.UNFINISHED, Problem.of(kind, message, "", Remedy.retry("Continue with fresh limits"))
    )


class Limits(Struct, frozen=True):
    """The limits on an agent that delegates. They also bind every agent that it starts."""

    roots: tuple[str, ...] | None = None  # None: any folder
    depth: int = 2
    runs: int = 4


class RunSoFar(Struct, frozen=True):
    """What a run has used of its limits, and what it asks next. Another machine continues it."""

    steps: int = 0  # since a person last spoke
    asked: tuple[str, ...] = ()  # the names of the requests that those steps made
    request: str | None = None  # the name of the next step's request
    seconds: float = 0  # on other machines


class RunSetup(Struct, frozen=True):
    """What a supervisor needs to carry out its run. It means nothing on another machine."""

    executable: str
    request: str = ""  # what Onward itself asks of the agent, such as a review
    wants_baseline: bool = True
    call: str | None = None  # the digest of the agent's call that started it
    depth: int = 1  # 2 if a run's agent started it, and so on
    limits: Limits | None = None  # those of the server that it was started through
    allow_account_switch: bool = False  # the user gave that flag for this run


class RunFacts(Struct, frozen=True):
    """What a run has done and spent."""

    steps: int = 0
    last_message: str = ""
    receipt: Receipt | None = None
    changes: Changes | None = None  # None until the run ends, and for a review
    findings: tuple[Finding, ...] = ()
    denials: tuple[Denial, ...] = ()
    outside: tuple[str, ...] = ()  # files written outside the folder
    written: tuple[str, ...] = ()  # files written by its calls, if it is in a worktree
    tools: dict[str, int] = {}
    skills: tuple[str, ...] = ()
    cost_usd: float | None = None
    tokens: Tokens = Tokens()
    limited: bool = False  # its last step met a usage limit
    resets_at: float | None = None  # when that limit resets

    @property
    def summary(self) -> str:
        return (self.receipt and self.receipt.summary) or self.last_message


class RunProgress(Struct, frozen=True):
    """What a live run is doing now. It is overwritten all the time, and is not history."""

    updated: float = 0
    state: State = State.WORKING
    doing: Doing | None = None
    facts: RunFacts = RunFacts()
    in_prompt: tuple[str, ...] = ()  # the ids of the messages that the current step was given
    keeper: ProcessId | None = None
    supervisor: ProcessId | None = None
    # The run's processes, recorded in case the keeper is killed too and they lose their ancestor.
    processes: tuple[ProcessId, ...] = ()
    so_far: RunSoFar = RunSoFar()  # as of the end of the latest step
    last_action: Doing | None = None  # the agent's latest call, without secrets
    active_at: float = 0  # when a step last began, a call began or ended, or the agent spoke
    last_receipt: Receipt | None = None  # the latest of the steps before the current one
    wakes_at: float = 0  # while it is `limited`: when it tries again
    host: str | None = None  # the worker that has a remote run
    waits_for: str | None = None  # why no worker has it, or why there is no news of it


# A command that takes a while calls this with each event's kind and text.
Tell = Callable[[str, str], None]


class Event(Struct, frozen=True):
    """One line of a run's log."""

    number: int
    at: float
    kind: str  # step, asked, said, call, pass, fail, note or state
    text: str
