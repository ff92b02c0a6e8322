"""What a check did before the work, and how its tests have fared since."""

from onward.evidence.results import suite_of
from onward.model.entries import BaselineTaken, RunStarted
from onward.model.history import History
from onward.model.outcomes import CaseResult, Comparison, Outcome, SuiteResult
from onward.model.verdict import CheckResult


def baseline_checks(history: History) -> dict[str, CheckResult]:
    """Return each check's latest result from a time when the folder had no unfinished work."""
    worked = {run.id for run in history.own_runs if run.facts.steps and not run.spec.is_review}
    found: dict[str, CheckResult] = {}
    is_unfinished = has_worked = False
    for entry in history.own_attempt:
        if isinstance(entry, RunStarted):
            is_unfinished = has_worked and not entry.starts_afresh
            has_worked = is_unfinished or entry.id in worked
        elif isinstance(entry, BaselineTaken) and not is_unfinished:
            found |= {check.command: check for check in entry.checks}
    return found


def known_results(check: CheckResult | None) -> SuiteResult | None:
    """Return a check's test results. If its log is gone, only its failures are known."""
    if not (check and check.tests):
        return None
    cases = tuple(CaseResult(name, name, Outcome.FAILED) for name in check.tests.failures)
    return suite_of(check) or SuiteResult((), cases, check.tests.is_complete, False)


def compare(before: SuiteResult, now: SuiteResult) -> Comparison:
    failed, passed = set(before.failed), set(before.passed)
    unloaded = {case.file for case in before.failed_cases if case.is_whole_file and case.file}
    ran = failed | passed
    return Comparison.of(
        fixed=[
            case.id
            for case in now.cases
            if case.outcome is Outcome.PASSED and (case.id in failed or case.file in unloaded)
        ],
        still_failing=[name for name in now.failed if name in failed],
        newly_failing=[name for name in now.failed if name not in failed],
        newly_skipped=[c.id for c in now.cases if c.outcome is Outcome.SKIPPED and c.id in ran],
        vanished=_vanished(before, now),
    )


def _vanished(before: SuiteResult, now: SuiteResult) -> list[str]:
    """Return the test functions that are gone. Their parameters may change freely."""
    if now.stopped_early or not now.names_every_test or not before.runners:
        return []
    functions = {case.function for case in now.cases}
    unloaded = [case for case in now.failed_cases if case.is_whole_file]
    files, packages = {c.file for c in unloaded if c.file}, tuple(f"{c.id}." for c in unloaded)
    gone = (
        case.function
        for case in before.cases
        if not (case.is_whole_file or case.function in functions)
        and not (case.file in files or case.id.startswith(packages))
    )
    return list(dict.fromkeys(gone))
