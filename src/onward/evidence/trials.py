"""Running a check in Onward's own checkout, to see whether it passes without something."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from onward.evidence.results import run_check, suite_of
from onward.model.holds import Hold
from onward.model.outcomes import Outcome
from onward.model.task import Task
from onward.model.verdict import CheckProgress, CheckResult, Finding, Verdict
from onward.system.home import Home
from onward.system.trees import Trees

if TYPE_CHECKING:
    from onward.evidence.crossing.spare import Spare


class Found(NamedTuple):
    holds: tuple[Hold, ...] = ()
    findings: tuple[Finding, ...] = ()


class Trials:
    """Further runs of the checks, for work that they have verified."""

    def __init__(
        self,
        home: Home,
        task: Task,
        trees: Trees,
        verdict: Verdict,
        logs: Path,
        progress: CheckProgress,
    ) -> None:
        assert verdict.tree
        self.home, self.task, self.trees, self.tree = home, task, trees, verdict.tree
        self._checks = {check.command: check for check in verdict.checks}
        self._logs, self._progress, self._count = logs, progress, 0

    @contextmanager
    def checkout(
        self, tree: str, *, without: Collection[str] = (), fresh: bool = False
    ) -> Iterator["Spare"]:
        """Yield Onward's own checkout at that tree. Raise OnwardError if there can be none."""
        from onward.evidence.crossing.spare import spare_checkout

        home, task, progress = self.home, self.task, self._progress
        with spare_checkout(home, task, tree, progress, without=without, fresh=fresh) as spare:
            yield spare

    def run_on(self, tree: str, command: str, what: str) -> CheckResult:
        with self.checkout(tree) as spare:
            return self.run_in(spare, command, what)

    def run_in(self, spare: "Spare", command: str, what: str, line: str = "") -> CheckResult:
        """Run the check, or `line` in its place. `what` tells the user why it runs again."""
        self._count += 1
        log, shown = self._logs / f"trial-{self._count}.log", f"{command}  # {what}"
        line, timeout = spare.command(line or command), self.task.options.check_timeout
        self._progress(shown, None)
        excused = self._excused(command)
        check = run_check(line, spare.folder, spare.env, timeout, log, excused=excused)
        self._progress(shown, replace(check, command=shown))
        return replace(check, command=command)

    def does_as_well(self, check: CheckResult) -> bool:
        """Return whether it passed, or fails only the tests that were excused in the work too."""
        failed = _failed_tests(check)
        return check.passed or bool(failed and failed <= self._excused(check.command))

    def _excused(self, command: str) -> set[str]:
        return _failed_tests(self._checks[command]) if command in self._checks else set()


def _failed_tests(check: CheckResult) -> set[str]:
    suite = suite_of(check)
    return {case.id for case in suite.cases if case.outcome is Outcome.FAILED} if suite else set()
