"""Weighing checks and claims into one verdict."""

from collections.abc import Sequence

from onward.model.text import count
from onward.model.verdict import CheckResult, Claim, Judgement


def weigh(
    checks: Sequence[CheckResult], claims: Sequence[Claim], *, tree_held_still: bool
) -> tuple[Judgement, str]:
    """The verdict and the reason for it."""
    against = [f"`{check.command}` {check.outcome}" for check in checks if not check.passed]
    against += _reasons(claims, Judgement.CONTRADICTED)
    if against:
        return Judgement.CONTRADICTED, "; ".join(against[:3])
    if not checks:
        return Judgement.UNVERIFIED, "there is no check to judge by"
    if not tree_held_still:
        return Judgement.UNVERIFIED, "the checks passed, but files kept changing while they ran"
    passed = "the check" if len(checks) == 1 else f"all {count(len(checks), 'check')}"
    return Judgement.VERIFIED, f"{passed} passed on the final tree"


def _reasons(claims: Sequence[Claim], judgement: Judgement) -> list[str]:
    return [
        f"the receipt names `{claim.text}`, but {claim.evidence}"
        for claim in claims
        if claim.judgement is judgement
    ]
