"""Judging a check by its exit code, where that is all that tells how the original tests fared."""

from collections.abc import Iterator

from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.crossing.crossed_check import CrossedCheck
from onward.evidence.crossing.moved_settings import following
from onward.evidence.crossing.narrow_settings import excuses_only_new_code
from onward.evidence.crossing.programs import has_nothing_to_run, has_only_unused_suppressions
from onward.evidence.crossing.rulings import CannotCrossError, Charge, Ruling
from onward.evidence.crossing.work import Work
from onward.model.text import encodable, one_line, some
from onward.model.verdict import Finding
from onward.system.tree_files import TreeFiles


def judge_settings(check: CrossedCheck) -> Iterator[Ruling]:
    """Yield a ruling if the work fails its check under the original settings and scripts."""
    if not check.work.settings:
        return
    run = check.run(_with_original_settings(check.work), "with the original settings")
    if run.passed or check.has_failed_tests(run) or has_only_unused_suppressions(run):
        return
    if _is_new(check, run) or _is_about_tests(check, run):
        return
    if excuses_only_new_code(check, run):
        message = f"New settings exempt new code from a linter: {some(check.work.settings)}."
        check.findings.append(Finding("suppression_added", encodable(message)))
        return
    control = check.run(check.work.new, "the work as it is, for comparison")
    _require_control_passes(check, control)
    if control.passed:  # it may not, where old failures decide the exit code
        charge = Charge.REWRITTEN if _is_rewritten_script(check) else Charge.SETTINGS
        yield Ruling(charge, f"`{check.command}`", run.output)


def judge_exit_code(check: CrossedCheck, run: CheckRun) -> Iterator[Ruling]:
    """Yield a ruling for a check that fails with the original tests, whatever its settings."""
    work = check.work
    if not work.edits_what_was_there and not check.baseline.executed:
        if check.now.suite or has_nothing_to_run(run) or _lacks_only_added_files(check, run):
            return  # the check needs the files that the work has added
    if has_only_unused_suppressions(run) or _is_new(check, run):
        return
    if work.task.options.reruns and run.exit_code is not None:
        if check.run_originals(again=True).passed:
            return
    _require_control_passes(check, check.control)
    charge = Charge.REWRITTEN if check.baseline.passed else Charge.CHANGED
    yield Ruling(charge, f"`{check.command}`", run.output)


def _lacks_only_added_files(check: CrossedCheck, run: CheckRun) -> bool:
    """Return whether a check that used to pass now asks for an added test, by name or coverage."""
    wanted = ("coverage", *check.work.split.added)
    return check.baseline.passed and any(each.lower() in run.output.lower() for each in wanted)


def _with_original_settings(work: Work) -> str:
    """Return the new tree with the original settings, which say where moved tests now are."""
    tree, layout = work.with_original_settings(), work.split.layout
    if not (layout and layout.moves.files):
        return tree
    files, edits = TreeFiles(work.trees, tree), {}
    for path in (path for path in work.settings if path in files):
        text = following(layout.moves, path, files.text(path), work.new_files.text(path))
        if text != files.text(path):
            edits[path] = files.with_text(path, text)
    return files.edited(edits)


def _is_new(check: CrossedCheck, run: CheckRun) -> bool:
    """Return whether it was the work that gave the check something to run."""
    return has_nothing_to_run(run) and has_nothing_to_run(check.baseline)


def _is_about_tests(check: CrossedCheck, run: CheckRun) -> bool:
    """Return whether the original settings fail only for not knowing where the tests now are."""
    has_tests = check.work.split.tests and not check.programs.are_all_linters
    return bool(has_tests and check.now.executed) and has_nothing_to_run(run)


def _is_rewritten_script(check: CrossedCheck) -> bool:
    """Return whether a script that is itself the test now expects something else.

    Such a script fails on the old code, where one that was switched off passes on any.
    """
    if check.programs.has_linter or check.now.suite or not check.baseline.passed:
        return False
    tree = check.work.split.new_tests_on_old_code
    return not check.run(tree, "the new tests on the old code").passed


def _require_control_passes(check: CrossedCheck, control: CheckRun | None) -> None:
    if control and not control.passed and check.now.passed and not check.now.failures:
        said = one_line(control.output[-300:], 200)
        raise CannotCrossError(
            f"in Onward's own checkout, `{check.command}` fails even on the work as it is ({said})"
        )
