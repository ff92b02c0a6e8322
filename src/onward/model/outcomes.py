"""What became of each test in one run of a check."""

from enum import StrEnum

from msgspec import Struct

from onward.model.text import one_line

MAX_NAMES = 50


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # also an error, or a file that could not be loaded
    SKIPPED = "skipped"  # also a test that is expected to fail, or is still to do


class CaseResult(Struct, frozen=True, omit_defaults=True):
    """One test's result. Its names are the same in every checkout."""

    id: str  # as its runner names it, such as `tests/test_a.py::test_add[2-3]`
    function: str  # the same without its parameters
    outcome: Outcome
    file: str | None = None  # from the folder in which the check ran, if the runner says
    message: str = ""  # why it failed or was skipped, shortened
    is_whole_file: bool = False  # it stands for a file or package that could not be loaded


class SuiteResult(Struct, frozen=True):
    """The tests of one run of a check."""

    runners: tuple[str, ...]
    cases: tuple[CaseResult, ...]
    is_complete: bool  # the runner reached its summary
    names_every_test: bool = True  # False if the output names only the tests that failed
    stopped_early: bool = False  # a failure may have kept other tests from running

    @property
    def failed(self) -> list[str]:
        """The ids of the tests that failed."""
        return [case.id for case in self.failed_cases]

    @property
    def failed_cases(self) -> list[CaseResult]:
        return [case for case in self.cases if case.outcome is Outcome.FAILED]

    @property
    def passed(self) -> list[str]:
        """The ids of the tests that passed."""
        return [case.id for case in self.cases if case.outcome is Outcome.PASSED]


class SuiteTotals(Struct, frozen=True):
    """What a task's history keeps of a SuiteResult."""

    passed: int
    failed: int
    skipped: int
    is_complete: bool
    failures: tuple[str, ...] = ()  # the first MAX_NAMES of them

    @classmethod
    def of(cls, suite: SuiteResult) -> "SuiteTotals":
        passed, failed, skipped = (sum(c.outcome is o for c in suite.cases) for o in Outcome)
        return cls(passed, failed, skipped, suite.is_complete, tuple(suite.failed[:MAX_NAMES]))


class Excuse(StrEnum):
    """Why a check that failed does not speak against the work."""

    KNOWN = "known"  # every failed test is in `known_failures`
    OLD = "old"  # every failed test is in `known_failures`, or failed at the baseline
    OLD_BUT_CUT_SHORT = "old_but_cut_short"  # as OLD, but the rest of the check may not have run


_TITLES = {
    "fixed": "Fixed",
    "still_failing": "Failed before the work, and still failing",
    "newly_failing": "Newly failing",
    "newly_skipped": "Newly skipped",
    "vanished": "Vanished (removed or renamed)",
}


class Comparison(Struct, frozen=True):
    """How a check's tests have fared since the baseline. Each list has at most MAX_NAMES."""

    fixed: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()
    newly_failing: tuple[str, ...] = ()
    newly_skipped: tuple[str, ...] = ()
    vanished: tuple[str, ...] = ()
    counts: dict[str, int] = {}  # each list's full length

    @classmethod
    def of(cls, **lists: list[str]) -> "Comparison":
        first = {kind: tuple(names[:MAX_NAMES]) for kind, names in lists.items()}
        return cls(**first, counts={kind: len(names) for kind, names in lists.items()})

    def lines(self, limit: int) -> list[str]:
        """Return a line for each list that is not empty, with up to `limit` names."""
        lines = []
        for kind, title in _TITLES.items():
            if names := [one_line(name, 200) for name in getattr(self, kind)[:limit]]:
                more = self.counts.get(kind, 0) - len(names)
                lines.append(f"{title}: {', '.join(names)}" + f" and {more} more" * (more > 0))
        return lines
