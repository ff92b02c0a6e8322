"""What an agent does, in words that belong to no vendor."""

from enum import StrEnum

from msgspec import Struct


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"


class Tokens(Struct, frozen=True):
    """`input` leaves out what was read from or written to the cache."""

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

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


class Denial(Struct, frozen=True):
    """A call that the agent's permissions refused, and the flags that would let it through."""

    tool: str
    detail: str
    remedy: tuple[str, ...] = ()


class Said(Struct):
    text: str


class CallStarted(Struct):
    id: str
    tool: str
    detail: str


class CallEnded(Struct):
    id: str
    outcome: Outcome
    exit_code: int | None = None
    denied: bool = False


class Notice(Struct):
    """A remark by the agent's program, such as a retry."""

    text: str


Activity = Said | CallStarted | CallEnded | Notice
