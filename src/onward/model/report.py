"""What commands say about a task. These fields are the JSON contract: add, never change."""

from datetime import UTC, datetime

from msgspec import Struct

from onward.model.activity import Tokens
from onward.model.charter import Action
from onward.model.errors import Exit, Problem
from onward.model.options import AgentName
from onward.model.run import State
from onward.model.task import TaskState
from onward.model.verdict import Claim, FileChange, Finding, Judgement


class CheckReport(Struct):
    command: str
    passed: bool
    passed_before: bool | None
    exit_code: int | None
    result: str
    output: str
    log: str


class Report(Struct, kw_only=True):
    task: str
    task_state: TaskState
    description: str
    updated: datetime
    lease: None = None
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
    next: str
    exit_code: Exit


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(round(timestamp, 3), UTC)
