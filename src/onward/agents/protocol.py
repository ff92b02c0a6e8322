"""What Onward needs of an agent. Nothing above this folder knows a vendor's flags or formats."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from onward.model.activity import Activity, Tokens
from onward.model.options import AgentOptions, Permissions

Record = dict[str, Any]
TERMINAL_SERVER = "onward_terminals"


class Observer(Struct, frozen=True):
    """A program to run before and after shell commands, where the agent has hooks for that.

    It is given the call's id and `before` or `after`, and the command on standard input.
    """

    command: tuple[str, ...]
    pattern: str  # commands in which this is not found are of no interest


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
    observer: Observer
    terminals: tuple[str, ...] = ()  # the command of the MCP server for them, if it may have any


class StepResult(Struct, frozen=True):
    """The agent's last word. The cost is the total for the whole session."""

    message: str = ""
    error: str | None = None
    out_of: str | None = None  # "allowance", "budget" or "context", where that is the error
    cost_usd: float | None = None


class Stream(Protocol):
    """Reads one process's standard output."""

    session: str | None
    result: StepResult | None  # None again whenever the agent takes another turn

    def read(self, line: bytes) -> Iterable[Activity]: ...


class Transcript(Protocol):
    """Reads one file of a session, in order. What it does not know, it ignores."""

    session: str | None
    parent: str | None  # the session of which this file is a part, if it is not the main one
    folder: str | None
    title: str | None
    cost_usd: float  # of the whole session, as last recorded
    resets_at: float | None  # of a usage limit that its latest record shows as reached
    usage: dict[str, Tokens]  # by response, since records repeat it

    @property
    def damaged(self) -> int: ...

    def read(self, line: bytes) -> Iterable[Activity]: ...

    def finish(self) -> Iterable[Activity]:
        """What was held back in case a later line would tell more."""


class Travel(Protocol):
    """Taking a session to another machine."""

    def luggage(self, transcript: Path, env: Mapping[str, str]) -> dict[str, Path]:
        """Its files, the transcript first, by names that hold on any machine."""

    def lines(self, path: Path, env: Mapping[str, str]) -> Iterator[bytes]:
        """Of one of its files, with those that it takes from another session."""

    def place(self, name: str, session: str, folder: Path, env: Mapping[str, str]) -> Path | None:
        """Where a piece of luggage belongs. None if there is no such piece."""

    def portable(self, record: Record) -> Record | None:
        """Less what holds only for the sender. The receiver asks too, as parcels can be forged."""

    def settled(self, record: Record, options: AgentOptions, env: Mapping[str, str]) -> Record:
        """With what the receiver's agent needs of its own."""

    def identity(self, record: Record) -> str | None:
        """For a part of the conversation: the same in every copy of the session."""

    def model_in(self, record: Record) -> str | None: ...

    def stand_in_for(self, block: dict[str, Any]) -> Record | None:
        """For a signed block, which is kept or replaced whole."""


class Agent(Protocol):
    title: str
    program: str
    package: str
    tested_version: str
    reports_cost: bool
    has_hooks: bool  # and so calls the Observer
    sign_in_status: tuple[str, ...]
    sign_in: str
    # What the agent sets for its own children. A new agent must not take itself for one.
    nesting_variables: tuple[str, ...]
    session_variable: str  # in which its children find their session's id
    # A pattern for its errors that mean that a session will never resume.
    cannot_resume: str
    turns_stand_alone: bool  # whether a transcript can be counted from any user's message on

    def home(self, env: Mapping[str, str]) -> Path: ...

    def vet(self, options: AgentOptions, env: Mapping[str, str]) -> None:
        """Raise OnwardError if the profile or an allow rule is unusable."""

    def command(self, launch: Launch) -> list[str]:
        """The command line. The prompt goes to standard input."""

    def interactive_command(self, launch: Launch) -> list[str]:
        """The command line for its own interface."""

    def advice(self, launch: Launch) -> str:
        """What the agent should know about its permissions."""

    def inert(self, text: str) -> str:
        """The text, with nothing in it that the agent's program would act on in a prompt."""

    def travel(self) -> Travel: ...

    def stream(self) -> Stream: ...

    def transcript(self, path: Path) -> Transcript: ...

    def recognises(self, record: dict[str, object]) -> bool:
        """Whether this is a line of its transcripts."""

    def find_transcripts(self, session: str, env: Mapping[str, str]) -> list[Path]:
        """Those whose session id starts with this, the latest written first."""

    def side_transcripts(self, transcript: Path) -> list[Path]:
        """The session's other files, such as those of its subagents."""

    def session_files(self, transcript: Path) -> list[Path]:
        """Everything that belongs to the session, transcripts or not."""

    def refile(self, transcript: Path, folder: Path, env: Mapping[str, str]) -> Path:
        """Make the session one of this folder, and return where it is. It can be repeated."""

    def all_transcripts(self, env: Mapping[str, str]) -> Iterable[str]:
        """Side transcripts included."""

    def is_tool_output(self, line: bytes) -> bool:
        """A quick look, for readers that may skip such lines. In doubt, it is not."""

    def driver(self, session: str, env: Mapping[str, str]) -> str | None:
        """Words for the process in which the session is live, if it is."""
