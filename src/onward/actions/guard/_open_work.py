"""Keeping the word `verified` from work that the agent itself says is not done."""

from msgspec.structs import replace

from onward.evidence.wording.admissions import asks_what_to_do, says_a_check_fails, says_unfinished
from onward.model.verdict import Judgement, Verdict

UNFINISHED = "the agent says that the work is unfinished"
FAILING = "the agent says that something still fails"
ASKING = "the agent asks you what to do"
REASONS = (UNFINISHED, FAILING, ASKING)


def unless_left_open(verdict: Verdict, message: str) -> Verdict:
    """Return the verdict, but as `unverified` if the agent's message leaves the work open."""
    if verdict.judgement is not Judgement.VERIFIED or not (reason := _why_open(verdict, message)):
        return verdict
    return replace(verdict, judgement=Judgement.UNVERIFIED, reason=reason)


def _why_open(verdict: Verdict, message: str) -> str | None:
    if says_unfinished(message):
        return UNFINISHED
    # An agent is right to mention failures that were there before its work.
    if says_a_check_fails(message) and all(check.passed for check in verdict.checks):
        return FAILING
    return ASKING if asks_what_to_do(message) else None
