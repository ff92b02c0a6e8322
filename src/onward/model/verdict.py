"""What the evidence says about the agent's account, for one exact tree."""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from onward.model.text import one_line


class Judgement(StrEnum):
    VERIFIED = "verified"
    UNVERIFIED = "unverified"
    STALE = "stale"
    CONTRADICTED = "contradicted"

    @property
    def rejects(self) -> bool:
        return self in (Judgement.STALE, Judgement.CONTRADICTED)


class Finding(Struct, frozen=True):
    """Something a person should know beside the verdict."""

    kind: str
    message: str


class CheckResult(Struct, frozen=True):
    command: str
    exit_code: int | None  # None: it ran out of time
    seconds: float
    output: str
    log: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def could_not_start(self) -> bool:
        return self.exit_code in (126, 127)

    @property
    def outcome(self) -> str:
        if self.exit_code is None:
            return "timed out"
        return "passed" if self.passed else f"failed ({self.ending})"

    @property
    def ending(self) -> str:
        code = self.exit_code or 0
        return f"signal {-code}" if code < 0 else f"exit {code}"


# Told of each command twice: as it starts, with None, and with its result.
CheckProgress = Callable[[str, CheckResult | None], None]


def announcing(tell: Callable[[str, str], None]) -> CheckProgress:
    """Tells of each command as it starts."""
    return lambda command, result: tell("call", one_line(command)) if result is None else None


class Claim(Struct, frozen=True):
    """One thing that the agent said, beside what supports or refutes it."""

    kind: str
    text: str
    judgement: Judgement
    evidence: str

    @property
    def quoted(self) -> str:
        return f"“{self.text}”" if self.kind == "summary" else f"the {self.kind} `{self.text}`"


class FileChange(Struct, frozen=True):
    path: str
    change: str  # added, modified or deleted
    added: int = 0
    removed: int = 0


class Verdict(Struct, frozen=True):
    judgement: Judgement
    reason: str
    tree: str | None
    checks: tuple[CheckResult, ...] = ()
    claims: tuple[Claim, ...] = ()
    findings: tuple[Finding, ...] = ()
