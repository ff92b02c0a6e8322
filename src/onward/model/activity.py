"""What an agent does, in words that belong to no vendor."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct, json
from msgspec.structs import astuple


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"


class CheckKind(StrEnum):
    """What a command checks. A type checker, or a check of formatting, counts as `lint`."""

    TEST = "test"
    LINT = "lint"
    BUILD = "build"


class Tokens(Struct, frozen=True, gc=False):
    """Counts of tokens. `input` leaves out what was read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def plus(self, other: "Tokens", sign: int = 1) -> "Tokens":
        return Tokens(
            max(0, self.input + sign * other.input),
            max(0, self.output + sign * other.output),
            max(0, self.cache_read + sign * other.cache_read),
            max(0, self.cache_write + sign * other.cache_write),
        )

    @classmethod
    def sum(cls, parts: Iterable["Tokens"]) -> "Tokens":
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


class Denial(Struct, frozen=True):
    """A call that the agent's permissions refused, and the flags that would let it through."""

    tool: str
    detail: str
    remedy: tuple[str, ...] = ()


class _Activity(Struct, tag=True, array_like=True, gc=False):
    """One thing that happened. `at` is in seconds since the epoch, and 0 if the source has no time.

    Activities pass between processes in great numbers, and are never stored.
    """


class Said(_Activity):
    text: str
    at: float = 0
    by_user: bool = False


class CallStarted(_Activity):
    id: str
    tool: str
    detail: str
    at: float = 0
    command: str | None = None
    cwd: str | None = None
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    skill: str | None = None
    plan: tuple[str, ...] | None = None  # the steps still open, if it changes the agent's plan


class CallDetached(_Activity):
    """The call has returned, but its command goes on. Its end may come much later, or never."""

    id: str
    timed_out: bool = False


class CallEnded(_Activity):
    id: str
    outcome: Outcome
    exit_code: int | None = None
    at: float = 0
    text: str = ""  # a command's output, unless that is in `json_text`
    output_file: str | None = None  # has the output, if that was too long or came too late
    denial: Denial | None = None
    never_ran: bool = False
    timed_out: bool = False
    reads: tuple[str, ...] = ()
    # The output as a valid JSON string. Most outputs are never read, and decoding them all would
    # add a tenth to "`audit` of 200 MB" in benchmarks/audit.py.
    json_text: bytes = b""

    @property
    def output(self) -> str:
        """What the command printed."""
        if self.json_text:
            return json.decode(self.json_text.decode(errors="replace"), type=str)
        return self.text


class SkillLoaded(_Activity):
    """A skill was loaded because the user asked for it, and not by a tool call."""

    name: str
    at: float = 0


class Compacted(_Activity):
    at: float = 0


class Notice(_Activity):
    """A remark by the agent's program, such as a retry."""

    text: str
    at: float = 0


Activity = Said | CallStarted | CallDetached | CallEnded | SkillLoaded | Compacted | Notice
