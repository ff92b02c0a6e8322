"""A task's work in words, for a commit and for a pull request. Secrets are masked.

None of it closes or reopens an issue.
"""

from collections.abc import Iterator

from onward.model.closing_keywords import closing_nothing
from onward.model.receipt import Status
from onward.model.task import Task
from onward.model.text import count, fenced, harmless, one_line, shorten, some
from onward.model.verdict import Verdict
from onward.redaction import mask
from onward.tasks.standing import accepted_holds


def title(task: Task) -> str:
    return one_line(closing_nothing(harmless(mask(task.description))), 72) or task.name


def commit_message(task: Task) -> str:
    return closing_nothing(f"{title(task)}\n\n{_summary(task)}").strip() + "\n"


def pull_request(task: Task, verdict: Verdict) -> str:
    # Fenced, or the agent's words could mention people or hide the verdict. A fence does not
    # stop them from closing an issue, as a forge may copy the description into a squash commit.
    summary = fenced(_summary(task) or title(task))
    parts: tuple[str, ...] = ("## The agent's summary", summary, *_verdict(verdict))
    parts += (*_crossing(task, verdict), *_review(task, verdict))
    return closing_nothing(harmless(mask("\n\n".join(parts)))) + "\n"


def _summary(task: Task) -> str:
    """Return the summaries of the last few finished runs that the user asked for here."""
    runs = (run for run in task.history.attempt_runs if run.start.is_users_request)
    receipts = (run.facts.receipt for run in runs if run.facts.receipt)
    said = list(dict.fromkeys(each.summary for each in receipts if each.status is Status.DONE))
    return shorten(harmless(mask("\n\n".join(said[-5:]))), 8000).strip()


def _verdict(verdict: Verdict) -> Iterator[str]:
    yield f"## Verdict: {verdict.judgement}"
    checks = (f"{check.command}: {check.outcome}" for check in verdict.checks)
    findings = (finding.message for finding in verdict.findings)
    yield fenced("\n".join((verdict.reason, *checks, *findings)))


def _crossing(task: Task, verdict: Verdict) -> Iterator[str]:
    """Yield what the crossing showed, with each hold of the verdict that a person has accepted."""
    crossing, accepted = verdict.crossing, accepted_holds(task.history)
    lines = [crossing.summary] if crossing else []
    if crossing and crossing.rewritten:
        names = list(crossing.rewritten.names)
        lines.append(f"{count(len(names), 'test')} rewritten: {some(names, 50)}")
    lines += (f"Accepted ({h.kind}): {h.message}" for h in verdict.holds if h.key in accepted)
    if lines:
        yield "## Tests against code"
        yield fenced("\n".join(lines))


def _review(task: Task, verdict: Verdict) -> Iterator[str]:
    if review := task.history.review:
        made_for = [f"As {one_line(review.sender)} reported it:"] if review.sender else []
        since = "" if review.tree == verdict.tree else ", of an earlier state"
        yield f"## Review by {review.agent}{since}"
        yield fenced(
            "\n".join((*made_for, review.summary, *(f"- {each}" for each in review.findings)))
        )
