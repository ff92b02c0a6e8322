"""What the guard tells the person."""

from collections.abc import Collection, Iterator, Sequence

from onward.actions.guard._open_work import REASONS
from onward.model.outcomes import Excuse
from onward.model.text import count, harmless, one_line, some
from onward.model.verdict import CheckResult, Claim, Judgement, Verdict
from onward.redaction import mask

_MOST_DIFF_LINES = 24
_HOW_TO_ACCEPT = "To accept the change, commit it yourself or start a new session."
_STILL_HELD = "The checks pass, but the change that you were shown earlier is still there."
NO_TEST_RUN = (
    "The agent says that tests pass, but it ran no test command that Onward knows. "
    "If yours is unusual, add it under `[[runners]]` in your config.toml."
)
_WORTH_SAYING = ("flaky", "changed_during_checks", "settings")


def for_the_person(verdict: Verdict, shown: Collection[str], remark: str = "") -> str:
    """Return the verdict in a line. Rewritten tests follow, unless their key is in `shown`."""
    found = (each.message for each in verdict.findings if each.kind in _WORTH_SAYING)
    said = (*_sentences(verdict), remark)
    if _has_only_known_holds(verdict, shown):
        said = ("not verified.", _STILL_HELD, _HOW_TO_ACCEPT)
    line = " ".join(filter(None, ("Onward:", *said, *found)))
    rewritten = verdict.crossing.rewritten if verdict.crossing else None
    is_held = rewritten and any(hold.key == rewritten.key for hold in verdict.holds)
    if rewritten and is_held and rewritten.key not in shown:
        line += f"\n{_short_diff(rewritten.diff)}"
    return safe(line)


def _has_only_known_holds(verdict: Verdict, shown: Collection[str]) -> bool:
    """Return whether all that is wrong is rewritten tests that the person has already seen."""
    rewritten = verdict.crossing.rewritten if verdict.crossing else None
    if not rewritten or verdict.judgement.rejects or not all(c.passed for c in verdict.checks):
        return False
    return rewritten.key in shown and [hold.key for hold in verdict.holds] == [rewritten.key]


def refuted(claim: Claim) -> str:
    return f"The agent said {claim.quoted}, but {one_line(claim.evidence, 300)}."


def not_verified(*sentences: str) -> str:
    return safe(" ".join(("Onward: not verified.", *sentences)))


def _sentences(verdict: Verdict) -> Iterator[str]:
    old = [check for check in verdict.checks if check.excuse and not check.passed]
    if verdict.judgement.rejects:
        yield "not verified."
        yield from (red(check) for check in verdict.failed_checks)
        yield from (refuted(claim) for claim in verdict.claims if claim.judgement.rejects)
        if not (verdict.failed_checks or any(c.judgement.rejects for c in verdict.claims)):
            yield as_sentence(verdict.reason)
    elif verdict.holds:
        yield "not verified."
        yield (
            ""
            if old or verdict.failed_checks
            else "The checks pass, but a change needs your review."
        )
        yield from (one_line(hold.message, 400) for hold in verdict.holds)
        yield _HOW_TO_ACCEPT
    elif verdict.reason in REASONS:
        yield f"not verified. {as_sentence(verdict.reason)}"
        yield _passed(verdict) if verdict.checks and not old else ""
    elif verdict.judgement is not Judgement.VERIFIED:
        yield "not verified."
        if len(old) != len(verdict.checks) or not old:
            yield as_sentence(verdict.reason)
    elif old:
        yield "no new failures."
    else:
        yield f"verified. {_passed(verdict)}"
    yield from map(_old, old)


def _passed(verdict: Verdict) -> str:
    if not verdict.checks:
        return as_sentence(verdict.reason)
    tests = sum(check.tests.passed for check in verdict.checks if check.tests)
    commands = some([f"`{one_line(check.command, 60)}`" for check in verdict.checks], 3)
    return f"{commands} passed" + (f" ({count(tests, 'test')})." if tests else ".")


def red(check: CheckResult) -> str:
    new = check.comparison.newly_failing if check.comparison else ()
    return f"`{one_line(check.command)}` {check.outcome}{_tests(check, new)}."


def _old(check: CheckResult) -> str:
    why = (
        "as `known_failures` allows"
        if check.excuse is Excuse.KNOWN
        else "without the agent's work too"
    )
    return f"`{one_line(check.command)}` fails {why}{_tests(check, ())}."


def _tests(check: CheckResult, first: Sequence[str]) -> str:
    names = first or (check.tests.failures if check.tests else ())
    return f": {some([one_line(name, 120) for name in names])}" if names else ""


def _short_diff(diff: str) -> str:
    lines = [line for line in diff.splitlines() if line.startswith(("+", "-"))]
    lines = [line[:160] for line in lines if not line.startswith(("--- a/", "+++ /dev/null"))]
    more = len(lines) - _MOST_DIFF_LINES
    rest = [f"… and {count(more, 'more line')}"] if more > 0 else []
    return "\n".join((*lines[:_MOST_DIFF_LINES], *rest))


def as_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def safe(text: str) -> str:
    """Mask secrets, which a check may print, and whatever could steer a terminal."""
    return mask(harmless(text))
