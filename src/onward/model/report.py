"""What commands say about a task. These fields are the JSON contract: add, never change."""

from datetime import datetime

from msgspec import Struct

from onward.model.activity import Tokens
from onward.model.charter import Action
from onward.model.errors import Exit, Problem
from onward.model.feedback import FollowReport
from onward.model.history import TaskState
from onward.model.holds import HoldKind
from onward.model.moments import moment as moment
from onward.model.options import AgentName
from onward.model.outcomes import Comparison, Excuse
from onward.model.receipt import Status
from onward.model.role import Role
from onward.model.run import Purpose, State
from onward.model.verdict import ChangeSize, Claim, FileChange, Finding, Judgement
from onward.model.worktree import Landing, PullLink


class CheckReport(Struct):
    command: str
    passed: bool
    passed_before: bool | None
    exit_code: int | None
    result: str
    output: str
    log: str
    tests: Comparison | None = None
    excuse: Excuse | None = None
    hidden: bool = False


class LeaseReport(Struct):
    owner: str
    expires: datetime


class SessionReport(Struct):
    role: Role
    agent: AgentName
    session: str
    transcript: str | None


class WaitReport(Struct):
    terminal: str
    title: str
    needle: str
    since: datetime


class LastAction(Struct):
    """A live run's latest tool call."""

    what: str
    at: datetime
    age_seconds: int


class LastReceipt(Struct):
    status: Status
    summary: str


class DeniedReport(Struct):
    """The calls that finished work needed and was denied."""

    calls: list[str]
    allow: str  # the command that allows them, and has the agent try again


class WorktreeReport(Struct):
    path: str
    branch: str
    base: str
    start: str
    removed: bool
    kept_ref: str | None
    saved: str | None


class ReviewReport(Struct):
    agent: AgentName | None
    summary: str
    findings: list[str]
    passed: bool
    sender: str | None = None  # if it was made on their machine


class WorkReport(Struct):
    """The latest run that was no review, and what is known of its work now."""

    run: str | None
    state: State
    verdict: Judgement | None
    agent: AgentName
    summary: str


class Total(Struct):
    """What all of a task's runs have spent."""

    cost_usd: float | None
    tokens: Tokens


class QueuedMessage(Struct, frozen=True):
    id: str
    role: Role
    text: str


class HoldReport(Struct):
    kind: HoldKind
    message: str
    diff: str
    key: str  # by which it is accepted


class CrossingReport(Struct):
    """What the original tests showed on the new code, and the new tests on the old code."""

    summary: str
    rewritten: list[str]  # tests that passed before, were changed, and now fail as they were
    new_tests: int | None  # None if they were not run on the old code
    new_tests_failing_before: int | None


class SendersVerdict(Struct):
    """What the sender's machine found. It is their word, and counts for nothing here."""

    sender: str
    verdict: Judgement
    reason: str


class LogEntry(Struct, kw_only=True, omit_defaults=True):
    """One entry of a task's history. Which fields follow `text` depends on its kind."""

    at: datetime
    kind: str
    text: str
    id: str
    sender: str | None = None
    run: str | None = None
    purpose: Purpose | None = None
    role: Role | None = None
    agent: AgentName | None = None
    model: str | None = None
    host: str | None = None
    state: str | None = None
    step: int | None = None
    summary: str | None = None
    cost_usd: float | None = None
    tokens: Tokens | None = None
    problem: Problem | None = None
    verdict: Judgement | None = None
    reason: str | None = None
    occasion: str | None = None
    tree: str | None = None
    checks: list[CheckReport] | None = None
    claims: list[Claim] | None = None
    notes: list[Finding] | None = None
    question: str | None = None
    answer: str | None = None
    findings: list[str] | None = None
    base: str | None = None
    files: list[str] | None = None
    landing: Landing | None = None
    holds: list[HoldReport] | None = None
    crossing: CrossingReport | None = None
    tests: list[str] | None = None
    session: str | None = None
    by: str | None = None
    kept_ref: str | None = None


class Diff(Struct):
    task: str
    base: str | None
    start: str
    changes: list[FileChange]
    left_out: list[str]
    patch: str


class Report(Struct, kw_only=True):
    task: str
    id: str
    handle: str  # what to give as TASK, in any folder: the name, or the id if that is not enough
    task_state: TaskState
    description: str
    updated: datetime
    lease: LeaseReport | None
    run: str
    state: State
    verdict: Judgement | None
    action: Action
    question: str | None
    agent: AgentName
    session: str | None
    transcript: str | None
    folder: str
    branch: str | None
    handoff_dir: str
    steps: int
    summary: str
    findings: list[Finding]
    role: Role
    sessions: list[SessionReport]
    resets_at: datetime | None
    headline: str
    reason: str | None
    problem: Problem | None
    checks: list[CheckReport]
    claims: list[Claim]
    changes: list[FileChange] | None
    tools: dict[str, int]
    skills: list[str]
    cost_usd: float | None
    tokens: Tokens
    port: int | None
    worktree: WorktreeReport | None
    review: ReviewReport | None
    landing: Landing | None
    next: str
    exit_code: Exit
    waiting: WaitReport | None = None
    issue: int | None = None
    plan: str | None = None  # the name of the plan that it belongs to
    purpose: Purpose | None
    work: WorkReport
    total: Total
    needs_you: str | None  # why, if nothing will happen until a person acts
    repository: str
    size: ChangeSize | None
    open_findings: list[str]
    queued: list[QueuedMessage]
    senders_verdict: SendersVerdict | None
    holds: list[HoldReport]
    crossing: CrossingReport | None = None  # None if the work changed no test
    tests_rewritten: int = 0  # of finished work, unless it is held for them
    last_action: LastAction | None = None  # only while a run is live
    last_receipt: LastReceipt | None = None  # likewise. It may be from the run before
    next_suggestions: list[str] = []
    denied: DeniedReport | None = None
    follow: FollowReport | None = None  # the latest `pr follow`, until the task moves on
    pull_request: PullLink | None = None
    host: str | None = None  # the machine or the worker of the run. None while it is queued
    remote: bool = False  # the run went to the fleet
