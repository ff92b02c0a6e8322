"""The answers to one round's feedback: one for each thread, and one for the conversation."""

from collections.abc import Iterator
from typing import NamedTuple

from onward.forges.replies import reply_comment
from onward.model.entries import FeedbackTaken, Mending
from onward.model.feedback import Feedback
from onward.model.history import Run
from onward.model.task import Task
from onward.model.text import fenced, harmless, shorten
from onward.model.verdict import Verdict
from onward.redaction.known_values import known_to
from onward.redaction.scanning import mask_thoroughly
from onward.runs.pull_prompts import answers_in
from onward.tasks.following import runs_after, unanswered

_MOST_SAID = 30_000  # in one comment; a forge may refuse a little over twice that


class Reply(NamedTuple):
    thread: str | None
    items: list[Feedback]
    body: str


def replies_to(task: Task, taken: FeedbackTaken, commit: str, verdict: Verdict) -> Iterator[Reply]:
    """Yield the replies that the round still lacks. `commit` is pushed, and has the verdict."""
    said = _agents_words(task, taken)
    outcome = f"Pushed {commit[:12]}." if _changed_files(task, taken) else "Nothing was changed."
    evidence = _masked(task, _evidence(commit, verdict))
    for thread, items in _by_thread(unanswered(task.history, taken)).items():
        text = "\n\n".join((outcome, *_explanations(items, said), evidence))
        yield Reply(thread, items, reply_comment(text, (each.key for each in items)))


def _agents_words(task: Task, taken: FeedbackTaken) -> dict[str, str]:
    """Return what the agent says of each item, by its key.

    If the user has asked for more since, as after a hold, the first summary may be out of date.
    """
    runs = runs_after(task.history, taken)
    given = [each for each in runs if each.start.mends is Mending.FEEDBACK] or runs
    summary = _masked(task, given[-1].facts.summary)
    later = [each for each in runs[runs.index(given[-1]) + 1 :] if each.start.is_users_request]
    since = f"\n\nAfterwards: {_masked(task, later[-1].facts.summary)}" if later else ""
    own = answers_in(summary)
    return {item.key: (own.get(n) or summary) + since for n, item in enumerate(taken.items, 1)}


def _masked(task: Task, text: str) -> str:
    return harmless(mask_thoroughly(text, known_to(task)))


def _changed_files(task: Task, taken: FeedbackTaken) -> bool:
    def has_changed(run: Run) -> bool:
        return not (run.facts.changes and run.facts.changes.files == ())

    return any(map(has_changed, runs_after(task.history, taken)))


def _by_thread(items: list[Feedback]) -> dict[str | None, list[Feedback]]:
    threads = dict.fromkeys(each.thread for each in items)
    return {thread: [each for each in items if each.thread == thread] for thread in threads}


def _explanations(items: list[Feedback], said: dict[str, str]) -> Iterator[str]:
    """Yield the agent's words, fenced so that they cannot mention people or pass for Onward's."""
    texts = dict.fromkeys(said[each.key] for each in items)
    for text in texts:
        labels = [f"On {each.label}:" for each in items if said[each.key] == text]
        lines = [*(labels if items[0].thread is None else ()), text or "(nothing)"]
        yield f"The agent says:\n\n{fenced(shorten(chr(10).join(lines), _MOST_SAID // len(texts)))}"


def _evidence(commit: str, verdict: Verdict) -> str:
    checks = (f"{check.command}: {check.outcome}" for check in verdict.checks)
    lines = shorten("\n".join((verdict.reason, *checks)), 8000)
    return f"Onward's verdict on {commit[:12]} is {verdict.judgement}:\n\n{fenced(lines)}"
