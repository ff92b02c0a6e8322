"""What Onward needs of an agent. Nothing above this folder knows a vendor's flags or formats."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from onward.model.activity import Activity, Denial, Tokens
from onward.model.options import AgentOptions, Permissions


class Launch(Struct, frozen=True):
    """One step. Agents remember none of this on resume, so all of it is passed every time."""

    executable: str
    folder: Path
    handoff_dir: Path
    scratch: Path  # private to the step
    env: Mapping[str, str]
    permissions: Permissions
    options: AgentOptions
    checks: tuple[str, ...]
    resume: str | None
    budget_usd: float | None


class StepResult(Struct, frozen=True):
    """The agent's last word. Cost and tokens are totals for the whole session."""

    message: str = ""
    error: str | None = None
    out_of: str | None = None  # "allowance" or "budget", where that is the error
    cost_usd: float | None = None
    tokens: Tokens | None = None


class Stream(Protocol):
    """Reads one process's standard output."""

    session: str | None
    result: StepResult | None  # None again whenever the agent takes another turn
    denials: list[Denial]

    def read(self, line: bytes) -> Iterator[Activity]: ...


class Agent(Protocol):
    title: str
    program: str
    package: str
    tested_version: str
    reports_cost: bool
    sign_in_status: tuple[str, ...]
    sign_in: str
    # What the agent sets for its own children. A new agent must not take itself for one.
    nesting_variables: tuple[str, ...]
    # What it prints when asked to resume a session that it does not have.
    no_such_session: str

    def vet(self, options: AgentOptions, env: Mapping[str, str]) -> None:
        """Raise OnwardError if the profile or an allow rule is unusable."""

    def command(self, launch: Launch) -> list[str]:
        """The command line. The prompt goes to standard input."""

    def advice(self, launch: Launch) -> str:
        """What the agent should know about its permissions."""

    def stream(self) -> Stream: ...

    def find_transcript(
        self, session: str, folder: Path, env: Mapping[str, str]
    ) -> Path | None: ...

    def subagent_transcripts(self, transcript: Path) -> list[Path]: ...
