"""Calls that finished work was denied, and whether it needed them."""

import re

from onward.model.activity import Denial
from onward.model.history import TaskState
from onward.model.run import RunFacts, State
from onward.model.verdict import Judgement
from onward.tasks.standing import Standing

_COMPLAINT = re.compile(
    r"\b(denied|permissions?|approval|sandbox|blocked|not (allowed|permitted)"
    r"|(could ?n.t|could not|cannot|unable to|not able to))\b|权限|拒绝|无法",
    re.IGNORECASE,
)
_NOT_RUN = re.compile(
    r"\b(was|were|got) (denied|blocked|not (allowed|permitted))\b"
    r"|\b(could ?n.t|could not|unable to|not (able|allowed) to) (run|install)\b|被拒绝|无法运行",
    re.IGNORECASE,
)


def needed_denials(now: Standing) -> list[Denial]:
    """Return the calls that finished work was denied and may lack, if a flag would allow them.

    The agent got round a denial if its work is verified, changed something, and its receipt does
    not complain.
    """
    is_open = now.task_state is TaskState.ACTIVE and now.landing is None
    if not (now.work and now.state is State.DONE and is_open):
        return []
    denials = [each for each in now.work.facts.denials if each.remedy]
    is_verified = now.verdict is not None and now.verdict.judgement is Judgement.VERIFIED
    if denials and is_verified and now.changes.files != () and not _complains(now.work.facts):
        return []
    return denials


def _complains(facts: RunFacts) -> bool:
    """Return whether the receipt speaks of a refusal, or leaves a denied call to the user."""
    if facts.receipt is None:
        return False
    issues = "\n".join(facts.receipt.issues)
    left_to_do = "\n".join((issues, *facts.receipt.next_suggestions))
    is_named = any(each.detail and each.detail in left_to_do for each in facts.denials)
    return is_named or bool(_COMPLAINT.search(issues) or _NOT_RUN.search(facts.receipt.summary))
