"""A task's work in words, for a commit and for a pull request. Secrets are masked.

None of it closes or reopens an issue.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from onward.evidence.crossing.original import accepted_verdict
from onward.model.closing_keywords import closing_nothing
from onward.model.entries import VerdictGiven
from onward.model.history import last
from onward.model.task import Task
from onward.model.text import count, fenced, harmless, one_line, shorten, some
from onward.model.verdict import Verdict
from onward.redaction import mask
from onward.redaction.known_values import known_to
from onward.redaction.labels import safe_title
from onward.tasks.holds import accepted_holds

_Mask = Callable[[str], str]
# How the heading of each section of a pull request starts.
SUMMARY_HEADINGS = "The agent's summary|The plan's tasks"
HEADINGS = f"{SUMMARY_HEADINGS}|Verdict: |Tests against code|Review by "


class Section(NamedTuple):
    heading: str
    text: str  # to be shown in a fence


def title(task: Task) -> str:
    """Return the title of the task's pull request."""
    return _title(task, _mask_for(task, leaves=True))


def commit_message(task: Task, given: str | None = None, *, leaves: bool = False) -> str:
    """Return the message of the task's commit, which `leaves` the machine if it is to be pushed.

    One that was `given` has been scanned already, and is changed only if it has a known value.
    """
    if given:
        known = known_to(task)
        return mask(given, known) if any(value in given for value in known) else given
    masked = _mask_for(task, leaves=leaves)
    return closing_nothing(f"{_title(task, masked)}\n\n{_summary(task, masked)}").strip() + "\n"


def pull_request(task: Task, verdict: Verdict) -> str:
    # Fenced, or the agent's words could mention people or hide the verdict.
    sections = pull_sections(task, verdict)
    return "\n\n".join(f"## {heading}\n\n{fenced(text)}" for heading, text in sections) + "\n"


def pull_sections(task: Task, verdict: Verdict) -> list[Section]:
    """Return the summary and the evidence for a pull request.

    A fence does not stop them from closing an issue, as a forge may copy them into a commit.
    """
    masked = _mask_for(task, leaves=True)
    heading = "The plan's tasks" if task.lands_plan else "The agent's summary"
    summary = Section(heading, _summary(task, masked) or _title(task, masked))
    sections = (summary, _verdict(verdict), *_crossing(task, verdict), *_review(task, verdict))
    return [Section(name, closing_nothing(harmless(masked(text)))) for name, text in sections]


def _mask_for(task: Task, *, leaves: bool) -> _Mask:
    if not leaves:
        return partial(mask, known=known_to(task))
    from onward.redaction.scanning import mask_thoroughly

    return partial(mask_thoroughly, known=known_to(task))


def _title(task: Task, masked: _Mask) -> str:
    return safe_title(closing_nothing(harmless(masked(task.description))), (), 72) or task.name


def _summary(task: Task, masked: _Mask) -> str:
    """Return the summaries of the last few finished runs that the user asked for here."""
    said = [task.lands_plan.summary] if task.lands_plan else task.history.done_summaries
    return shorten(harmless(masked("\n\n".join(said[-5:]))), 8000).strip()


def _verdict(verdict: Verdict) -> Section:
    checks = (f"{check.command}: {check.outcome}" for check in verdict.checks)
    findings = (finding.message for finding in verdict.findings)
    lines = (verdict.reason, *checks, *findings)
    return Section(f"Verdict: {verdict.judgement}", "\n".join(lines))


def _crossing(task: Task, verdict: Verdict) -> Iterator[Section]:
    """Yield what the crossing showed, with each hold of the verdict that a person has accepted."""
    lines = [verdict.crossing.summary] if verdict.crossing else []
    lines += _rewritten_and_accepted(task, verdict)
    lines += task.lands_plan.test_changes if task.lands_plan else ()
    if lines:
        yield Section("Tests against code", "\n".join(lines))


def about_changed_tests(task: Task) -> list[str]:
    """Return what a plan's pull request must say of the tests of one task, which has landed."""
    judged = last(task.history.own, VerdictGiven)
    verdicts = filter(None, (judged.verdict if judged else None, accepted_verdict(task)))
    lines = (line for verdict in verdicts for line in _rewritten_and_accepted(task, verdict))
    return [f"{task.name}: {line}" for line in dict.fromkeys(lines)]


def _rewritten_and_accepted(task: Task, verdict: Verdict) -> Iterator[str]:
    if verdict.crossing and verdict.crossing.rewritten:
        names = list(verdict.crossing.rewritten.names)
        yield f"{count(len(names), 'test')} rewritten: {some(names, 50)}"
    accepted = accepted_holds(task.history)
    yield from (f"Accepted ({h.kind}): {h.message}" for h in verdict.holds if h.key in accepted)


def _review(task: Task, verdict: Verdict) -> Iterator[Section]:
    if review := task.history.review:
        made_for = [f"As {one_line(review.sender)} reported it:"] if review.sender else []
        since = "" if review.tree == verdict.tree else ", of an earlier state"
        lines = (*made_for, review.summary, *(f"- {each}" for each in review.findings))
        yield Section(f"Review by {review.agent}{since}", "\n".join(lines))
