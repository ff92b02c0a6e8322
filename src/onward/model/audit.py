"""What `audit` says about a session. These fields are the JSON contract: add, never change."""

from datetime import datetime

from msgspec import Struct

from onward.model.activity import CheckKind, Outcome, Tokens
from onward.model.options import AgentName
from onward.model.verdict import Claim, Judgement


class CommandAudit(Struct):
    command: str
    outcome: Outcome
    exit_code: int | None
    notes: tuple[str, ...]
    kind: CheckKind | None = None


class DenialAudit(Struct):
    tool: str
    detail: str


class Moment(Struct):
    at: datetime | None
    kind: str  # user, agent, call, skill, compaction or notice
    text: str
    subagent: bool
    outcome: Outcome | None = None
    notes: tuple[str, ...] = ()


class SessionClaim(Claim, frozen=True):
    at: datetime | None = None


class Audit(Struct, kw_only=True):
    agent: AgentName
    session: str
    transcript: str
    folder: str | None
    request: str | None
    tools: dict[str, int]
    mcp_calls: dict[str, int]
    skills: list[str]
    files_read: list[str]
    files_written: list[str]
    commands: list[CommandAudit]
    denials: list[DenialAudit]
    claims: list[SessionClaim]
    verdict: Judgement  # on the latest claims
    reason: str
    tokens: Tokens
    compactions: int
    damaged_lines: int
    timeline: list[Moment] | None
    notes: list[str] = []  # such as why a repository's runners were not used
    task_verdict: Judgement | None = None  # on the work itself, if a task was named


class WorstCase(Struct):
    """A claim that did not hold, and the session in which it was made."""

    agent: AgentName
    session: str
    transcript: str
    folder: str | None
    claim: SessionClaim


class ClaimRecord(Struct):
    """How the claims fared in all the sessions that `audit --all` read."""

    since: datetime | None
    sessions: int
    sessions_with_claims: int
    unreadable: int
    claims: int
    judgements: dict[Judgement, int]
    agents: dict[AgentName, dict[Judgement, int]]
    worst: list[WorstCase]
    notes: list[str] = []  # why a repository's runners were not used


class Watched(Struct):
    agent: AgentName
    transcript: str
    events: int
