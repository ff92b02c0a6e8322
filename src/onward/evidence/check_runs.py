"""The tests, linters and builds that ran in a call, and how each fared."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.evidence.calls import Call, may_run_checks
from onward.evidence.command_outcomes import Execution, can_end_the_line, executions
from onward.evidence.file_effects import only_looks, written_by
from onward.evidence.runners import SCRIPT, identify
from onward.model.activity import CheckKind, Outcome

_RARELY_FAIL = frozenset("cd echo export printf set unset true : source . sleep exit".split())


class CheckRun(NamedTuple):
    """One kind of check in one command. `make lint test` gives two."""

    kind: CheckKind
    # False if only the output, or the name of anybody's script, tells of it. Such a run can refute
    # a claim, and never verifies one.
    by_name: bool
    outcome: Outcome
    execution: Execution  # the command, for its folder and its freshness
    summary: str  # the line of output that tells the result, or ""


def check_runs(call: Call) -> list[CheckRun]:
    """Return the checks that ran in a call, in the order typed. `pytest --help` is none."""
    return [run for execution in executions(call) for run in checks_in(execution)]


def kind_of(call: Call) -> CheckKind | None:
    """Return the call's main kind of check: tests come before lint, and lint before a build."""
    if len(call.commands) == 1 and (check := identify(call.commands[0].words)):
        if check.runner is not SCRIPT:  # the commonest case, in which the name says all
            return None if check.idle else check.kinds[0]
    if not any(map(may_run_checks, call.commands)) and call.commands:
        return None
    line = executions(call)
    kinds = {execution.kinds[0] for execution in line if execution.kinds}
    if not kinds and any(each.may_have_printed_tests for each in line):
        return CheckKind.TEST
    if not line:
        kinds = set(_kinds_in_text(call.start.command or ""))
    return next((kind for kind in CheckKind if kind in kinds), None)


def _kinds_in_text(line: str) -> Iterator[CheckKind]:
    """Yield the kinds of check in a line that cannot be parsed, up to any here-document."""
    for part in re.split(r"[;&|\n()]+|-c [\"']", line.partition("<<")[0])[:100]:
        if (check := identify(("env", *part.split()))) and not check.idle:
            yield check.kinds[0]


def true_outcome(call: Call) -> Outcome:
    """Return the line's outcome, or the worse one of a command whose exit code it hides."""
    if call.outcome is not Outcome.PASSED or not (call.is_compound or call.tallies):
        return call.outcome
    line = executions(call)
    if not line:  # it cannot be read
        return Outcome.UNKNOWN if call.is_compound else call.outcome
    has_checks = any(each.kinds for each in line)
    fared = {each.outcome for each in line if each.kinds or _counts(each, has_checks)}
    return next(
        (worse for worse in (Outcome.FAILED, Outcome.UNKNOWN) if worse in fared), call.outcome
    )


def _counts(run: Execution, beside_a_check: bool) -> bool:
    """Return whether a command that is no check bears on the outcome of its line."""
    command = run.command
    if command.proven_by_success or not command.words or command.words[0] in _RARELY_FAIL:
        return False
    if command.piped and (only_looks(command) or command.words[0] in ("tee", "awk")):
        return False
    return not (beside_a_check and (only_looks(command) or written_by(command)))


def checks_in(run: Execution) -> Iterator[CheckRun]:
    named = run.check.kinds if run.check and run.check.certain else ()
    for kind in run.kinds:
        own = [each for each in run.summaries if each.kind is kind]
        is_excused = run.outcome is Outcome.FAILED and not _is_to_blame(run, kind)
        outcome = Outcome.UNKNOWN if is_excused else run.outcome
        summary = max(own, key=lambda each: each.failed).text if own else ""
        yield CheckRun(kind, kind in named, outcome, run, summary)


def _is_to_blame(run: Execution, kind: CheckKind) -> bool:
    """Return whether a command's failure is that of this kind of check, and of nothing else."""
    failing = {each.kind for each in run.summaries if each.failed}
    if failing:
        return kind in (failing.intersection(run.kinds) or run.kinds[:1])
    if any(can_end_the_line(each) and identify(each.words) for each in run.earlier):
        return False  # in `make lint && make test`, the tests may never have run
    if run.check is None or run.check.ad_hoc:
        return False
    return kind is run.kinds[0] and (len(run.kinds) == 1 or run.check.runner is not SCRIPT)
