"""Running the new tests on the old code, to see whether they show anything about the change."""

from typing import NamedTuple

from onward.evidence.crossing import sources
from onward.evidence.crossing.crossed_check import CrossedCheck
from onward.model.outcomes import CaseResult, Outcome

_WHAT = "the new tests on the old code"


class NewTests(NamedTuple):
    names: set[str]  # empty if the check names no tests
    failing: set[str]  # those that fail on the old code, or the check's command if it does


def try_new_tests(check: CrossedCheck) -> NewTests | None:
    """Return how the tests that the work has added fare on the old code. None if it added none."""
    work = check.work
    tree = work.split.new_tests_on_old_code
    if check.programs.are_all_linters or not set(work.split.tests) - work.split.deleted:
        return None
    if not check.now.names_every_test:
        if not (_added_names(check) and check.baseline.passed):
            return None
        return NewTests(set(), set() if check.run(tree, _WHAT).passed else {check.command})
    if not (tests := _added_tests(check)):
        return None
    paths = {work.path_of(test) or "" for test in tests}
    run = check.run(tree, _WHAT, () if "" in paths else check.narrowed(paths))
    return NewTests({t.function for t in tests}, {t.function for t in tests if run.fails(t)})


def _added_tests(check: CrossedCheck) -> list[CaseResult]:
    """Return a case of each function that is new or has new cases, and was not just moved."""
    now = check.now
    ran = [case for case in now.cases if case.outcome is not Outcome.SKIPPED]
    if check.can_narrow:
        ran = [case for case in ran if _may_be_new(check, case)]
    before = check.any_baseline
    if not (before and before.ran_everything):
        before = check.originals or before
    known = set().union(*(each.ids for each in (before, check.originals) if each))
    old_names = _names(check, is_new=False)
    if before:  # a name that is still in its place has not moved, so another class may use it too
        gone = [function for function in before.functions if function not in now.functions]
        old_names = {n for n in old_names if any(sources.is_named(each, n) for each in gone)}
    found = {}
    for case in (case for case in ran if case.id not in known):
        has_moved = any(sources.is_named(case.function, name) for name in old_names)
        earlier = before.functions.get(case.function, ()) if before else ()
        if not has_moved and len(earlier) < len(now.functions[case.function]):
            found[case.function] = case
    return list(found.values())


def _may_be_new(check: CrossedCheck, case: CaseResult) -> bool:
    """Return False for a test that the changed test files have no part in."""
    work, path = check.work, check.work.path_of(case)
    if not (check.now.suite and {"go test", "cargo test"}.intersection(check.now.suite.runners)):
        return path in (None, *work.split.tests)
    if check.scope is None or path in (*work.split.tests, *check.scope):
        return True
    # These runners may name no file for a test, or only the first file of its program.
    return any(sources.defines(work.new_files.text(p), case.function) for p in work.split.tests)


def _added_names(check: CrossedCheck) -> bool:
    split = check.work.split
    has_new_file = not split.added.isdisjoint(split.tests)
    return has_new_file or bool(_names(check, is_new=True) - _names(check, is_new=False))


def _names(check: CrossedCheck, *, is_new: bool) -> set[str]:
    """Return the names in the changed test files, as those are now or as they were."""
    files = check.work.new_files if is_new else check.work.crossed_files
    return {name for path in check.work.split.tests for name in sources.names_in(files.text(path))}
