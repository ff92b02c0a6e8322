"""What a landing says when the work is held or rejected."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from onward.model.errors import ErrorKind, Exit, Problem
from onward.model.holds import Hold, HoldKind
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.task import Task
from onward.runs.headlines import failure_after_merge
from onward.tasks.standing import Standing


class Refusal(NamedTuple):
    problem: Problem  # for the task's history
    headline: str
    exit_code: Exit

    def told_in(self, report: Report) -> Report:
        """Return the report with this refusal as its headline."""
        findings = [each for each in report.findings if each.kind != "not_landed"]
        problem = self.problem if self.problem.kind == ErrorKind.HELD else report.problem
        return replace(
            report, headline=self.headline, findings=findings, landing=None, problem=problem
        )


def refusal_of_held_work(task: Task, holds: Sequence[Hold], base: str) -> Refusal:
    kinds, advice = {hold.kind for hold in holds}, ""
    if kinds <= {HoldKind.FOREIGN_COMMITS}:
        fixes, advice = [], "Push those commits yourself first, or land locally."
    elif kinds == {HoldKind.WRONG_CODE}:
        fixes = [Remedy.retry("Land with the corrected .onward.toml", refresh_settings=True)]
    else:
        change = Placeholder("WHAT TO CHANGE")
        fixes = [Remedy.onward("Ask the agent to fix it", "continue", task.handle, prompt=change)]
    accept = Remedy.onward("Look at each hold, and accept it if it is right", "accept", task.handle)
    message = " ".join(hold.message for hold in holds)
    return Refusal(
        Problem.of(ErrorKind.HELD, message, advice, *fixes, accept),
        f"Not landed, as the work is held: {base} was not changed",
        Exit.NEEDS_PERSON,
    )


def refusal_of_rejected_work(now: Standing, base: str) -> Refusal:
    failure = failure_after_merge(now.judged)
    why = ": ".join(filter(None, (failure, now.verdict.reason if now.verdict else None)))
    return Refusal(
        Problem.of(ErrorKind.DID_NOT_HOLD, f"{why[0].upper()}{why[1:]}.", ""),
        ". ".join(filter(None, (f"Not landed: {base} was not changed", failure))),
        Exit.REJECTED,
    )
