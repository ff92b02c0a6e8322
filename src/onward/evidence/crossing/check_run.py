"""One run of a check, and what it says about each test function."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from onward.evidence.results import suite_of
from onward.model.outcomes import CaseResult, Outcome, SuiteResult
from onward.model.verdict import CheckResult

# How pytest, unittest, jest and vitest fail a test that passes though it is marked as failing.
_UNEXPECTED_PASS = re.compile(
    r"\[XPASS\(strict\)\]|(Failed: )?Unexpected success|Error: Expect test to fail$"
    r"|Error: Failing test passed even though it was supposed to fail"
)


class CheckRun(Struct, frozen=True, dict=True):
    exit_code: int | None  # None: it ran out of time
    output: str
    suite: SuiteResult | None

    @classmethod
    def of(cls, check: CheckResult) -> "CheckRun":
        return cls(check.exit_code, check.output, suite_of(check))

    def with_cases(self, change: Callable[[CaseResult], CaseResult]) -> "CheckRun":
        if not self.suite:
            return self
        suite = replace(self.suite, cases=tuple(map(change, self.cases)))
        return CheckRun(self.exit_code, self.output, suite)

    def passing(self, ids: list[str]) -> "CheckRun":
        """Return the run with these tests counted as passed."""
        return self.with_cases(lambda c: replace(c, outcome=Outcome.PASSED) if c.id in ids else c)

    @property
    def unexpected_passes(self) -> list[str]:
        """The ids of the tests that fail only for being marked as expected to fail."""
        return [case.id for case in self.failures if _UNEXPECTED_PASS.match(case.message)]

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def has_summary(self) -> bool:
        return self.suite is not None and self.suite.is_complete

    @property
    def names_every_test(self) -> bool:
        return self.suite is not None and self.suite.names_every_test

    @property
    def ran_everything(self) -> bool:
        return self.suite is not None and self.suite.is_complete and not self.suite.stopped_early

    @property
    def cases(self) -> tuple[CaseResult, ...]:
        return self.suite.cases if self.suite else ()

    @cached_property
    def failures(self) -> list[CaseResult]:
        return [case for case in self.cases if case.outcome is Outcome.FAILED]

    @cached_property
    def ids(self) -> set[str]:
        return {case.id for case in self.cases}

    @cached_property
    def functions(self) -> dict[str, list[CaseResult]]:
        found = defaultdict(list)
        for case in self.cases:
            found[case.function].append(case)
        return dict(found)

    @cached_property
    def executed(self) -> list[CaseResult]:
        """One case for each test function that was not skipped."""
        ran = (case for case in self.cases if case.outcome is not Outcome.SKIPPED)
        return list({case.function: case for case in ran}.values())

    def cases_of(self, test: CaseResult) -> list[CaseResult]:
        """Return the results for a test's function, or that of its file if that did not load."""
        if own := self.functions.get(test.function):
            return own
        if test.is_whole_file:
            return [case for case in self.cases if is_inside(case, test)]
        return [case for case in self._whole_files if is_inside(test, case)]

    def outcome(self, test: CaseResult) -> Outcome | None:
        """Return what became of a test's function. None if it did not run."""
        found = {case.outcome for case in self.cases_of(test)}
        if not found and self.ran_everything and not self.names_every_test:
            return Outcome.PASSED
        in_order = (Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED)
        return next((each for each in in_order if each in found), None)

    def fails(self, test: CaseResult) -> bool:
        """Return whether the test failed, or the run broke down before it."""
        outcome = self.outcome(test)
        return outcome is Outcome.FAILED or not (outcome or self.passed or self.has_summary)

    def skips(self, test: CaseResult) -> int:
        return sum(case.outcome is Outcome.SKIPPED for case in self.cases_of(test))

    def message(self, test: CaseResult) -> str:
        """Return why the test failed, or else all of the output."""
        failed = (case for case in self.cases_of(test) if case.outcome is Outcome.FAILED)
        return next((case.message for case in failed if case.message), self.output)

    @cached_property
    def _whole_files(self) -> list[CaseResult]:
        return [case for case in self.cases if case.is_whole_file]


def is_inside(test: CaseResult, whole: CaseResult) -> bool:
    """Return whether a test is in the file, folder or package that `whole` stands for."""
    if test.file and whole.file:
        return f"{test.file}/".startswith(f"{whole.file}/") or whole.file == "."
    return test.id.startswith((f"{whole.id}.", f"{whole.id}::"))
