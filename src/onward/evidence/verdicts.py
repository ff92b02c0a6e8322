"""Weighing checks and claims into one verdict."""

from collections.abc import Sequence

from onward.model.activity import CheckKind
from onward.model.outcomes import Excuse
from onward.model.text import count, some
from onward.model.verdict import CheckResult, Claim, Judgement

_NO_EVIDENCE = "there is no check, and the agent claims no test"


def weigh(
    checks: Sequence[CheckResult],
    claims: Sequence[Claim],
    unsettled: Sequence[str],
    *,
    no_evidence: str | None = None,
) -> tuple[Judgement, str]:
    """Return the verdict and its reason.

    `unsettled` lists the files that changed even while the checks ran a second time. `no_evidence`
    is the reason to give if there is nothing to judge by, where the usual one would mislead.
    """
    failures = [f"`{check.command}` {check.outcome}" for check in checks if check.counts_against]
    if against := failures or _reasons(claims, Judgement.CONTRADICTED):
        return Judgement.CONTRADICTED, "; ".join(against[:3])
    if checks and unsettled:
        return Judgement.UNVERIFIED, (
            f"the checks passed, but {some(list(unsettled))} kept changing while they ran; "
            "have git ignore what they write"
        )
    if checks:
        return Judgement.VERIFIED, _why_verified(checks)
    if stale := _reasons(claims, Judgement.STALE):
        return Judgement.STALE, stale[0]
    about_tests = [claim for claim in claims if _is_about_tests(claim)]
    # The receipt's test command is listed first, so the summary cannot outweigh it.
    if not about_tests:
        return Judgement.UNVERIFIED, no_evidence or _NO_EVIDENCE
    return about_tests[0].judgement, about_tests[0].evidence


def _is_about_tests(claim: Claim) -> bool:
    """Return whether the claim can verify the work. Clean lint or a good build alone cannot."""
    return CheckKind.TEST in claim.about if claim.kind == "summary" else claim.kind != "file"


def _why_verified(checks: Sequence[CheckResult]) -> str:
    excuses = {check.excuse for check in checks if check.excuse}
    if excuses == {Excuse.KNOWN}:
        return "the only tests that fail are listed as known failures"
    if excuses:
        return "the only tests that fail also fail without the work"
    passed = "the check" if len(checks) == 1 else f"all {count(len(checks), 'check')}"
    return f"{passed} passed on the final files"


def _reasons(claims: Sequence[Claim], judgement: Judgement) -> list[str]:
    reasons = [
        f"`{claim.text}` still has conflict markers"
        if claim.kind == "resolution"
        else f"the agent claims {claim.quoted}, but {claim.evidence}"
        for claim in claims
        if claim.judgement is judgement
    ]
    return list(dict.fromkeys(reasons))
