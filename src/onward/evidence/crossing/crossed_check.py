"""One check, and its runs on the other trees: each is made when it is first asked for."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.crossing.programs import Programs
from onward.evidence.crossing.spare_runs import SpareRuns
from onward.evidence.crossing.work import Work
from onward.evidence.results import can_narrow
from onward.evidence.results.launchers import ends_with_its_tests
from onward.model.entries import BaselineTaken, VerdictGiven
from onward.model.outcomes import Outcome
from onward.model.verdict import CheckResult, Finding

_GO_TEST = "_test.go"


class CrossedCheck:
    def __init__(
        self, work: Work, runs: SpareRuns, command: str, now: CheckRun, excused: Sequence[str]
    ) -> None:
        """`now` is the check on the work as it is. The tests in `excused` are allowed to fail."""
        self.work, self.command, self.now, self.excused = work, command, now, excused
        self.programs = Programs(command, Path(work.task.folder))
        self.findings: list[Finding] = []
        self._runs = runs

    def without_its_linters(self) -> "CrossedCheck":
        command = self.programs.runners_alone()
        return CrossedCheck(self.work, self._runs, command, self.now, self.excused)

    def run(
        self, tree: str, what: str, only: Iterable[str] = (), *, again: bool = False
    ) -> CheckRun:
        files = self.work.from_the_tasks_folder(only)
        return self._runs.run(self.command, tree, what, files, self.excused, again=again)

    def has_failed_tests(self, run: CheckRun) -> bool:
        """Return whether any test failed in a run, but for those that are allowed to."""
        return any(case.id not in self.excused for case in run.failures)

    def narrowed(self, paths: Iterable[str]) -> list[str]:
        """Return the files to limit a run to. That is none if the check cannot be limited."""
        return sorted(paths) if self.can_narrow else []

    @cached_property
    def can_narrow(self) -> bool:
        is_readable = self.now.has_summary and self.now.names_every_test
        return is_readable and can_narrow(self.command, Path(self.work.task.folder))

    @cached_property
    def baseline(self) -> CheckRun:
        """The check on the original tree."""
        return self._recorded_baseline or self.whole_baseline

    @cached_property
    def whole_baseline(self) -> CheckRun:
        """The same, in a run that did not stop at its first failure."""
        recorded = self._recorded_baseline
        if recorded and (recorded.ran_everything or recorded.passed):
            return recorded
        return self._renamed(self.run(self.work.original, "before the work"))

    @cached_property
    def any_baseline(self) -> CheckRun | None:
        """A baseline that costs no run. It may be of another tree, as from before a merge."""
        entries = self.work.task.history.own_attempt
        taken = (each.checks for each in entries if isinstance(each, BaselineTaken))
        return self._recorded_baseline or next(filter(None, map(self._among, taken)), None)

    @cached_property
    def scope(self) -> list[str] | None:
        """The test files to run as they were. None means all of them."""
        split, before = self.work.split, self.any_baseline or self.baseline
        in_go = {path for path in split.tests if path.endswith(_GO_TEST)}
        edited = set(split.tests) - split.added
        if split.support or split.shared or self.work.hooks or self.work.patches:
            return None
        if not self.can_narrow:
            return None
        with_tests = {self.work.path_of(case) for case in before.cases}
        kinds = {Path(path).suffix for path in with_tests if path}
        helpers = edited - with_tests - in_go
        if before.ran_everything and any(Path(path).suffix in kinds for path in helpers):
            return None  # other tests may import it
        # A new file could have patched the code for the tests that have stopped failing.
        shifted = (t for t in before.executed if before.outcome(t) is not self.now.outcome(t))
        paths = {*edited, *map(self.work.path_of, shifted), *self._in_the_same_packages(in_go)}
        return None if None in paths else [p for p in self.work.crossed_files if p in paths]

    def _in_the_same_packages(self, paths: set[str]) -> list[str]:
        """Return the Go test files that are compiled into one program with any of these."""
        folders = set(map(posixpath.dirname, paths))
        tests = (path for path in self.work.crossed_files if path.endswith(_GO_TEST))
        return [path for path in tests if posixpath.dirname(path) in folders]

    @cached_property
    def originals(self) -> CheckRun | None:
        """The original tests on the new code. None if that run could show nothing new."""
        if not self.work.split.paths or self.scope == []:
            return None
        run = self.run_originals()
        if self.scope and not run.has_summary:
            self.scope = None
            return self.run_originals()
        return run

    def run_originals(self, *, again: bool = False) -> CheckRun:
        what = "the original tests on the new code"
        run = self.run(self.work.runnable, what, self.scope or (), again=again)
        if not (passes := run.unexpected_passes):
            return run
        if ends_with_its_tests(self.command, Path(self.work.task.folder)):
            return run.passing(passes)
        # Their failure may have kept the rest of the check from running.
        excused, files = [*self.excused, *passes], self.work.from_the_tasks_folder(self.scope or ())
        run = self._runs.run(self.command, self.work.runnable, what, files, excused, again=again)
        counted = run.passing(passes)
        return counted if run.passed or self.has_failed_tests(counted) else run

    @cached_property
    def control(self) -> CheckRun | None:
        """The work as it is, in the spare checkout. What fails only there says nothing about it."""
        files = [path for path in self.scope or () if path in self.work.new_files]
        if self.scope and not files:
            return None
        return self.run(self.work.new, "the work as it is, for comparison", files)

    def passed_before(self, outcome: Outcome | None) -> bool:
        """Return whether to take a test for one that passed, given its outcome at the baseline."""
        if outcome is None:
            return self.whole_baseline.passed or self.whole_baseline.has_summary
        return outcome is not Outcome.FAILED

    @cached_property
    def _recorded_baseline(self) -> CheckRun | None:
        for entry in reversed(self.work.task.history.own_attempt):
            if isinstance(entry, BaselineTaken) and self.work.is_original(entry.tree):
                if run := self._among(entry.checks):
                    return run
            elif isinstance(entry, VerdictGiven) and entry.verdict.tree == self.work.original:
                if run := self._among(entry.verdict.checks):
                    return run
        return None

    def _renamed(self, run: CheckRun) -> CheckRun:
        """Return a run from before the work, with the names that its tests have after a move."""
        layout = self.work.split.layout
        return run.with_cases(layout.renamed) if layout and layout.renames_tests else run

    def _among(self, checks: Iterable[CheckResult]) -> CheckRun | None:
        """Return this check's run, unless its tests' results were not kept."""
        for check in (each for each in checks if each.command == self.command):
            run = self._renamed(CheckRun.of(check))
            return run if run.suite or not check.tests else None
        return None
