"""What `audit` says about a session. These fields are the JSON contract: add, never change."""

from datetime import datetime

from msgspec import Struct

from onward.model.activity import CheckKind, Outcome, Tokens
from onward.model.options import AgentName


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
    tokens: Tokens
    compactions: int
    damaged_lines: int
    timeline: list[Moment] | None


class Watched(Struct):
    agent: AgentName
    transcript: str
    events: int


class Listed(Struct):
    """A session as `sessions` lists it."""

    agent: AgentName
    session: str
    folder: str | None
    title: str
    updated: datetime
    tools: dict[str, int]
    tokens: Tokens
    transcript: str
    snippet: str | None = None
