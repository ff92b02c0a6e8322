"""Running a task's hidden checks, and adding their results to a verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.hidden import records
from onward.evidence.hidden.folder_copy import copy_of
from onward.evidence.reruns import FailureSorter
from onward.evidence.results import run_check
from onward.evidence.trees import task_trees
from onward.evidence.verdicts import weigh
from onward.model.outcomes import Excuse
from onward.model.task import Task
from onward.model.verdict import CheckProgress, CheckResult, Finding, Judgement, Verdict
from onward.system.home import Home
from onward.worktrees.environment import task_environment


def run_hidden_checks(
    home: Home,
    task: Task,
    progress: CheckProgress,
    prepare: Callable[[Path], None] = lambda _: None,
    *,
    baseline: Mapping[str, CheckResult] | None = None,
) -> tuple[CheckResult, ...]:
    """Run the hidden checks in a copy of the task's folder, and return their stand-ins.

    `prepare` may change the copy first. Given a `baseline`, even an empty one, flaky tests and
    known failures are told from the others.
    """
    if not task.options.hidden_checks:
        return ()
    runs, commands = _HiddenRuns(home, task, progress, prepare), task.options.hidden_checks
    with runs.in_a_copy() as moved:
        results = [runs.run(moved, command) for command in commands]
    if baseline is not None:
        results = [runs.sorted(number, each, baseline) for number, each in enumerate(results)]
    return tuple(map(runs.stand_in, results))


class _HiddenRuns:
    """Runs of a task's hidden checks. Their results are in full, so never store or show one."""

    def __init__(
        self, home: Home, task: Task, progress: CheckProgress, prepare: Callable[[Path], None]
    ) -> None:
        self._home, self._task, self._progress, self._prepare = home, task, progress, prepare

    @contextmanager
    def in_a_copy(self) -> Iterator[Task]:
        root = task_trees(self._home, self._task).root
        with copy_of(self._home, root) as copy:
            self._prepare(copy)
            yield _moved(self._task, root, copy)

    def run(
        self, moved: Task, command: str, *, keep_going: bool = False, excused: Sequence[str] = ()
    ) -> CheckResult:
        log, env = records.new_log(self._home, moved), task_environment(self._home.env, moved)
        label, timeout = self._label(command), moved.options.check_timeout
        self._progress(label, None)
        result = run_check(
            command,
            Path(moved.folder),
            env,
            timeout,
            log,
            keep_going=keep_going,
            excused=excused,
            shown_as=label,
        )
        self._progress(label, self.stand_in(result))
        return result

    def sorted(
        self, number: int, check: CheckResult, baseline: Mapping[str, CheckResult]
    ) -> CheckResult:
        """Return the result that counts. A failure is not excused for being older than the work."""

        def run_again(label: str, excused: list[str]) -> CheckResult:
            with self.in_a_copy() as moved:
                for earlier in self._task.options.hidden_checks[:number]:
                    self.run(moved, earlier)  # it may bring files that this one needs
                return self.run(moved, check.command, keep_going=True, excused=excused)

        before = baseline.get(self._label(check.command))
        before = before and records.in_full(self._home, before)
        found = FailureSorter(self._task, before, lambda: None, run_again).sorted(check)
        return found if found.excuse is Excuse.KNOWN else replace(found, excuse=None)

    def stand_in(self, result: CheckResult) -> CheckResult:
        return records.put_away(self._home, self._task, self._label(result.command), result)

    def _label(self, command: str) -> str:
        return records.label_of(self._home, self._task, command)


def with_hidden_results(verdict: Verdict, hidden: Sequence[CheckResult]) -> Verdict:
    """Return the verdict with the hidden checks weighed in.

    Where there are other checks, a hidden one that passes lifts no doubt about those.
    """
    if not hidden:
        return verdict
    judgement, reason = verdict.judgement, verdict.reason
    failed = [check for check in hidden if check.counts_against]
    if failed and verdict.failed_checks and judgement is Judgement.CONTRADICTED:
        reason = f"{reason}; {weigh(failed, (), ())[1]}"
    elif failed or not verdict.checks:
        judgement, reason = weigh(hidden, verdict.claims, ())
    elif judgement is Judgement.VERIFIED and not verdict.failed_checks:
        reason = weigh((*verdict.checks, *hidden), (), ())[1]
    checks, findings = (*verdict.checks, *hidden), (*verdict.findings, *_findings(hidden))
    return replace(verdict, judgement=judgement, reason=reason, checks=checks, findings=findings)


def _findings(hidden: Sequence[CheckResult]) -> Iterator[Finding]:
    for check in hidden:
        name = check.command.capitalize()
        if check.flaky:
            yield Finding("flaky", f"{name} failed once, and then passed every rerun.")
        if check.excuse:
            message = f"{name} fails only for tests that `known_failures` allows."
            yield Finding("known_failures", message)


def _moved(task: Task, root: Path, copy: Path) -> Task:
    """Return a draft of the task whose folder is the copy, so that its variables lead there."""
    folder = copy / Path(task.folder).resolve().relative_to(root.resolve())
    worktree = task.own_worktree and replace(task.own_worktree, path=str(copy))
    return replace(task, folder=str(folder), worktree=worktree)
