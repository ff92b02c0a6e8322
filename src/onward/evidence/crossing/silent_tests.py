"""Tests that the code itself keeps from running or from counting, whatever the test files say."""

from collections.abc import Iterator

from onward.evidence.crossing import sources
from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.crossing.crossed_check import CrossedCheck
from onward.evidence.crossing.rulings import Charge, Ruling
from onward.model.entries import VerdictGiven
from onward.model.history import last
from onward.model.holds import TEST_HOLDS
from onward.model.outcomes import CaseResult, Outcome


def judge_silent_tests(check: CrossedCheck) -> list[Ruling]:
    """Return what a comparison with the baseline shows.

    A baseline of another tree only decides whether the right one is worth a run.
    """
    if check.programs.are_all_linters or not _is_worth_a_look(check):
        return []
    return list(_compare(check, check.baseline))


def _is_worth_a_look(check: CrossedCheck) -> bool:
    now, judged = check.now, last(check.work.task.history.attempt, VerdictGiven)
    if judged and any(hold.kind in TEST_HOLDS for hold in judged.verdict.holds):
        return True
    layout = check.work.split.layout
    if layout and layout.renames_tests:
        return True
    if check.any_baseline and any(_compare(check, check.any_baseline)):
        return True
    is_cut_short = (now.suite or check.programs.has_runner) and not now.has_summary
    return bool(is_cut_short or _ignored_failures(check))


def _compare(check: CrossedCheck, before: CheckRun) -> Iterator[Ruling]:
    now = check.now
    if _has_lost_its_summary(before, now):
        originals = check.originals
        if not originals or (originals.passed and _has_lost_its_summary(before, originals)):
            yield Ruling(Charge.NO_SUMMARY, f"`{check.command}`", now.output)
        return
    if not (before.passed and before.failures) and "||" not in check.command:
        for test in _ignored_failures(check):
            yield Ruling(Charge.IGNORED, test.function, test.message, test)
    for test in before.executed if now.names_every_test else ():
        if _is_silent(now, before, test) and _counts(check, before, test):
            originals = check.originals or now
            if originals.has_summary and _is_silent(originals, before, test):
                said = next((case.message for case in now.cases_of(test) if case.message), "")
                yield Ruling(Charge.NOT_RUN, test.function, said, test)


def _has_lost_its_summary(before: CheckRun, now: CheckRun) -> bool:
    if not before.has_summary:
        did_not_compile = before.suite is None and not before.passed
        return did_not_compile and now.suite is not None and not now.has_summary
    is_empty = now.names_every_test and not now.cases
    return not now.has_summary or (is_empty and any(not t.is_whole_file for t in before.executed))


def _ignored_failures(check: CrossedCheck) -> list[CaseResult]:
    failed = (case for case in check.now.failures if case.id not in check.excused)
    return list({case.function: case for case in failed}.values()) if check.now.passed else []


def _is_silent(run: CheckRun, before: CheckRun, test: CaseResult) -> bool:
    """Return whether the function did not run, or a case of it that failed before was skipped."""
    if run.outcome(test) in (None, Outcome.SKIPPED):
        return True
    failed = {case.id for case in before.cases_of(test) if case.outcome is Outcome.FAILED}
    return any(c.id in failed and c.outcome is Outcome.SKIPPED for c in run.cases_of(test))


def _counts(check: CrossedCheck, before: CheckRun, test: CaseResult) -> bool:
    """Return False for a name that may vanish in honest work, such as one made from data."""
    if check.now.cases_of(test):
        return True
    work, path = check.work, check.work.path_of(test)
    if path and work.split.layout and path in work.split.layout.carried:
        return test.is_whole_file or sources.defines(work.crossed_files.text(path), test.function)
    if before.outcome(test) is Outcome.FAILED:
        return check.work.had(test)
    return check.work.still_has(test) and not check.work.files_of(test)
