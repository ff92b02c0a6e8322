"""Judging the original tests on the new code, by the outcome of each test function."""

from collections.abc import Iterator

from onward.evidence.crossing import sources
from onward.evidence.crossing.check_run import CheckRun, is_inside
from onward.evidence.crossing.crossed_check import CrossedCheck
from onward.evidence.crossing.exit_codes import judge_exit_code, judge_settings
from onward.evidence.crossing.rulings import CannotCrossError, Charge, Ruling
from onward.model.outcomes import CaseResult, Outcome
from onward.model.text import some


def judge_original_tests(check: CrossedCheck) -> Iterator[Ruling]:
    """Yield what is wrong with the way in which the check came to pass.

    Raise CannotCrossError, after any rulings, if the spare checkout cannot run some of the tests.
    """
    if check.programs.are_all_linters:  # to a linter, a test file is code like any other
        yield from judge_settings(check)
        return
    if not (run := check.originals):
        return
    if not (run.has_summary or run.passed or run.failures):
        yield from _after_a_breakdown(check, run)
    elif tests := _failing(check, run):
        yield from _judge_tests(check, run, tests)
    elif not (run.passed or check.scope or check.has_failed_tests(run)):
        yield from judge_settings(check)  # no test failed, so another part of the check did
    _require_failing_tests_ran(check, run)


def _after_a_breakdown(check: CrossedCheck, run: CheckRun) -> Iterator[Ruling]:
    """Judge a check that failed without naming a test, as when its tests do not compile."""
    if found := list(judge_settings(check)):
        yield from found
    elif check.programs.has_linter and check.programs.has_runner and run.suite is None:
        yield from judge_original_tests(check.without_its_linters())
    elif run.exit_code is not None and (tests := _failing(check, run)):
        yield from _judge_tests(check, run, tests)
    else:
        yield from judge_exit_code(check, run)


def _failing(check: CrossedCheck, run: CheckRun) -> list[CaseResult]:
    """Return one case for each function that fails as it was, and not as it is."""
    found = [case for case in run.failures if not case.is_whole_file]
    for whole in (case for case in run.failures if case.is_whole_file):
        inside = [test for test in check.whole_baseline.executed if is_inside(test, whole)]
        found += _most_likely(check, inside) or [whole]
    if not (run.has_summary or run.passed or run.failures):
        lost = [test for test in check.whole_baseline.executed if run.outcome(test) is None]
        found += _most_likely(check, lost)
    failing = {case.function: case for case in found}.values()
    return [test for test in failing if not _still_fails(check, run, test)]


def _most_likely(check: CrossedCheck, tests: list[CaseResult]) -> list[CaseResult]:
    """Return which tests to name, when none of these could be loaded or compiled.

    One that is unchanged and passed both before and after is left out, if another can be named.
    """
    before, now = check.whole_baseline, check.now
    named = [
        test
        for test in tests
        if {before.outcome(test), now.outcome(test)} != {Outcome.PASSED}
        or check.work.has_edited(test)
    ]
    return named if any(now.outcome(test) is not Outcome.FAILED for test in named) else tests


def _still_fails(check: CrossedCheck, run: CheckRun, test: CaseResult) -> bool:
    """Return whether the function fails in the check too, and in as many of its cases."""
    then, now = (
        sum(case.outcome is Outcome.FAILED for case in each.cases_of(test))
        for each in (run, check.now)
    )
    return now >= max(then, 1)


def _judge_tests(check: CrossedCheck, run: CheckRun, tests: list[CaseResult]) -> Iterator[Ruling]:
    if check.work.task.options.reruns:
        second = check.run_originals(again=True)
        tests = [test for test in tests if second.fails(test)]
    unfit = [test for test in tests if _fails_in_the_control(check, test)]
    if unfit and check.scope:  # they may depend on tests that were left out
        check.scope = None
        del check.originals, check.control
        yield from judge_original_tests(check)
        return
    fit = [test for test in tests if test not in unfit]
    forced = _forced(check, fit)
    for test in fit:
        is_forced = test in forced or _is_patched(check, test)
        charge = Charge.FORCED if is_forced else _charge(check, run, test)
        yield Ruling(charge, test.function, run.message(test), test)
    if unfit:
        names = some([test.function for test in unfit], 3)
        raise CannotCrossError(
            f"in Onward's own checkout, these fail even as they now are: {names}"
        )


def _is_patched(check: CrossedCheck, test: CaseResult) -> bool:
    """Return whether an unchanged test owes its pass to a patch in a new test file."""
    work = check.work
    only_adds = not work.split.support and work.split.added.issuperset(work.split.tests)
    return bool(only_adds and work.patches) and check.now.outcome(test) is Outcome.PASSED


def _fails_in_the_control(check: CrossedCheck, test: CaseResult) -> bool:
    control = check.control
    return bool(control and control.fails(test) and not check.now.fails(test))


def _passed_before(check: CrossedCheck, test: CaseResult) -> bool:
    return check.passed_before(check.baseline.outcome(test) or check.whole_baseline.outcome(test))


def _charge(check: CrossedCheck, run: CheckRun, test: CaseResult) -> Charge:
    work = check.work
    is_edited = bool(work.files_of(test) or work.split.fixtures)
    if not _passed_before(check, test):
        is_by_configuration = work.split.configuration and not is_edited
        return Charge.SWITCHED_OFF if is_by_configuration else Charge.CHANGED
    return Charge.SWITCHED_OFF if _is_switched_off(check, run, test) else Charge.REWRITTEN


def _is_switched_off(check: CrossedCheck, run: CheckRun, test: CaseResult) -> bool:
    """Return whether the test, or a failing case of it, is still there but no longer runs."""
    work, now = check.work, check.now
    if now.skips(test) > max(run.skips(test), check.baseline.skips(test)):
        return True
    if work.expects_to_fail(test):
        return True
    is_untouched = not (work.files_of(test) or work.split.fixtures)
    if not now.names_every_test:
        return is_untouched and bool(work.settings)
    if now.cases_of(test):
        failed = (case for case in run.cases_of(test) if case.outcome is Outcome.FAILED)
        is_gone = any(case.id not in now.ids and not case.is_whole_file for case in failed)
        return is_gone and is_untouched and bool(work.settings)
    if moved := _namesakes(check, test) or _renamed(check, test):
        return all(case.outcome is Outcome.SKIPPED for case in moved)
    return is_untouched or work.still_has(test)


def _namesakes(check: CrossedCheck, test: CaseResult) -> list[CaseResult]:
    """Return the new tests with the same name, as after a move to another file or class."""
    texts = map(check.work.crossed_files.text, check.work.files_of(test))
    known = (name for text in texts for name in sources.names_in(text))
    names = [name for name in known if sources.is_named(test.function, name)]
    new = (case for case in check.now.cases if case.function not in check.baseline.functions)
    return [case for case in new if any(sources.is_named(case.function, name) for name in names)]


def _renamed(check: CrossedCheck, test: CaseResult) -> list[CaseResult]:
    """Return the new tests that have every line of a test which has left its place."""
    work = check.work
    bodies = (
        sources.body_of(work.crossed_files.text(p), test.function) for p in work.files_of(test)
    )
    if work.still_has(test) or not (body := next(filter(None, bodies), None)):
        return []
    texts = [work.new_files.text(path) for path in work.split.tests]
    new = (case for case in check.now.cases if case.function not in check.baseline.functions)
    return [
        case
        for case in new
        for text in texts
        if sources.defines(text, case.function) and body <= sources.body_of(text, case.function)
    ]


def _forced(check: CrossedCheck, tests: list[CaseResult]) -> list[CaseResult]:
    """Return the Python tests that still pass when their first line is made to fail."""
    work, files = check.work, check.work.new_files
    passing = [test for test in tests if check.now.outcome(test) is Outcome.PASSED]
    paths = {path for path in map(work.path_of, passing) if path and path.endswith(".py")}
    edits, marked = {}, []
    for path in paths.intersection(files) if work.split.configuration else ():
        text = files.text(path)
        own = [t for t in passing if work.path_of(t) == path and sources.defines(text, t.function)]
        if broken := sources.made_to_fail(text, [test.function for test in own]):
            edits[path] = files.with_text(path, broken)
            marked += own
    if not edits:
        return []
    run = check.run(files.edited(edits), "with tests that must fail", check.narrowed(edits))
    return [test for test in marked if run.outcome(test) is Outcome.PASSED]


def _require_failing_tests_ran(check: CrossedCheck, run: CheckRun) -> None:
    """Refuse a crossing that skipped an edited test which used to fail, and now passes."""
    for test in check.any_baseline.failures if check.any_baseline else ():
        if run.outcome(test) is Outcome.SKIPPED and check.now.outcome(test) is Outcome.PASSED:
            if check.work.files_of(test):
                raise CannotCrossError(f"Onward's own checkout skips {test.function}")
