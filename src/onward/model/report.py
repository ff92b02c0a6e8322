"""What commands say about a task. These fields are the JSON contract: add, never change."""

from datetime import UTC, datetime

from msgspec import Struct

from onward.model.activity import Tokens
from onward.model.charter import Action
from onward.model.errors import Exit, Problem
from onward.model.options import AgentName
from onward.model.run import State
from onward.model.task import Role, TaskState
from onward.model.verdict import Claim, FileChange, Finding, Judgement
from onward.model.worktree import Landing

_LATEST = 200_000_000_000  # a damaged record may give any time, and datetime has a range


class CheckReport(Struct):
    command: str
    passed: bool
    passed_before: bool | None
    exit_code: int | None
    result: str
    output: str
    log: str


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


class Diff(Struct):
    task: str
    base: str | None
    start: str
    changes: list[FileChange]
    left_out: list[str]
    patch: str


class Report(Struct, kw_only=True):
    task: str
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


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(round(min(max(timestamp, 0), _LATEST), 3), UTC)
