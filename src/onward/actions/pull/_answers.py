"""The answers to one round's feedback: one for each thread, and one for the conversation."""

from collections.abc import Iterator
from typing import NamedTuple

from onward.forges.replies import reply_comment
from onward.model.entries import FeedbackTaken
from onward.model.feedback import Feedback
from onward.model.history import Run
from onward.model.run import State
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
    runs = [each for each in runs_after(task.history, taken) if each.start.mends]
    done = next((each for each in runs if each.state is State.DONE), runs[-1])
    summary = harmless(mask_thoroughly(done.facts.summary, known_to(task)))
    own = answers_in(summary)
    said = {item.key: own.get(n) or summary for n, item in enumerate(taken.items, 1)}
    outcome = f"Pushed {commit[:12]}." if _changed_files(task, taken) else "Nothing was changed."
    evidence = harmless(mask_thoroughly(_evidence(commit, verdict), known_to(task)))
    for thread, items in _by_thread(unanswered(task.history, taken)).items():
        text = "\n\n".join((outcome, *_explanations(items, said), evidence))
        yield Reply(thread, items, reply_comment(text, (each.key for each in items)))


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
