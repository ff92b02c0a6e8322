"""Noticing that a plan's tasks keep failing in the same way. No I/O."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from onward.model.errors import ErrorKind
from onward.model.holds import HoldKind
from onward.model.run import State
from onward.model.task import Task
from onward.model.text import one_line, some
from onward.tasks.standing import Standing

IN_A_ROW = 3
# Times, counts and ids differ between two failures that have one cause.
_HAS_A_DIGIT = re.compile(r"[\w-]*\d[\w-]*")
_STATUS = re.compile(r"[45]\d\d")
_FAILED = (State.FAILED, State.UNFINISHED, State.BLOCKED)


class Failure(NamedTuple):
    key: str  # equal for tasks that failed in the same way
    reason: str
    is_in_base: bool = False  # the cause was there before the agent began


class Streak(NamedTuple):
    """The tasks that ended last, which all failed in the same way."""

    failure: Failure
    tasks: tuple[Task, ...]

    @property
    def reason(self) -> str:
        names = some([task.name for task in self.tasks])
        return (
            f"{len(self.tasks)} tasks in a row failed the same way ({names}). {self.failure.reason}"
        )


def repeated_failure(tasks: Iterable[tuple[Task, Standing]], since: float = 0) -> Streak | None:
    """Return the first `IN_A_ROW` or more like failures in a row, among runs ended after `since`.

    A task that ends in any other way breaks the row.
    """
    ended = [(now.run.updated, task, now) for task, now in tasks if now.run and now.run.end]
    streak: Streak | None = None
    for _, task, now in sorted((e for e in ended if e[0] > since), key=lambda each: each[0]):
        failure = failure_of(task, now)
        if streak and failure and failure.key == streak.failure.key:
            streak = Streak(streak.failure, (*streak.tasks, task))
        elif not (streak and len(streak.tasks) >= IN_A_ROW):
            streak = Streak(failure, (task,)) if failure else None
    return streak if streak and len(streak.tasks) >= IN_A_ROW else None


def failure_of(task: Task, now: Standing) -> Failure | None:
    """Return how the task failed, or None if it did not. A question is not a failure."""
    run = now.run
    if run is None or now.landing or now.question or not task.is_open:
        return None
    if run.state in _FAILED and run.problem:
        if run.problem.kind == ErrorKind.PLAN_OUT_OF_BUDGET:
            return None
        key = f"{run.problem.kind}: {_without_particulars(run.problem.message, task)}"
        return Failure(key, one_line(run.problem.message, 300), is_in_base=not run.facts.steps)
    return _failed_checks(task, now)


def _failed_checks(task: Task, now: Standing) -> Failure | None:
    is_held = any(hold.kind is HoldKind.OLD_FAILURES for hold in now.holds)
    if not (now.verdict and (is_held or now.verdict.failed_checks)):
        return None
    checks = now.verdict.failed_checks or [c for c in now.verdict.checks if not c.passed]
    commands = some([f"`{one_line(check.command)}`" for check in checks])
    key = "\0".join(check.command for check in checks)
    baseline = task.history.baseline
    if all(baseline.get(check.command) is False for check in checks):
        return Failure(key, f"{commands} already failed before their work.", is_in_base=True)
    outputs = (_without_particulars(check.output, task) for check in checks)
    return Failure("\0".join((key, *outputs)), f"{commands} failed with the same output.")


def _without_particulars(text: str, task: Task) -> str:
    """Return the text without what differs from task to task: its folder, name, times and ids."""
    text = re.sub(rf"\b{re.escape(task.name)}\b", "", text.replace(task.folder, ""))
    return _HAS_A_DIGIT.sub(lambda word: word[0] if _STATUS.fullmatch(word[0]) else "", text)
