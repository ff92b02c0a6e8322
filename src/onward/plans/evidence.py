"""Saying in a few words what showed that a plan's landed task works."""

from onward.model.entries import HoldsAccepted
from onward.model.history import History, only
from onward.model.text import count, one_line
from onward.model.verdict import Judgement
from onward.tasks.standing import Standing


def evidence_of(history: History, now: Standing) -> str:
    """Return the task's checks and the size of its change, after anything that calls for a look."""
    parts = [count(now.tests_rewritten, "test") + " rewritten"] if now.tests_rewritten else []
    if accepted := {key for each in only(history.own_attempt, HoldsAccepted) for key in each.keys}:
        parts.append(f"{count(len(accepted), 'hold')} accepted")
    parts.append(_checks(now))
    if size := now.changes.whole_task:
        parts.append(f"{count(size.files, 'file')} +{size.added} -{size.removed}")
    if now.review:
        parts.append(f"reviewed: {count(len(now.review.findings), 'finding')}")
    return ", ".join(parts)


def _checks(now: Standing) -> str:
    if now.verdict is None:
        return "not checked"
    checks = now.verdict.checks
    all_passed = checks and all(check.passed for check in checks)
    if now.judgement is not Judgement.VERIFIED or not all_passed:
        return one_line(now.verdict.reason, 200)
    if len(checks) == 1 and not checks[0].is_hidden:
        return f"`{one_line(checks[0].command, 30)}` passed"
    return f"{count(len(checks), 'check')} passed"
