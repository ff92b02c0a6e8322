"""Noticing that a plan's tasks keep failing in the same way. No I/O."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from onward.model.errors import ErrorKind
from onward.model.holds import HoldKind
from onward.model.plan_history import Plan, PlanPaused, PlanResumed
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
    """Tasks that ended one after another, and all failed in the same way."""

    failure: Failure
    tasks: list[str]

    @property
    def reason(self) -> str:
        names = some(self.tasks)
        return f"{IN_A_ROW} tasks in a row failed the same way ({names}): {self.failure.reason}"


class Ended(NamedTuple):
    """How a task's latest run, or its landing, ended."""

    at: float
    task: str
    failure: Failure | None


def repeated_failure(endings: Iterable[Ended], since: float) -> Streak | None:
    """Return the first `IN_A_ROW` like failures in a row after `since`, if there are any."""
    row: list[Ended] = []
    for ended in sorted((each for each in endings if each.at > since), key=lambda each: each.at):
        before = row[-1].failure if row else None
        is_same = before and ended.failure and before.key == ended.failure.key
        row = [*row, ended] if is_same else [ended]
        if ended.failure and len(row) == IN_A_ROW:
            return Streak(ended.failure, [each.task for each in row])
    return None


def failure_to_retry(plan: Plan, task: Task, now: Standing) -> Failure | None:
    """Return the task's failure if that paused the plan, and the plan was resumed since."""
    pauses = [each for each in plan.only(PlanPaused) if each.failure]
    if not (pauses and now.run and (failure := failure_of(task, now))):
        return None
    resumes = [each.at for each in plan.only(PlanResumed)]
    for pause in (each for each in pauses if each.failure == failure.key):
        if now.run.updated < next((at for at in resumes if at > pause.at), 0):
            return failure
    return None


def failure_of(task: Task, now: Standing) -> Failure | None:
    """Return how the task failed, or None if it did not. A question is not a failure."""
    run = now.run
    if run is None or now.is_live or now.landing or now.question or not task.is_open:
        return None
    if run.state in _FAILED and run.problem:
        if run.problem.kind == ErrorKind.PLAN_OUT_OF_BUDGET:
            return None
        key = _key(run.problem.kind, _without_particulars(run.problem.message, task))
        has_worked = run.facts.steps or any(r.facts.steps for r in task.history.attempt_runs)
        return Failure(key, one_line(run.problem.message, 300), is_in_base=not has_worked)
    return _failed_checks(task, now)


def _failed_checks(task: Task, now: Standing) -> Failure | None:
    is_held = any(hold.kind is HoldKind.OLD_FAILURES for hold in now.holds)
    if not (now.verdict and (is_held or now.verdict.failed_checks)):
        return None
    checks = now.verdict.failed_checks or [c for c in now.verdict.checks if not c.passed]
    commands = some([f"`{one_line(check.command)}`" for check in checks])
    key = _key(*(check.command for check in checks))
    baseline = task.history.baseline
    if all(baseline.get(check.command) is False for check in checks):
        return Failure(key, f"{commands} already failed before their work.", is_in_base=True)
    outputs = (_without_particulars(check.output, task) for check in checks)
    return Failure(_key(key, *outputs), f"{commands} failed with the same output.")


def _key(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _without_particulars(text: str, task: Task) -> str:
    """Return the text without what differs from task to task: its folder, name, times and ids."""
    text = re.sub(rf"\b{re.escape(task.name)}\b", "", text.replace(task.folder, ""))
    return _HAS_A_DIGIT.sub(lambda word: word[0] if _STATUS.fullmatch(word[0]) else "", text)
