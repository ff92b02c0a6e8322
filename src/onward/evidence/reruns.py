"""Running a failed check again, to tell flaky tests and old failures from the work's faults."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Protocol

from msgspec.structs import replace

from onward.evidence.baseline import compare, known_results
from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.results import suite_of
from onward.evidence.results.launchers import ends_with_its_tests
from onward.model.outcomes import MAX_NAMES, CaseResult, Comparison, Excuse, SuiteResult
from onward.model.task import Task
from onward.model.verdict import CheckResult

# A runner fails for these too, though they are no test's failure.
_OTHER_FAULT = re.compile(
    r"^(FAIL Required test coverage|ERROR: Coverage|Jest: .*threshold| +Errors  +\d+ error"
    r"|error: could not compile|.*coverage does not meet threshold)",
    re.MULTILINE,
)


class RunAgain(Protocol):
    def __call__(self, label: str, excused: list[str]) -> CheckResult:
        """Run the check once more, without stopping at a failure. `label` names its log."""


def is_listed(case: CaseResult, known_failures: Iterable[str]) -> bool:
    """Return whether an entry names the test, its function, file or folder. `*` is any text."""
    entries = (each.strip().removeprefix("./").rstrip("/") for each in known_failures)
    patterns = (re.sub(r"[\[?]", r"[\g<0>]", each) for each in entries)
    folders = map(str, PurePosixPath(case.file or "").parents[:-1])
    names = (case.id, case.function, case.file or case.id, *folders)
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


class FailureSorter:
    """Finds out whether one check's failures are flaky, known or older than the work."""

    def __init__(
        self,
        task: Task,
        latest: CheckResult | None,
        at_start: Callable[[], CheckRun | None],
        run: RunAgain,
    ) -> None:
        """`latest` is the last baseline, which may have some of the work or lack a merged base.

        `at_start` gives the check without the work. That may cost a run, so it is asked late.
        """
        self._options, self._folder = task.options, Path(task.folder)
        self._latest, self._before = latest, known_results(latest)
        self._at_start, self._run = at_start, run

    def sorted(self, check: CheckResult) -> CheckResult:
        """Return the result that counts, with its excuse and its comparison with the baseline."""
        if not (check.passed or check.exit_code is None or check.could_not_start):
            check = self._without_flaky_tests(check)
            check = self._with_excuse(check)
        now = suite_of(check)
        return self._compared(check, now) if now else check

    @cached_property
    def _start(self) -> CheckRun | None:
        return self._at_start()

    @cached_property
    def _old(self) -> set[str]:
        return {case.id for case in self._start.failures} if self._start else set()

    def _compared(self, check: CheckResult, now: SuiteResult) -> CheckResult:
        """Compare with the latest baseline. If that finds fault, compare with the start instead."""
        found = _comparison(self._before, bool(self._latest and self._latest.passed), now)
        blames = found and (found.newly_failing or found.newly_skipped or found.vanished)
        if not (blames or (now.failed and check.excuse is not Excuse.KNOWN)):
            return replace(check, comparison=found)
        if not (start := self._start):  # then no failure is known to be old
            return replace(check, comparison=None if found and found.still_failing else found)
        found = _comparison(start.suite, start.passed, now)
        return replace(check, comparison=found, passed_before=start.passed)

    def _without_flaky_tests(self, check: CheckResult) -> CheckResult:
        """Return the last rerun if every one of them passes, and otherwise the check.

        A rerun is the whole check, since a test may fail only after certain others.
        """
        suspects = self._new_failures(suite_of(check))
        if not (self._options.reruns and self._passed_before(suspects)):
            return check
        for number in range(1, self._options.reruns + 1):
            rerun = self._run(f"rerun-{number}", [])
            if not self._clears(rerun, suspects):
                return check
        return replace(rerun, flaky=tuple(suspects[:MAX_NAMES]) or (check.command,))

    def _passed_before(self, tests: list[str]) -> bool:
        """Return whether the tests passed at a baseline or, if there are none, the check."""
        if self._latest and _all_passed(tests, self._before, self._latest.passed):
            return True
        start = self._start if tests else None
        return bool(start and _all_passed(tests, start.suite, start.passed))

    def _clears(self, rerun: CheckResult, suspects: list[str]) -> bool:
        suite = suite_of(rerun)
        if not (suspects and suite):
            return rerun.passed and not suspects
        have_passed = set(suspects) <= set(suite.passed) or not suite.names_every_test
        return have_passed and suite.is_complete and (rerun.passed or self._is_excusable(rerun))

    def _with_excuse(self, check: CheckResult) -> CheckResult:
        """Excuse known and old failures, unless they turn out to hide another."""
        suite = suite_of(check)
        if check.passed or not (suite and self._is_excusable(check)):
            return check
        is_last = ends_with_its_tests(check.command, self._folder)
        if suite.stopped_early or (_can_exit_with_0(suite) and not is_last):
            return replace(self._run_whole(check, suite, is_last=is_last), flaky=check.flaky)
        return replace(check, excuse=self._excuse(suite, ran_all=is_last))

    def _run_whole(self, check: CheckResult, suite: SuiteResult, *, is_last: bool) -> CheckResult:
        """Run the tests and the commands that the check's first failure has kept from running."""
        whole = self._run("whole", [*self._old, *suite.failed, *self._listed_before()])
        rest = suite_of(whole)
        if whole.passed and rest and rest.is_complete and not rest.failed:
            return replace(check, excuse=self._excuse(suite, ran_all=True))
        later_command_failed = _can_exit_with_0(suite) and not (whole.passed or is_last)
        if later_command_failed or not (rest and self._has_only_excused_tests(whole, rest)):
            return check if whole.passed else whole
        excuse = self._excuse(rest, ran_all=not rest.stopped_early and (whole.passed or is_last))
        return replace(whole, exit_code=check.exit_code, excuse=excuse)

    def _is_excusable(self, check: CheckResult) -> bool:
        suite = suite_of(check)
        return suite is not None and self._has_only_excused_tests(check, suite)

    def _has_only_excused_tests(self, check: CheckResult, suite: SuiteResult) -> bool:
        has_other_fault = check.exit_code is None or _OTHER_FAULT.search(check.output)
        is_whole = suite.is_complete and not has_other_fault
        return bool(suite.failed) and is_whole and not self._new_failures(suite)

    def _excuse(self, suite: SuiteResult, *, ran_all: bool) -> Excuse:
        if not ran_all:
            return Excuse.OLD_BUT_CUT_SHORT
        known = self._options.known_failures
        return Excuse.KNOWN if all(is_listed(c, known) for c in suite.failed_cases) else Excuse.OLD

    def _new_failures(self, suite: SuiteResult | None) -> list[str]:
        failed, known = suite.failed_cases if suite else [], self._options.known_failures
        return [c.id for c in failed if not (is_listed(c, known) or c.id in self._old)]

    def _listed_before(self) -> list[str]:
        cases, known = self._before.cases if self._before else (), self._options.known_failures
        return [*known, *(case.id for case in cases if is_listed(case, known))]


def _all_passed(tests: list[str], suite: SuiteResult | None, check_passed: bool) -> bool:
    if tests and suite and suite.names_every_test:
        return set(tests) <= set(suite.passed)
    return check_passed


def _comparison(before: SuiteResult | None, passed: bool, now: SuiteResult) -> Comparison | None:
    if before is None and passed:
        before = SuiteResult((), (), is_complete=True, names_every_test=False)
    return compare(before, now) if before else None


def _can_exit_with_0(suite: SuiteResult) -> bool:
    """Return whether `run_check` can make these runners pass over excused failures."""
    return suite.names_every_test and set(suite.runners) <= {"pytest", "unittest"}
