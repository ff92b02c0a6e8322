"""Holding work whose hidden checks pass only because the tests were changed or kept from running.

A hold is shown to the agent, so it names the files that the agent changed, and never a test.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.crossing import sources
from onward.evidence.crossing.original import original_tree
from onward.evidence.crossing.work import Work
from onward.evidence.hidden.records import in_full
from onward.evidence.hidden.running import run_hidden_checks
from onward.evidence.runner_totals import tallies
from onward.evidence.runners import recognise
from onward.model.errors import OnwardError, explain
from onward.model.holds import TEST_HOLDS, Hold, HoldKind, content_key
from onward.model.options import OnTestChanges
from onward.model.task import Task
from onward.model.text import encodable, shorten, some
from onward.model.verdict import CheckProgress, CheckResult, Judgement, Verdict
from onward.redaction import mask
from onward.system.home import Home
from onward.system.shell import commands
from onward.system.trees import Trees

_MAX_DIFF = 50_000
_ALLOWS_FAILURE = re.compile(r"\|\||(^|[\s;&(])!\s")


class HiddenCrossing:
    """Looks at how a task's hidden checks came to pass. `baseline` has their first results."""

    def __init__(
        self,
        home: Home,
        task: Task,
        trees: Trees,
        baseline: Mapping[str, CheckResult],
        progress: CheckProgress,
    ) -> None:
        self._home, self._task, self._trees = home, task, trees
        self._baseline, self._progress = baseline, progress

    def with_holds(self, verdict: Verdict) -> Verdict:
        """Return the verdict with any holds. One that the other checks have held gets no more."""
        is_held = any(hold.kind in TEST_HOLDS for hold in verdict.holds)
        if is_held or verdict.judgement is not Judgement.VERIFIED or not verdict.tree:
            return verdict
        try:
            holds = (*self._from_their_output(verdict), *self._with_original_tests(verdict.tree))
        except (OnwardError, OSError) as error:
            why = mask(explain(error).message)
            reason = f"the hidden checks cannot be run with the original tests: {why}"
            return replace(verdict, judgement=Judgement.UNVERIFIED, reason=reason)
        return replace(verdict, holds=(*verdict.holds, *holds))

    def _from_their_output(self, verdict: Verdict) -> Iterator[Hold]:
        for check in (each for each in verdict.checks if each.is_hidden):
            before, now = self._baseline.get(check.command), in_full(self._home, check)
            if fault := _fault(before and in_full(self._home, before), now):
                message = f"{check.command.capitalize()} passes {fault}."
                key = content_key(HoldKind.TESTS_DISABLED, (check.command, verdict.tree or ""))
                yield Hold(HoldKind.TESTS_DISABLED, message, key)

    def _with_original_tests(self, tree: str) -> Iterator[Hold]:
        if not (original := original_tree(self._task, self._trees)):
            return
        work = Work(self._task, self._trees, original, tree)
        # Where there are other checks, their crossing has judged the test files one test at a time.
        is_open = work.split.configuration or not self._task.options.checks
        holds = list(self._without_changes(work)) if is_open and work.edits_what_was_there else []
        yield from holds or self._without_hooks(work)

    def _without_hooks(self, work: Work) -> Iterator[Hold]:
        """Yield a hold if a pass is owed to a `TestMain` or the like.

        The work's own tests may need that, so the check must fail with the original tests too.
        """
        lines, hooks = " ".join(self._task.options.hidden_checks), work.hooks
        if not hooks or any(Path(path).name in lines for path in work.split.added):
            return  # a check that names an added file cannot run without it
        failed = self._failing(work, tuple(hooks))
        if failed and set(hooks) != set(work.split.paths):
            failed &= self._failing(work, work.split.paths)
        if failed:
            yield _hold(work, sorted(failed), hooks, HoldKind.TESTS_DISABLED)

    def _without_changes(self, work: Work) -> Iterator[Hold]:
        paths, failed = list(work.split.paths), self._failing(work, work.split.paths)
        # A hidden check may name a test that the agent was asked to write.
        written = work.split.added.difference(work.split.configuration)
        if failed and written:
            paths = [path for path in paths if path not in written]
            failed &= self._failing(work, tuple(paths))
        if failed:
            has_tests = set(paths) - set(work.settings)
            kind = HoldKind.TESTS_CHANGED if has_tests else HoldKind.TESTS_DISABLED
            yield _hold(work, sorted(failed), paths, kind)

    def _failing(self, work: Work, paths: tuple[str, ...]) -> set[str]:
        """Return the hidden checks that fail once these files are as they were."""
        prepare = partial(_restore, work, paths)
        results = run_hidden_checks(
            self._home, self._task, self._progress, prepare, baseline=self._baseline
        )
        return {c.command for c in results if c.counts_against and not self._may_rewrite(c)}

    def _may_rewrite(self, check: CheckResult) -> bool:
        before = self._baseline.get(check.command)
        is_allowed = self._task.options.test_changes is OnTestChanges.ALLOW
        return bool(is_allowed and before and before.passed)


def _fault(before: CheckResult | None, now: CheckResult) -> str | None:
    """Return what a passing check's own output holds against it, if anything."""
    is_runner = _prints_its_summary(now.command)
    if is_runner and before and tallies(before.output) and not tallies(now.output):
        return "without running its tests to the end"
    if before and _skips_more(before, now):
        return "with tests skipped that ran before the work"
    if now.excuse or _ALLOWS_FAILURE.search(now.command):
        return None
    if before and before.passed:
        is_worse = _failures(now) > _failures(before)
    else:
        is_worse = is_runner and _failures(now) > 0
    return "although some of its tests fail" if is_worse else None


def _skips_more(before: CheckResult, now: CheckResult) -> bool:
    """Return whether more tests are skipped and fewer run. A new, skipped test is not enough."""
    old, new = tallies(before.output), tallies(now.output)
    runs_fewer = sum(t.passed + t.failed for t in new) < sum(t.passed + t.failed for t in old)
    return runs_fewer and sum(t.skipped for t in new) > sum(t.skipped for t in old)


def _failures(check: CheckResult) -> int:
    return sum(tally.failed for tally in tallies(check.output))


def _prints_its_summary(line: str) -> bool:
    """Return whether the line ends in a test runner whose output goes nowhere else."""
    return any(recognise(each.words) and not each.writes for each in (commands(line) or [])[-1:])


def _restore(work: Work, paths: tuple[str, ...], copy: Path) -> None:
    """Put the original files into the copy, and never through a link that leads out of it."""
    files = work.crossed_files
    for path in paths:
        target = copy / path
        if not target.parent.resolve().is_relative_to(copy) or target.is_dir():
            continue
        target.unlink(missing_ok=True)
        if path in files and files[path].is_plain:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(files.content(path))
            target.chmod(int(files[path].mode, 8) & 0o777)
        elif path in files and files[path].mode == "120000":
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(files.content(path).decode(errors="surrogateescape"))


def _hold(work: Work, labels: list[str], paths: list[str], kind: HoldKind) -> Hold:
    old, new, names = work.crossed_files, work.new_files, [encodable(path) for path in paths]
    changed = (sources.changed_lines(old.text(p), new.text(p), lambda _: False) for p in paths)
    key = content_key(kind, (*labels, *names, *("\n".join(lines) for lines in changed)))
    patch, _ = work.trees.patch(old.id, old.edited({path: new.get(path) for path in paths}), ())
    diff = shorten(mask(patch.decode(errors="replace")), _MAX_DIFF).rstrip()
    message = f"Without the changes to {some(names)}, {some(labels)} would fail."
    return Hold(kind, message, key, diff, tuple(names))
