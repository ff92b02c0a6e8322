"""A supervisor's record of its run: its progress, its entries, and the log that watchers read."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from onward.model.entries import BaselineTaken, Occasion, RewriteReviewed, VerdictGiven
from onward.model.errors import OnwardError, explain
from onward.model.history import Message
from onward.model.run import Doing, Ending, State
from onward.model.task import Session, Task, TrackedFiles
from onward.model.text import one_line
from onward.model.tokens import without_tokens
from onward.model.verdict import CheckResult, Finding, Verdict
from onward.store.events import EventWriter
from onward.store.registry import Registry
from onward.tasks.transitions import holds, lifecycle, messages, runs


class RunRecorder:
    """Keeps the latest copies of a live run and its task, and makes the transitions on them."""

    def __init__(self, registry: Registry, run_id: str) -> None:
        self.registry = registry
        self.run, self.setup = registry.run(run_id), registry.run_setup(run_id)
        self.task = registry.task_of(run_id)
        self.directory = registry.home.run_dir(run_id)
        self._saved = self.run.progress
        self.messages_in_prompt: list[Message] = []
        self.has_judged_this_step = False
        self.throttled_by: str | None = None  # the service's error, until the model answers again
        self._events = EventWriter(self.directory)

    @property
    def session(self) -> Session | None:
        """The session that the next step resumes."""
        return self.task.session_to_resume(self.run.spec.role, self.run.spec.agent)

    def reload_task(self) -> Task:
        """Read the task again. Meanwhile, people queue messages, and its own agent may send it."""
        self.task = self.registry.task_by_id(self.task.id)
        return self.task

    def log(self, kind: str, text: str) -> None:
        self._events.add(kind, without_tokens(text, self.registry.home.env))

    def note(self, kind: str, message: str) -> None:
        """Add a finding. It is shown now, and again in the report."""
        if Finding(kind, message) not in self.run.facts.findings:
            self.add_facts(findings=(*self.run.facts.findings, Finding(kind, message)))
            self.log("note", message)

    @contextmanager
    def failure_as_finding(self, kind: str) -> Iterator[None]:
        """Turn an expected error in the block into a finding, so that the run goes on."""
        try:
            yield
        except (OnwardError, OSError) as error:
            self.note(kind, explain(error).message)

    def add_facts(self, **facts: Any) -> None:
        """Set fields of `RunFacts`. They are stored by the next `save`."""
        self.add_progress(facts=replace(self.run.facts, **facts))

    def add_progress(self, **progress: Any) -> None:
        """Set fields of `RunProgress`. They are stored by the next `save`."""
        self.run = replace(self.run, progress=replace(self.run.progress, **progress))

    def save(self, **progress: Any) -> None:
        self.add_progress(updated=time.time(), **progress)
        runs.save_progress(self.registry, self.run.id, self.run.progress)
        self._saved = self.run.progress

    def save_if_changed(self) -> None:
        if self.run.progress != self._saved:
            self.save()

    def enter(self, state: State, doing: Doing | None = None) -> None:
        if (state, doing) != (self.run.state, self.run.doing):
            if self.run.state in (State.CHECKING, State.LIMITED):  # the agent was not idle then
                self.add_progress(active_at=time.time())
            self.save(state=state, doing=doing)
            self.log("state", state)

    def show_check(self, command: str, result: CheckResult | None) -> None:
        if result is None:
            self.enter(State.CHECKING, Doing(one_line(command), time.time()))
        else:
            self.log("pass" if result.passed else "fail", f"{one_line(command)} {result.outcome}")

    def begin_step(self, *, again: bool = False) -> None:
        """Count a step, and take the waiting messages for it. They can no longer be withdrawn.

        `again` is for another try of the same step, which is not counted.
        """
        with self.registry.transaction():
            waiting = self.reload_task().history.waiting_messages(self.run.spec.role)
            self.messages_in_prompt, self.has_judged_this_step = waiting, False
            if not again:
                receipt = self.run.facts.receipt or self.run.progress.last_receipt
                self.add_progress(active_at=time.time(), last_receipt=receipt)
            self.add_facts(steps=self.run.facts.steps + (0 if again else 1), receipt=None)
            self.save(in_prompt=tuple(message.id for message in waiting))

    def mark_delivered(self) -> None:
        self.throttled_by = None
        self.add_facts(limited=False, resets_at=None)  # the model has answered
        self.task = messages.mark_delivered(self.registry, self.task, self.messages_in_prompt)

    def withdraw_prompt(self) -> None:
        self.task = messages.withdraw(self.registry, self.task, self.messages_in_prompt)

    def note_session(self, session: Session) -> None:
        self.task = lifecycle.note_session(self.registry, self.task, session)

    def record_baseline(
        self, tree: str | None, checks: tuple[CheckResult, ...], tracked: TrackedFiles
    ) -> None:
        baseline = BaselineTaken(self.run.id, tree, checks)
        self.task = runs.record_baseline(self.registry, self.task, baseline, tracked)

    def record_verdict(self, verdict: Verdict, tracked: TrackedFiles) -> None:
        judged = VerdictGiven(verdict, Occasion.STEP, self.run.id, self.run.facts.steps)
        self.task = runs.record_verdict(self.registry, self.task, judged, tracked)
        self.has_judged_this_step = True

    def record_rewrite_review(self, reviewed: RewriteReviewed) -> None:
        """Store a review of rewritten tests, and add what it spent to the run's own."""
        facts = self.run.facts
        self.add_facts(tokens=facts.tokens.plus(reviewed.tokens))
        if reviewed.cost_usd is not None:
            self.add_facts(cost_usd=(facts.cost_usd or 0) + reviewed.cost_usd)
        with self.registry.transaction():
            self.save()
            ours = replace(reviewed, run=self.run.id)
            self.task = holds.record_rewrite_review(self.registry, self.task, ours)

    def end(
        self, ending: Ending, tracked: TrackedFiles, branch: str | None, next_run: str | None
    ) -> None:
        details: dict[str, Any] = {"tracked": tracked, "branch": branch, "next_run": next_run}
        self.task = runs.end_run(self.registry, self.task, self.run, ending, **details)
