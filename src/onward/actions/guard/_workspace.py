"""Running a turn's checks: not again where they passed, and on the old files after a failure."""

import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from onward.actions.guard._known_results import has_result
from onward.evidence.suppressions.baselines import late_baseline
from onward.evidence.suppressions.diagnostics import whole_output
from onward.evidence.trials import Trials
from onward.evidence.workspace import Results, Workspace
from onward.model.outcomes import Excuse
from onward.model.task import Task
from onward.model.verdict import CheckProgress, CheckResult, Judgement, Verdict
from onward.system.home import Home

_TOOL_CACHES = (".pytest_cache", ".ruff_cache", ".mypy_cache")
_COMPLAINT = re.compile(
    r"error|fail|assert|warn|not ok|panic|expect|[✖✕✗]|\S:\d+|\(\d+,\d+\)", re.I
)
_FOLDERS = re.compile(r"(?<![\w.])(?:file://)?/[^\s:'\"()]*/")
_NUMBERS = re.compile(r"0x[0-9a-f]+|\d+(\.\d+)?|s\b")  # and plurals, which change with a count
_VALUES = re.compile(r"assert|expect", re.I)
_PLACES = re.compile(r"0x[0-9a-f]+|(:|line )\d+|\(\d+,\d+\)|\d{4,}|[\d.]+ ?m?s\b")


class TurnWorkspace(Workspace):
    """A workspace that has no baseline, as nothing runs when a prompt arrives.

    `passed` has the checks that have already passed on the folder's files, by command.
    """

    def __init__(
        self, home: Home, task: Task, progress: CheckProgress, passed: Mapping[str, CheckResult]
    ) -> None:
        super().__init__(home, task, progress)
        self._passed = dict(passed)
        self._env.setdefault("PYTHONDONTWRITEBYTECODE", "1")
        self.failed_before: Results = ()  # checks whose tests cannot be told apart
        self.unfinished: Results = ()  # checks that ran out of time or could not start

    def check_until_settled(self, logs: Path) -> tuple[Results, list[str], list[str]]:
        """Run the checks, and set aside those whose failure says nothing about the work."""
        with _leaving_no_caches(Path(self._task.folder)):
            results, changed, unsettled = super().check_until_settled(logs)
        self.unfinished = tuple(check for check in results if not has_result(check))
        ended = [check for check in results if check not in self.unfinished]
        self.failed_before = tuple(check for check in ended if self._failed_before(check, logs))
        return tuple(c for c in ended if c not in self.failed_before), changed, unsettled

    def _run(
        self, command: str, log: Path, *, keep_going: bool, excused: Collection[str] = ()
    ) -> CheckResult:
        known = self._passed.pop(command, None)
        return known or super()._run(command, log, keep_going=keep_going, excused=excused)

    def _failed_before(self, check: CheckResult, logs: Path) -> bool:
        """Return whether the check has the same complaints without the work, as a linter may."""
        if check.passed or (check.excuse and self.changes()):
            return False
        if self.changes() == ():
            return True
        comparison, original = check.comparison, self.tracked.first_tree
        if not original or check.passed_before or (comparison and comparison.newly_failing):
            return False
        if not check.output.strip():
            run = self._at_start(check.command, logs)
            return bool(run and run.exit_code == check.exit_code)
        task, now = (
            replace(self._task, tracked=self.tracked),
            Verdict(Judgement.UNVERIFIED, "", original),
        )
        trials = Trials(self._home, task, self.trees, now, logs / "before", self._progress)
        before = late_baseline(trials, original, check.command)
        return not (before.passed or _complaints(whole_output(check)) - _complaints(before.output))

    def with_set_aside(self, checks: Results) -> Results:
        """Return the judged checks and those that were set aside, in the settings' order."""
        old = (replace(check, excuse=check.excuse or Excuse.OLD) for check in self.failed_before)
        order = self._task.options.checks
        return tuple(
            sorted((*checks, *old, *self.unfinished), key=lambda c: order.index(c.command))
        )


def _complaints(output: str) -> Counter[str]:
    """Count the lines that find fault, without what differs between two checkouts or runs."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    chosen = list(filter(_COMPLAINT.search, lines)) or lines
    plain = (_FOLDERS.sub("", line[:1000]) for line in chosen)
    return Counter((_PLACES if _VALUES.search(line) else _NUMBERS).sub("", line) for line in plain)


@contextmanager
def _leaving_no_caches(folder: Path) -> Iterator[None]:
    """Remove the caches that tools create in the folder meanwhile. Those that it had stay."""
    absent = [folder / name for name in _TOOL_CACHES if not (folder / name).exists()]
    try:
        yield
    finally:
        for cache in absent:
            shutil.rmtree(cache, ignore_errors=True)
