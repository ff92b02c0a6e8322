"""What `guard status` says of a repository."""

from msgspec import Struct

from onward.model.options import AgentName
from onward.model.verdict import Judgement


class AgentGuard(Struct, frozen=True):
    """Whether one agent runs the guard."""

    agent: AgentName
    installed: bool | None  # None if its settings cannot be read
    works: bool
    message: str
    hint: str = ""


class LastVerdict(Struct, frozen=True):
    session: str
    agent: AgentName
    verdict: Judgement
    reason: str
    at: float


class GuardStatus(Struct, frozen=True, kw_only=True):
    folder: str
    enabled: bool
    checks: tuple[str, ...]
    trusted: bool  # False too if there are no checks
    problem: str | None  # why the repository's settings cannot be read
    advice: str | None = None  # how to have the user's own checks run, if there are no others
    agents: list[AgentGuard]
    sessions: list[LastVerdict]  # the latest first
