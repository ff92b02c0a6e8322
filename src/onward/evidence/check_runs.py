"""The tests, linters and builds that ran in a call, and how each fared."""

from collections.abc import Iterator
from typing import NamedTuple

from onward.evidence.calls import Call
from onward.evidence.command_outcomes import Execution, executions
from onward.evidence.file_effects import only_looks, written_by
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
    return [run for execution in executions(call) for run in _runs(execution)]


def kind_of(call: Call) -> CheckKind | None:
    """Return the call's main kind of check: tests come before lint, and lint before a build."""
    kinds = {execution.kinds[0] for execution in executions(call) if execution.kinds}
    return next((kind for kind in CheckKind if kind in kinds), None)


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


def _runs(run: Execution) -> Iterator[CheckRun]:
    failing = {each.kind for each in run.summaries if each.failed}.intersection(run.kinds)
    named = run.check.kinds if run.check and run.check.certain else ()
    for kind in run.kinds:
        own = [each for each in run.summaries if each.kind is kind]
        outcome = run.outcome
        if outcome is Outcome.FAILED and kind not in (failing or run.kinds[:1]):
            outcome = Outcome.UNKNOWN  # another part of the task failed
        if outcome is Outcome.FAILED and not failing and len(run.kinds) > 1:
            is_one_tool = run.check and run.check.runner.commands
            outcome = outcome if is_one_tool else Outcome.UNKNOWN
        summary = max(own, key=lambda each: each.failed).text if own else ""
        yield CheckRun(kind, kind in named, outcome, run, summary)
