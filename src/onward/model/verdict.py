"""What the evidence says about the agent's account, for one exact tree."""

from collections.abc import Callable, Collection
from enum import StrEnum

from msgspec import Struct

from onward.model.activity import CheckKind
from onward.model.crossing import Crossing
from onward.model.holds import Hold
from onward.model.outcomes import Comparison, Excuse, SuiteTotals
from onward.model.text import one_line


class Judgement(StrEnum):
    VERIFIED = "verified"
    UNVERIFIED = "unverified"
    STALE = "stale"
    CONTRADICTED = "contradicted"

    @property
    def rejects(self) -> bool:
        """True if the evidence speaks against the work."""
        return self in (Judgement.STALE, Judgement.CONTRADICTED)

    @property
    def rank(self) -> int:
        """Its place in an order that has the worst first."""
        return -list(Judgement).index(self)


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
    tests: SuiteTotals | None = None  # None if no test runner's results could be read
    comparison: Comparison | None = None  # None if there is nothing to compare its tests with
    excuse: Excuse | None = None
    flaky: tuple[str, ...] = ()  # the tests, or the command, that failed once before this rerun
    is_hidden: bool = False  # then this is a stand-in: see evidence/hidden/records.py
    passed_before: bool | None = None  # without the work, if its tests were compared with that

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def counts_against(self) -> bool:
        """True if it failed, and not just for tests that are known to or did before the work."""
        return not (self.passed or self.excuse)

    @property
    def could_not_start(self) -> bool:
        return self.exit_code in (126, 127)

    @property
    def outcome(self) -> str:
        if self.exit_code is None:
            return "timed out"
        if self.is_hidden and not self.passed:
            return "failed"
        return "passed" if self.passed else f"failed ({self.ending})"

    def without_output(self) -> "CheckResult":
        """Return it without what the command printed, which includes its tests' names."""
        return CheckResult(
            self.command, self.exit_code, self.seconds, "", self.log, excuse=self.excuse
        )

    @property
    def ending(self) -> str:
        code = self.exit_code or 0
        return f"signal {-code}" if code < 0 else f"exit {code}"


# Called twice for each command: with None as it starts, and then with its result.
CheckProgress = Callable[[str, CheckResult | None], None]


def announcing(tell: Callable[[str, str], None]) -> CheckProgress:
    """Return a progress callback that passes each command to `tell` as it starts."""
    return lambda command, result: tell("call", one_line(command)) if result is None else None


class Claim(Struct, frozen=True):
    """One thing that the agent said, beside what supports or refutes it."""

    kind: str
    text: str
    judgement: Judgement
    evidence: str
    about: tuple[CheckKind, ...] = ()  # the kinds of check that a statement is judged by

    @property
    def quoted(self) -> str:
        return f"“{self.text}”" if self.kind == "summary" else f"the {self.kind} `{self.text}`"


class FileChange(Struct, frozen=True, omit_defaults=True):
    path: str
    change: str  # added, modified, deleted or renamed
    added: int
    removed: int
    renamed_from: str | None = None

    @property
    def described(self) -> str:
        return f"renamed from {self.renamed_from}" if self.renamed_from else self.change


class ChangeSize(Struct, frozen=True):
    """How many files and lines some work has changed."""

    files: int
    added: int
    removed: int

    @classmethod
    def of(cls, changes: Collection[FileChange]) -> "ChangeSize":
        added, removed = sum(c.added for c in changes), sum(c.removed for c in changes)
        return cls(len(changes), added, removed)


class Changes(Struct, frozen=True):
    """What the work had changed at one moment. A field is None if that could not be found out."""

    files: tuple[FileChange, ...] | None = None  # since the task was last done
    whole_task: ChangeSize | None = None  # since the task began


HIDDEN_CHECKS_AT_HOME = Finding(
    "hidden_checks_not_run", "Hidden checks never leave this machine. `land` and `check` run them."
)


class Verdict(Struct, frozen=True):
    """A judgement of one tree, with all the evidence for it."""

    judgement: Judgement
    reason: str
    tree: str | None
    checks: tuple[CheckResult, ...] = ()
    claims: tuple[Claim, ...] = ()
    findings: tuple[Finding, ...] = ()
    holds: tuple[Hold, ...] = ()  # about how the checks came to pass on this tree
    crossing: Crossing | None = None  # None if the work changed no test

    def word(self, open_holds: Collection[Hold], *, tree_changed: bool = False) -> Judgement:
        """Return the judgement as a person is told it: held or changed work is never `verified`.

        `judgement` alone says what the checks and claims showed, and stays the same when a hold is
        accepted.
        """
        if self.judgement is not Judgement.VERIFIED:
            return self.judgement
        if tree_changed:
            return Judgement.STALE
        return Judgement.UNVERIFIED if open_holds else Judgement.VERIFIED

    @property
    def failed_checks(self) -> list[CheckResult]:
        return [check for check in self.checks if check.counts_against]

    @property
    def passes_its_checks(self) -> bool:
        """True if checks ran, and none of them counts against the work."""
        return bool(self.checks) and not self.failed_checks

    @property
    def has_false_claim(self) -> bool:
        return any(claim.judgement is Judgement.CONTRADICTED for claim in self.claims)
