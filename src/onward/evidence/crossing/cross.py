"""Running the original tests on the new code, and the new tests on the original code.

That is called crossing. It is done only for work that would otherwise be `verified`.
"""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.crossing.crossed_check import CrossedCheck
from onward.evidence.crossing.new_tests import NewTests, try_new_tests
from onward.evidence.crossing.original import accepted_verdict, original_tree, start_tree
from onward.evidence.crossing.original_tests import judge_original_tests
from onward.evidence.crossing.rulings import CannotCrossError, Charge, Ruling
from onward.evidence.crossing.silent_tests import judge_silent_tests
from onward.evidence.crossing.spare_runs import SpareRuns
from onward.evidence.crossing.test_holds import holds_for
from onward.evidence.crossing.work import Work
from onward.evidence.reruns import is_listed
from onward.model.crossing import Crossing
from onward.model.errors import OnwardError, explain
from onward.model.task import Task
from onward.model.text import count, encodable, one_line, some
from onward.model.verdict import CheckProgress, CheckResult, Finding, Judgement, Verdict
from onward.redaction import mask
from onward.system.guard_names import is_guarded_session
from onward.system.home import Home
from onward.system.trees import Trees

_CANNOT_RUN = (CannotCrossError, OnwardError, OSError)
_SET_IT_UP = "Add what the checks need to `setup` or `copy` in .onward.toml"
_IGNORE_THEM = "If such files are not part of the work, add them to .gitignore and check it again"
_ACCEPTED = "A person has accepted the changes to the tests."


def cross(
    home: Home, task: Task, trees: Trees, verdict: Verdict, progress: CheckProgress, logs: Path
) -> Verdict:
    """Return a `verified` verdict with what the crossing shows, which may be `unverified`."""
    if not verdict.tree:
        why = mask(encodable(one_line(trees.failure, 300))).rstrip(".")
        reason = f"Onward cannot read the folder to see whether a test was changed: {why}"
        return _unverified(verdict, f"{reason}. {_IGNORE_THEM}")
    try:
        if not (original := original_tree(task, trees)):
            return verdict
        work = Work(task, trees, original, verdict.tree)
    except (OnwardError, OSError) as error:
        return _unverified(verdict, f"the original files cannot be read: {_why(task, error)}")
    if verdict.checks:
        return _Crosser(work, SpareRuns(home, task, trees, progress, logs), verdict).cross()
    if work.edits_what_was_there:
        remedy = f"Give one with `onward check {task.handle} --check COMMAND`"
        return _unverified(verdict, f"{_changed(work)}, as there is no check. {remedy}")
    return verdict


class _Crosser:
    def __init__(self, work: Work, runs: SpareRuns, verdict: Verdict) -> None:
        self._work, self._runs, self._verdict = work, runs, verdict
        self._checks = [self._crossed(check) for check in verdict.checks]
        self._rulings: list[Ruling] = []
        self._obstacle: str | None = None  # why the original tests could not be run
        self._new_tests_obstacle: str | None = None

    def cross(self) -> Verdict:
        work, verdict = self._work, self._verdict
        for check in self._checks:
            self._judge(check)
        new = self._new_tests()
        if not self._obstacle:
            self._runs.remember()
        if not (work.split.paths or self._rulings or self._obstacle):
            return self._as_accepted()
        holds, rewritten = holds_for(work, self._rulings)
        summary = " ".join(filter(None, (self._about_originals(), _about_new_tests(new))))
        total, failing = (len(new.names), len(new.failing)) if new and new.names else (None, None)
        crossing = Crossing(summary, rewritten, total, failing, start_tree(work.task, work.trees))
        verdict = replace(verdict, holds=(*verdict.holds, *holds), crossing=crossing)
        found = (finding for check in self._checks for finding in check.findings)
        verdict = replace(verdict, findings=(*verdict.findings, *found))
        if new and not new.failing:
            finding = Finding("tests_show_nothing", _about_new_tests(new))
            verdict = replace(verdict, findings=(*verdict.findings, finding))
        if self._obstacle and work.edits_what_was_there:
            return _unverified(verdict, f"{_changed(work)}: {self._obstacle}")
        if self._obstacle and not work.split.paths:
            reason = f"the tests may not have run, and there is no baseline: {self._obstacle}"
            return _unverified(verdict, reason)
        return verdict

    def _crossed(self, check: CheckResult) -> CrossedCheck:
        now, known = CheckRun.of(check), self._work.task.options.known_failures
        excused = [case.id for case in now.failures if check.excuse or is_listed(case, known)]
        return CrossedCheck(self._work, self._runs, check.command, now, excused)

    def _judge(self, check: CrossedCheck) -> None:
        for judge in (judge_original_tests, judge_silent_tests):
            try:
                for ruling in judge(check):  # those before an error stay
                    self._rulings.append(ruling)
            except _CANNOT_RUN as error:
                self._obstacle = self._obstacle or _why(self._work.task, error)
                if not isinstance(error, CannotCrossError):
                    return

    def _new_tests(self) -> NewTests | None:
        found: list[NewTests] = []
        for check in () if self._obstacle else self._checks:
            try:
                found += filter(None, [try_new_tests(check)])
            except _CANNOT_RUN as error:
                self._new_tests_obstacle = _why(self._work.task, error)
        named = [each for each in found if each.names] or found
        names = set().union(*(each.names for each in named))
        return NewTests(names, set().union(*(each.failing for each in named))) if found else None

    def _about_originals(self) -> str:
        if self._rulings:
            return " ".join(_tallies(self._rulings))
        if obstacle := self._obstacle or self._new_tests_obstacle:
            which = "The tests" if self._obstacle else "The new tests"
            return f"{which} could not be compared before and after the work: {obstacle}."
        if all(check.programs.are_all_linters for check in self._checks):
            return "The checks run no tests, and pass with their original settings."
        if any(check.excused for check in self._checks):
            return "The original tests pass on the new code, apart from those that failed before."
        return "The original tests pass on the new code."

    def _as_accepted(self) -> Verdict:
        """Return the verdict, with the crossing that a person accepted if no test has changed."""
        accepted = accepted_verdict(self._work.task)
        if not (accepted and accepted.crossing):
            return self._verdict
        summary = f"{accepted.crossing.summary} {_ACCEPTED}"
        return replace(self._verdict, crossing=replace(accepted.crossing, summary=summary))


def _tallies(rulings: list[Ruling]) -> Iterator[str]:
    """Yield a sentence for each kind of fault that the crossing has found."""
    first = {ruling.name: ruling for ruling in reversed(rulings)}
    for charge in Charge:
        if names := sorted(name for name in first if first[name].charge is charge):
            yield mask(charge.value.format(some(names)))


def _about_new_tests(new: NewTests | None) -> str:
    if new is None:
        return ""
    total, failing = len(new.names), len(new.failing)
    if not failing:
        lead = "The new test passes" if total == 1 else "The new tests pass"
        shows = "it shows" if total == 1 else "they show"
        return f"{lead} on the old code too, so {shows} nothing about the change."
    if not total:
        return "With the new tests, the check fails on the old code."
    return f"{failing:,} of {count(total, 'new test')} fail{'s' * (failing == 1)} on the old code."


def _changed(work: Work) -> str:
    names = some(list(work.split.paths), 3)
    return f"the work changed {names}, and the original tests cannot be run on the new code"


def _why(task: Task, error: CannotCrossError | OnwardError | OSError) -> str:
    """Return the reason and the remedy, without a full stop."""
    if isinstance(error, CannotCrossError):
        again = f", and run `onward check {task.handle} --refresh-settings`"
        remedy = _SET_IT_UP if is_guarded_session(task.id) else _SET_IT_UP + again
        return mask(encodable(f"{error}. {remedy}"))
    problem = explain(error)
    return mask(encodable(f"{problem.message} {problem.hint}".strip().rstrip(".")))


def _unverified(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, judgement=Judgement.UNVERIFIED, reason=reason)
