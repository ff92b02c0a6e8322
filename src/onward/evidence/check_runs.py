"""The tests, linters and builds that ran in a call, and how each fared."""

from typing import NamedTuple

from onward.evidence.calls import Call
from onward.evidence.command_outcomes import Execution, executions
from onward.model.activity import CheckKind, Outcome


class CheckRun(NamedTuple):
    """One kind of check in one command. `make lint test` gives two."""

    kind: CheckKind
    # False if only the output tells of it. Such a run can refute a claim, and never verifies one.
    by_name: bool
    outcome: Outcome
    execution: Execution  # the command, for its folder and its freshness
    summary: str  # the line of output that tells the result, or ""


def check_runs(call: Call) -> list[CheckRun]:
    """Return the checks that ran in a call, in the order typed. `pytest --help` is none."""
    return [
        CheckRun(CheckKind.TEST, True, run.outcome, run, run.tally.text if run.tally else "")
        for run in executions(call)
        if run.test and not run.test.idle
    ]


def kind_of(call: Call) -> CheckKind | None:
    """Return the call's main kind of check: tests come before lint, and lint before a build."""
    kinds = {run.kind for run in check_runs(call)}
    return next((kind for kind in CheckKind if kind in kinds), None)
