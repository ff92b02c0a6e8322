"""The hold `ignored_input`, for checks that pass only with something that would not land."""

import os
import re
from collections import defaultdict
from pathlib import Path

from onward.evidence.ignored_inputs.finding import Changed
from onward.evidence.ignored_inputs.inputs import Input, InputKind
from onward.evidence.ignored_inputs.writes import IgnoredWrites
from onward.evidence.trials import Found, Trials
from onward.model.errors import OnwardError
from onward.model.holds import Hold, HoldKind, content_key
from onward.model.text import encodable, one_line, some
from onward.model.verdict import CheckResult, Finding
from onward.system.git import GitError, git

_MOST_TRIED_ALONE = 5
# Tools read these although no file names them.
_READ_UNASKED = re.compile(
    r"conftest\.py|(site|user)customize\.py|\..+|.*\.(pth|ini|cfg|toml|mk|pyi|d\.ts|config\.\w+)"
)


def judge_ignored_inputs(trials: Trials, writes: IgnoredWrites) -> Found:
    """Return a hold if the checks need an ignored file or a package that the agent has changed."""
    checks = trials.task.options.checks
    inputs = Changed(trials, writes).inputs() if checks else []
    key = content_key(HoldKind.IGNORED_INPUT, (trials.tree, *checks, *map(_content, inputs)))
    if not inputs or writes.is_harmless(key):
        return Found()
    try:
        found = _by_running(trials, inputs)
    except (OnwardError, OSError) as error:
        return _unproved(trials, inputs, one_line(str(error), 300))
    if found == Found():
        writes.note_harmless(key)
    return found


def _by_running(trials: Trials, inputs: list[Input]) -> Found:
    from onward.evidence.ignored_inputs.leaving_out import LeavingOut

    runs = LeavingOut(trials, inputs)
    if stuck := [each for each in inputs if not runs.can_leave_out(each)]:
        return _unproved(
            trials,
            stuck,
            "It belongs to installed packages, which Onward's own checkout shares with the task.",
        )
    failure = runs.failure(trials.task.options.checks, inputs)
    if failure and runs.is_set_up:  # the set-up may make the same file from the work's sources
        failure = runs.failure(trials.task.options.checks, inputs, fresh=True)
    if not failure:
        return Found()
    check = [failure.command]
    packages = [each for each in inputs if each.kind is not InputKind.FILE]
    if runs.failure(check, ()):
        if packages and runs.is_set_up:  # that checkout never has the agent's packages
            return Found((_hold(trials, packages, failure),))
        return _unproved(trials, inputs, "In Onward's own checkout, the check fails either way.")
    groups = _groups(inputs, trials.trees.root)
    alone = groups if 1 < len(groups) <= _MOST_TRIED_ALONE else []
    needed = [each for group in alone if runs.failure(check, group) for each in group]
    if not (needed or runs.failure(check, inputs)):  # a flaky test has failed
        return Found()
    return Found((_hold(trials, needed or inputs, failure),))


def _groups(inputs: list[Input], root: Path) -> list[list[Input]]:
    """Return each input by itself or, if they are many, those of each top folder together."""
    if len(inputs) <= _MOST_TRIED_ALONE:
        return [[each] for each in inputs]
    groups = defaultdict(list)
    for each in inputs:
        groups[os.path.relpath(each.paths[0], root).partition("/")[0]].append(each)
    return list(groups.values())


def _unproved(trials: Trials, inputs: list[Input], why: str) -> Found:
    """Hold the inputs that a check is likely to read. The others are a finding."""
    if likely := [each for each in inputs[:200] if _is_likely_read(trials, each)]:
        message = f"Onward cannot show that the checks pass without {_listed(likely)}. {why}"
        return Found((_with_message(trials, likely, message),))
    message = f"The checks could not be tried without {_listed(inputs)}. {why}"
    return Found(findings=(Finding("ignored_not_tried", encodable(message)),))


def _is_likely_read(trials: Trials, each: Input) -> bool:
    file, trees = each.paths[0], trials.trees
    if each.kind is not InputKind.FILE or _READ_UNASKED.fullmatch(file.name):
        return True
    search = ("grep", "-qwF", "-e", file.stem, trials.tree, "--", ":!*.gitignore")
    try:
        git(trees.root, *search, env=trees.env())
    except GitError:  # no file names it
        return any(file.name in check for check in trials.task.options.checks)
    return True


def _hold(trials: Trials, inputs: list[Input], failure: CheckResult) -> Hold:
    message = f"`{one_line(failure.command)}` fails without {_listed(inputs)}."
    return _with_message(trials, inputs, message)


def _with_message(trials: Trials, inputs: list[Input], message: str) -> Hold:
    """Return the hold. It never quotes a file, as an ignored one may have secrets."""
    if any(each.kind is not InputKind.FILE for each in inputs):
        message += " Declare what the work needs, and reinstall any package that was edited."
    loose = (each.paths[0] for each in inputs if each.kind is InputKind.FILE)
    return Hold(
        HoldKind.IGNORED_INPUT,
        encodable(message),
        content_key(HoldKind.IGNORED_INPUT, map(_content, inputs)),
        files=tuple(encodable(os.path.relpath(path, trials.trees.root)) for path in loose)[:2000],
    )


def _content(each: Input) -> str:
    return f"{each.description} {each.fingerprint}"


def _listed(inputs: list[Input]) -> str:
    return some([each.description for each in inputs])
