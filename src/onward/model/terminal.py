"""What is asked of a terminal and what it answers, by the names of the MCP tools' contract."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from onward.model.options import MAX_SECONDS, Text

MAX_TEXT = 1_000_000
MAX_NEEDLE = 1000
MAX_LINES = 500
MAX_NOTE = 4000
SIGNALS = "SIGINT SIGTERM SIGKILL SIGHUP SIGQUIT SIGTSTP SIGCONT SIGUSR1 SIGUSR2".split()

Side = Annotated[int, Meta(ge=2, le=1024)]
Note = Annotated[str, Meta(max_length=MAX_NOTE)]
Mode = Literal["auto", "literal", "regex"]


class Asked(Struct, frozen=True, forbid_unknown_fields=True):
    """A tool's parameters."""


class Create(Asked, frozen=True):
    title: Annotated[str, Meta(max_length=200, description="What a person sees it as.")] = ""
    command: Annotated[Text, Meta(description="Typed into the shell. Empty: a bare shell.")] = ""


class About(Asked, frozen=True):
    uuid: str


class Send(About, frozen=True):
    text: str
    submit: Annotated[bool, Meta(description="Press Enter after it.")] = False


class Read(About, frozen=True):
    offset: Annotated[int, Meta(description="The first line. Negative: from the end.")] = 0
    count: Annotated[int, Meta(ge=1, description=f"{MAX_LINES} at most.")] = MAX_LINES
    screen: Annotated[bool, Meta(description="What a full-screen program shows instead.")] = False


class WaitFor(About, frozen=True):
    needle: Annotated[
        str, Meta(min_length=1, max_length=MAX_NEEDLE, description="Text, or RE2: PASS|FAIL")
    ]
    timeout_ms: Annotated[int, Meta(ge=0, le=MAX_SECONDS * 1000)] = 10_000
    mode: Mode = "auto"
    from_start: Annotated[bool, Meta(description="Search what came before the send too.")] = False
    until_exit: Annotated[bool, Meta(description="Also return if the command ends.")] = False


class Skip(About, frozen=True):
    note: Note = ""  # for whoever waits


class Resize(About, frozen=True):
    cols: Side
    rows: Side


class Signal(About, frozen=True):
    signal: Annotated[str, Meta(description=", ".join(SIGNALS))]


class Created(Struct):
    uuid: str
    title: str


class Waiting(Struct, frozen=True):
    needle: str
    since: int  # milliseconds since the epoch


class Listed(Struct, rename="camel"):
    uuid: str
    title: str
    command: str
    exited: bool
    exit_code: int | None
    exit_signal: str | None
    waiting: Waiting | None
    owner: str | None  # None: a person's own


class Typed(Struct):
    uuid: str
    bytes: int


class Page(Struct, rename="camel"):
    text: str
    total_lines: int
    line_begin: int
    line_end: int  # the first line after the page
    truncated: bool


class Waited(Struct, rename="camel"):
    """The result of a wait. Which fields it has depends on its kind."""

    kind: Literal["found", "timeout", "exited", "finished", "skipped"]
    needle: str
    line: int | UnsetType = UNSET
    column: int | UnsetType = UNSET
    match: str | UnsetType = UNSET
    elapsed_ms: int | UnsetType = UNSET
    timeout_ms: int | UnsetType = UNSET
    total_lines: int | UnsetType = UNSET
    exit_code: int | UnsetType | None = UNSET
    exit_signal: str | UnsetType | None = UNSET
    note: str | UnsetType = UNSET


class Resized(Struct):
    uuid: str
    cols: int
    rows: int


class Signalled(Struct):
    uuid: str
    signal: str


class Closed(Struct):
    uuid: str
    closed: bool  # False if it was closed already


class Skipped(Struct):
    ok: bool
    skipped: int
