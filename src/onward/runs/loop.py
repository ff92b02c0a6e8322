"""The loop of a run: step, judge, decide, until there is an ending."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from onward.agents.protocol import StepResult
from onward.evidence.checks import require_started
from onward.evidence.examiner import Examiner
from onward.model.charter import Charter
from onward.model.errors import OnwardError, Problem, explain
from onward.model.options import Permissions
from onward.model.run import Ending, State
from onward.model.task import RECEIPT_FILE
from onward.model.text import one_line, shorten
from onward.model.verdict import Judgement
from onward.runs import handoff_dir
from onward.runs.agent_errors import AgentErrors
from onward.runs.agent_launch import launch_for
from onward.runs.briefing import briefing, keep_copies, restore
from onward.runs.decisions import Budget, Request, decide, needs_verdict
from onward.runs.handoffs import complete_handoff
from onward.runs.prompts import step_prompt
from onward.runs.recorder import RunRecorder
from onward.runs.step import Step
from onward.sessions.locating import require_not_live

_WHY = {
    None: "",
    Request.MEND: ": sent back with the evidence",
    Request.GO_ON: ": going on",
    Request.CLARIFY: ": asked what blocks it",
    Request.RECEIPT: ": asked for its receipt",
}
_NOT_IN_A_WORKTREE = (
    "A worktree lacks ignored files such as .venv: add `setup` or `copy` to .onward.toml. "
)


class Loop:
    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder = recorder
        self._task, self._run = recorder.task, recorder.run
        self._home = recorder.registry.home
        self._agent_errors = AgentErrors(recorder)
        self._budget = Budget(self._task.options.max_steps)
        self.examiner = Examiner(recorder.registry.home, self._task, recorder.show_check)

    def take_baseline(self) -> None:
        wanted = self._run.wants_baseline and self._task.options.checks
        if wanted:
            self._recorder.log("step", "Checks before the work")
        results = self.examiner.workspace.begin(self._recorder.directory if wanted else None)
        lacking = _NOT_IN_A_WORKTREE if self._task.own_worktree else ""
        require_started(results, f"{lacking}If the agent is to create it, pass --no-baseline.")
        # A run that goes on with unfinished work is compared with the start of that work.
        self._run.baseline = (*self._run.baseline, *results)

    def work(self) -> Ending:
        """Take steps until one leads to an ending."""
        decision: Request | Ending | None = None
        while not isinstance(decision, Ending):
            if self._budget_left() == 0:
                return self._agent_errors.out_of_budget()
            if self._recorder.registry.task(self._task.name).sent:
                return Ending(State.STOPPED)
            decision = self._step(decision)
        return decision

    def record(self, ending: Ending | None) -> None:
        """Complete the handoff and copy the session. A run is not lost for want of either."""
        with self._noting("handoff_failed"):
            complete_handoff(self._task, self._run, self.examiner.story(), ending)
        with self._noting("session_copy_failed"):
            keep_copies(self._home, self._task)

    @contextmanager
    def _noting(self, kind: str) -> Iterator[None]:
        try:
            yield
        except (OnwardError, OSError) as error:
            self._recorder.note(kind, explain(error).message)

    def _step(self, request: Request | None) -> Request | Ending | None:
        earlier_verdict, resumed = self._run.verdict, self._task.session is not None
        result, step = self._ask_agent(request)
        if result.error is None:
            self._agent_errors.none_met()
            decision = self._decide(result.message, step.directory)
            self.record(decision if isinstance(decision, Ending) else None)
            return decision
        self.record(None)  # now, as another agent may be briefed from it, or a long wait follow
        log = self.examiner.call_log()
        resets_at = log.reader.main.resets_at if log else None
        ending = self._agent_errors.meet(
            result, refused=resumed and not step.heard, resets_at=resets_at
        )
        if ending is None:  # the same step again, and it does not count
            self._budget.steps -= 1
            self._run.verdict = earlier_verdict
        else:
            self.record(ending)
        return ending or request

    def _decide(self, last_message: str, directory: Path) -> Request | Ending:
        self._run.last_message = shorten(last_message, 20_000)
        try:
            self._run.receipt = handoff_dir.collect(self._task, directory, last_message)
        except ValueError as error:
            return Ending(State.BLOCKED, self._broken_receipt(error))
        if self._task.is_reviewing:
            return self._decide_on_review()
        if needs_verdict(self._run.receipt, self._task.charter):
            self._judge(directory)
        judgement = self._run.verdict.judgement if self._run.verdict else None
        decision = decide(self._run.receipt, judgement, self._task.charter, self._budget)
        hopeless = decision is Request.MEND and self._cannot_mend()
        return Ending(State.REJECTED) if hopeless else decision

    def _decide_on_review(self) -> Request | Ending:
        """The verdict on the work stands as it was: a review is no claim about it."""
        task, receipt, verdict = self._task, self._run.receipt, self._run.verdict
        decision = decide(receipt, None, Charter(), self._budget)
        if not (task.review and receipt and decision == Ending(State.DONE)):
            return decision
        task.review.agent, task.review.summary = task.options.agent, receipt.summary
        task.review.findings, task.assignment = receipt.issues, ""
        return Ending(State.REJECTED if verdict and verdict.judgement.rejects else State.DONE)

    def _cannot_mend(self) -> bool:
        checks = self._run.verdict.checks if self._run.verdict else ()
        reading = self._task.permissions is Permissions.READ
        return reading and not all(check.passed for check in checks)

    def _ask_agent(self, request: Request | None) -> tuple[StepResult, Step]:
        registry, task, run = self._recorder.registry, self._task, self._run
        messages = registry.messages(self._task)
        if not all(message.delivered for message in messages):
            self._budget = Budget(self._task.options.max_steps)  # a person has spoken
        self._budget.steps += 1
        self._budget.asked |= {request} if request else set()
        for text in (message.text for message in messages if not message.delivered):
            self._recorder.log("asked", shorten(text, 2000))
        directory = self._open_step(request)
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            launch = launch_for(
                self._home, task, run.executable, Path(scratch), self._budget_left()
            )
            agent, brief = self.examiner.agent, "" if task.session else briefing(self._home, task)
            prompt = step_prompt(task, messages, request, run.verdict, agent, launch, brief)
            run.receipt, run.verdict = None, run.verdict if task.is_reviewing else None
            heard = partial(registry.mark_delivered, task, messages)
            step = Step(self._recorder, self.examiner, launch, directory, heard)
            return step.run(prompt), step

    def _open_step(self, request: Request | None) -> Path:
        require_not_live(self._task.session, self._home.env)
        if restore(self._home, self._task, self._task.session):
            self._recorder.note(
                "session_restored", "The session was lost, and is restored from its copy."
            )
        self._run.steps += 1
        directory = self._recorder.directory / f"step-{self._run.steps}"
        directory.mkdir()
        handoff_dir.prepare(self._task)
        moved = handoff_dir.set_aside(self._task, directory)
        if moved and not self._task.sessions:
            self._recorder.note("receipt_moved", f"An earlier {RECEIPT_FILE} was moved to {moved}.")
        self._recorder.log("step", f"Step {self._run.steps}{_WHY[request]}")
        return directory

    def _judge(self, directory: Path) -> None:
        self._recorder.log("step", "Checking its account")
        verdict = self._run.verdict = self.examiner.judge(self._run.receipt, directory)
        if verdict.judgement is not Judgement.VERIFIED:
            kind = "fail" if verdict.judgement.rejects else "note"
            self._recorder.log(kind, f"{verdict.judgement}: {one_line(verdict.reason, 300)}")

    def _budget_left(self) -> float | None:
        limit = self._task.options.max_cost
        if limit is None or not self.examiner.agent.reports_cost:
            return None
        return max(0, round(limit - (self._run.cost_usd or 0), 6))

    def _broken_receipt(self, error: ValueError) -> Problem:
        path = Path(self._task.handoff_dir, RECEIPT_FILE)
        hint = "Look at it, then continue and ask the agent to write it again."
        return Problem("bad_receipt", f"The receipt {path} cannot be read: {error}.", hint)
