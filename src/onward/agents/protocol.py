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
    """Everything needed to start one step.

    Agents remember none of this on resume, so all of it is passed every time.
    """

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
    terminals: tuple[str, ...] = ()  # the command of the terminals' MCP server, if allowed
    test_runners: tuple[str, ...] = ()  # the ways to start those behind the checks: `npx jest`
    connectors: bool = False  # whether the account's connectors, such as mail and chat, may load
    allow_account_switch: bool = False  # resume a session that began under another sign-in


class StepResult(Struct, frozen=True):
    """How a step ended, as the agent reports it. The cost is the whole session's total."""

    message: str = ""
    error: str | None = None
    out_of: str | None = None  # "allowance", "budget" or "context", where that is the error
    cost_usd: float | None = None
    throttled: bool = False  # the error is a throttle or an overload, which passes by itself
    resets_at: float | None = None  # when the allowance resets, if the stream says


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
    cost_usd: float  # the whole session's cost, as last recorded
    resets_at: float | None  # when the usage limit resets, if the latest record shows one
    usage: dict[str, Tokens]  # by response, since records repeat it
    # The ids that a line has named without this reader having seen them begin. This and `under_way`
    # let `audit` read a file in two parts. Both may stay empty if `turns_stand_alone` is false.
    unmatched: set[str]

    @property
    def damaged(self) -> int: ...

    def read(self, line: bytes) -> Iterable[Activity]: ...

    def under_way(self) -> set[str]:
        """Return the ids of the calls and other work that have begun, and have not yet ended."""

    def finish(self) -> Iterable[Activity]:
        """Yield the activities that were kept back in case a later line would tell more."""


class Travel(Protocol):
    """Taking a session to another machine."""

    # True if `lines` only reads a file as it is, and `mended` changes nothing. Each part of a file
    # can then be worked on without the others.
    has_plain_lines: bool

    def luggage(self, transcript: Path, env: Mapping[str, str]) -> dict[str, Path]:
        """Return the session's files, the transcript first, by names that suit any machine."""

    def lines(self, path: Path, env: Mapping[str, str]) -> Iterator[bytes]:
        """Yield the lines of one of its files, with those inherited from another session."""

    def place(self, name: str, session: str, folder: Path, env: Mapping[str, str]) -> Path | None:
        """Return where a file that `luggage` named belongs here, or None for an unknown name."""

    def portable(self, record: Record) -> Record | None:
        """Return the record without what is valid only for the sender, or None to drop it.

        The receiver calls this too, as parcels can be forged.
        """

    def owner_address(self, record: Record) -> str | None:
        """Return the e-mail address of the session's account, if this record gives it."""

    def mended(self, records: Iterable[Record]) -> Iterable[Record]:
        """Return an arriving file's records, with any that its sender should not have dropped."""

    def settled(self, record: Record, options: AgentOptions, env: Mapping[str, str]) -> Record:
        """Return the record with what the receiver's agent needs in order to resume it."""

    def identity(self, record: Record) -> str | None:
        """Return a key for the record that is the same in every copy of the session.

        Return None if the record is no part of the conversation.
        """

    def model_in(self, record: Record) -> str | None: ...

    def stand_in_for(self, block: dict[str, Any]) -> Record | None:
        """Return the block that replaces a signed block, or None if this one is not signed.

        A signed block is kept or replaced whole.
        """


class Agent(Protocol):
    title: str
    program: str
    package: str
    tested_version: str
    reports_cost: bool
    deletes_old_sessions: bool
    has_hooks: bool  # whether it calls the Observer
    sign_in_status: tuple[str, ...]
    sign_in: str
    key_variables: tuple[str, ...]  # API keys that the agent prefers to its sign-in
    connectors_off: Mapping[str, str]  # variables that keep the account's connectors from loading
    # Variables that the agent sets for its children. They are removed for a new agent, which would
    # otherwise take itself for such a child.
    nesting_variables: tuple[str, ...]
    session_variable: str  # gives the agent's children their session's id
    # A pattern for its errors that mean that a session will never resume.
    cannot_resume: str
    turns_stand_alone: bool  # whether a transcript can be read from any user's message on

    def home(self, env: Mapping[str, str]) -> Path: ...

    def vet(self, options: AgentOptions, env: Mapping[str, str]) -> None:
        """Raise OnwardError if the profile or an allow rule is unusable."""

    def may_be_signed_in(self, env: Mapping[str, str]) -> bool:
        """Guess quickly, without starting the agent. In doubt, the answer is True."""

    def shows_subscription(self, status: str) -> bool:
        """Return whether this output of `sign_in_status` shows a sign-in to a subscription."""

    def command(self, launch: Launch) -> list[str]:
        """Return the command line for one step. The prompt goes to standard input."""

    def interactive_command(self, launch: Launch) -> list[str]:
        """Return the command line that opens the agent's own interface."""

    def advice(self, launch: Launch) -> str:
        """Return what the agent should be told about its permissions."""

    def inert(self, text: str) -> str:
        """Return the text with nothing that the agent's program would act on in a prompt."""

    def travel(self) -> Travel: ...

    def stream(self) -> Stream: ...

    def transcript(self, path: Path) -> Transcript: ...

    def recognises(self, record: dict[str, object]) -> bool:
        """Return whether this record is a line of the agent's transcripts."""

    def find_transcripts(self, session: str, env: Mapping[str, str]) -> list[Path]:
        """Return the transcripts whose session id starts with `session`, the latest first."""

    def side_transcripts(self, transcript: Path) -> list[Path]:
        """Return the session's other transcripts, such as those of its subagents."""

    def session_files(self, transcript: Path) -> list[Path]:
        """Return every file that belongs to the session, transcript or not."""

    def refile(self, transcript: Path, folder: Path, env: Mapping[str, str]) -> Path:
        """Make the session one of this folder, and return where it is. It can be repeated."""

    def all_transcripts(self, env: Mapping[str, str]) -> Iterable[str]:
        """Return the path of every transcript on this machine, side transcripts included."""

    def is_tool_output(self, line: bytes) -> bool:
        """Guess quickly whether a line is a tool's output, for readers that may skip those.

        In doubt, the answer is False.
        """

    def driver(self, session: str, env: Mapping[str, str]) -> str | None:
        """Describe the process that has the session open, or return None if none has."""

    def sessions_open_in(self, pid: int, env: Mapping[str, str]) -> list[str]:
        """Return the ids of the sessions that this process has open, if it is the agent's."""
