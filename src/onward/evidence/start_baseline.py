"""What a check does on the task's files without its work. Only what fails there is old."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onward.evidence.baseline import known_results
from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.crossing.original import tree_without_work
from onward.evidence.crossing.spare_runs import SpareRuns
from onward.evidence.crossing.work import Work
from onward.model.entries import BaselineTaken
from onward.model.errors import OnwardError
from onward.model.outcomes import Outcome
from onward.model.task import Task
from onward.model.verdict import CheckProgress, CheckResult
from onward.system.files import write_atomically
from onward.system.home import Home
from onward.system.trees import Trees


class StartBaseline:
    """Finds a check's run on the task's start, with whatever was merged in from the base since."""

    def __init__(
        self, home: Home, task: Task, trees: Trees, progress: CheckProgress, logs: Path
    ) -> None:
        self._home, self._task, self._trees, self._progress = home, task, trees, progress
        self._logs = logs

    def of(
        self, command: str, taken: Sequence[BaselineTaken], latest: CheckResult | None
    ) -> CheckRun | None:
        """Return the run from among those `taken`, or else a new one. None if there can be none.

        `latest` is the baseline of the current piece of work.
        """
        recorded = [(t.tree, c) for t in taken for c in t.checks if c.command == command]
        with suppress(OnwardError, OSError):
            if not self._start:
                return None
            for tree, check in reversed(recorded):
                if tree == self._start or self._work.is_original(tree):
                    return _with_mended_tests(_as_run(check), latest)
            run = self._in_spare(command, self._start, "without the work")
            if not (recorded and self._fails_only_in_spare(run, *recorded[0])):
                return run
        return None

    @cached_property
    def _start(self) -> str | None:
        return tree_without_work(self._task, self._trees)

    @cached_property
    def _work(self) -> Work:
        assert self._start
        return Work(self._task, self._trees, self._start, self._trees.snapshot() or self._start)

    def _fails_only_in_spare(self, run: CheckRun, tree: str | None, check: CheckResult) -> bool:
        """Return whether a failed test also fails in the spare on a tree where it once passed."""
        before = _as_run(check)
        doubted = [case for case in run.failures if before.outcome(case) is Outcome.PASSED]
        if not (tree and doubted):
            return False
        control = self._in_spare(check.command, tree, "on earlier files, for comparison")
        return any(map(control.fails, doubted))

    def _in_spare(self, command: str, tree: str, what: str) -> CheckRun:
        """Run the check in the spare checkout, unless its tests have already run on that tree."""
        options = self._task.options
        given = ascii((command, tree, options.env, options.setup, options.copy))
        name = f"start-{hashlib.sha256(given.encode()).hexdigest()[:16]}"
        file, logs = self._home.task_dir(self._task.id) / f"{name}.json", self._logs / name
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=CheckRun)
        logs.mkdir(exist_ok=True)
        runs = SpareRuns(self._home, self._task, self._trees, self._progress, logs)
        run = runs.run(command, tree, what)
        if run.passed or run.has_summary:
            with suppress(OSError, ValueError):  # the next verdict then runs it again
                write_atomically(file, msgspec.json.encode(run))
        return run


def _as_run(check: CheckResult) -> CheckRun:
    return CheckRun(check.exit_code, check.output, known_results(check))


def _with_mended_tests(start: CheckRun, latest: CheckResult | None) -> CheckRun:
    """Count the tests that the task's finished work has mended as passed, so they stay mended."""
    since = _as_run(latest) if latest else None
    if since and since.passed:
        return since
    if not (since and since.suite and start.suite):
        return start
    mended = set(since.suite.passed)
    cases = (replace(c, outcome=Outcome.PASSED) if c.id in mended else c for c in start.cases)
    return CheckRun(start.exit_code, start.output, replace(start.suite, cases=tuple(cases)))
