"""Keeping or lifting the hold on rewritten tests, as the task's `test_changes` option says."""

from collections.abc import Callable

from msgspec.structs import replace

from onward.agents import AGENTS
from onward.model.crossing import RewrittenTests
from onward.model.entries import RewriteReviewed
from onward.model.history import last
from onward.model.holds import Hold
from onward.model.options import OnTestChanges
from onward.model.task import Task
from onward.model.text import count, one_line
from onward.model.verdict import Verdict
from onward.runs.rewrite_prompt import requests_key
from onward.tasks.holds import accepted_holds

Review = Callable[[RewrittenTests], RewriteReviewed]


def settle_rewritten_tests(
    task: Task, verdict: Verdict, review: Review, run: str | None = None
) -> Verdict:
    """Return the verdict with its hold on rewritten tests lifted, or with the reason why it stays.

    `review` is called only if a new session is needed. `run` is the run that asks, if one does.
    Store no verdict before this returns, so that none reads `verified` too early.
    """
    rewritten = verdict.crossing.rewritten if verdict.crossing else None
    hold = next((h for h in verdict.holds if rewritten and h.key == rewritten.key), None)
    mode = task.options.test_changes
    if not (rewritten and hold) or mode is OnTestChanges.ASK:
        return verdict
    if hold.key in accepted_holds(task.history):
        return verdict
    if mode is OnTestChanges.ALLOW:
        return _with_outcome(verdict, "Rewriting tests is allowed for this task.", None)
    reviewed = _lasting_review(task, rewritten, run)
    if reviewed is None and verdict.judgement.rejects:  # the work has yet to change
        return verdict
    reviewed = reviewed or review(rewritten)
    kept = None if reviewed.passed else _with_evidence(hold, reviewed)
    return _with_outcome(verdict, outcome_of(reviewed), kept)


def review_in_words(rewritten: RewrittenTests) -> str:
    """Say what is going on while the review runs."""
    return f"A second session reviews {count(len(rewritten.names), 'rewritten test')}"


def outcome_of(reviewed: RewriteReviewed) -> str:
    """Say in a sentence what came of a review."""
    who = f"A second {AGENTS[reviewed.agent].title} session"
    if reviewed.failure:
        return f"{who} gave no answer about the rewritten tests: {reviewed.failure.rstrip('.')}."
    if reviewed.findings:
        found = one_line("; ".join(each.rstrip(".") for each in reviewed.findings), 600)
        return f"{who} objects to the rewritten tests: {found}."
    return f"{who} compared the rewritten tests with the request, and has no findings."


def _lasting_review(
    task: Task, rewritten: RewrittenTests, run: str | None
) -> RewriteReviewed | None:
    """Return this machine's review of exactly these tests, unless another is due.

    Findings stand until the user says more, as asking again and again would pass any cheat in the
    end. After no answer, the next command asks again.
    """
    earlier = last(task.history.own, RewriteReviewed, lambda each: each.key == rewritten.key)
    if earlier is None or earlier.passed:
        return earlier
    is_final = earlier.findings or (run is not None and earlier.run == run)
    return earlier if is_final and earlier.requests == requests_key(task) else None


def _with_evidence(hold: Hold, reviewed: RewriteReviewed) -> Hold:
    findings = "\n".join(f"Finding: {each}" for each in reviewed.findings)
    diff = "\n\n".join(filter(None, (findings, hold.diff)))
    return replace(hold, message=f"{hold.message} {outcome_of(reviewed)}", diff=diff)


def _with_outcome(verdict: Verdict, outcome: str, kept: Hold | None) -> Verdict:
    """Return the verdict with `outcome` in its crossing, and `kept` in place of the hold."""
    crossing = verdict.crossing
    assert crossing
    assert crossing.rewritten
    holds = (kept if each.key == crossing.rewritten.key else each for each in verdict.holds)
    summary = f"{crossing.summary.rstrip('.')}. {outcome}"
    return replace(
        verdict, holds=tuple(filter(None, holds)), crossing=replace(crossing, summary=summary)
    )
