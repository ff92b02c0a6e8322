"""The loop of a run: step, judge, decide, until there is an ending."""

import tempfile
from functools import partial
from pathlib import Path

from onward.agents import AGENTS, fresh_environment
from onward.agents.protocol import Launch, StepResult
from onward.evidence.checks import require_started
from onward.evidence.examiner import Examiner
from onward.model.errors import Problem
from onward.model.options import Permissions
from onward.model.run import Ending, State
from onward.model.task import RECEIPT_FILE
from onward.model.text import one_line, shorten
from onward.model.verdict import Judgement
from onward.runs import handoff_dir
from onward.runs.decisions import Budget, Request, decide, needs_verdict
from onward.runs.journal import Journal
from onward.runs.prompts import step_prompt
from onward.runs.step import Step
from onward.runs.witness import observer_for

_WHY = {
    None: "",
    Request.MEND: ": sent back with the evidence",
    Request.GO_ON: ": going on",
    Request.CLARIFY: ": asked what blocks it",
    Request.RECEIPT: ": asked for its receipt",
}


class Loop:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._task, self._run = journal.task, journal.run
        self._agent = AGENTS[self._task.options.agent]
        self._budget = Budget(self._task.options.max_steps)
        self.examiner = Examiner(journal.registry.home, self._task, journal.show_check)

    def take_baseline(self) -> None:
        wanted = self._run.wants_baseline and self._task.options.checks
        if wanted:
            self._journal.log("step", "Checks before the work")
        results = self.examiner.workspace.begin(self._journal.directory if wanted else None)
        require_started(results, "If the agent is to create it, pass --no-baseline.")
        # A run that goes on with unfinished work is compared with the start of that work.
        self._run.baseline = (*self._run.baseline, *results)

    def work(self) -> Ending:
        """Take steps until one leads to an ending."""
        decision: Request | Ending | None = None
        while not isinstance(decision, Ending):
            if self._budget_left() == 0:
                return self._out_of_budget()
            decision = self._step(decision)
        return decision

    def _step(self, request: Request | None) -> Request | Ending | None:
        result, directory = self._ask_agent(request)
        if result.error is not None:
            return self._after_error(result, request)
        self._run.last_message = shorten(result.message, 20_000)
        try:
            self._run.receipt = handoff_dir.collect(self._task, directory, result.message)
        except ValueError as error:
            return Ending(State.BLOCKED, self._broken_receipt(error))
        if needs_verdict(self._run.receipt, self._task.charter):
            self._judge(directory)
        judgement = self._run.verdict.judgement if self._run.verdict else None
        decision = decide(self._run.receipt, judgement, self._task.charter, self._budget)
        return (
            Ending(State.REJECTED) if decision is Request.MEND and self._cannot_mend() else decision
        )

    def _cannot_mend(self) -> bool:
        checks = self._run.verdict.checks if self._run.verdict else ()
        reading = self._task.options.permissions is Permissions.READ
        return reading and not all(check.passed for check in checks)

    def _ask_agent(self, request: Request | None) -> tuple[StepResult, Path]:
        registry, run = self._journal.registry, self._run
        messages = registry.messages(self._task)
        if not all(message.delivered for message in messages):
            self._budget = Budget(self._task.options.max_steps)  # a person has spoken
        self._budget.steps += 1
        self._budget.asked |= {request} if request else set()
        directory = self._open_step(request)
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            launch = self._launch(Path(scratch))
            prompt = step_prompt(self._task, messages, request, run.verdict, self._agent, launch)
            run.receipt = run.verdict = None
            heard = partial(registry.mark_delivered, self._task, messages)
            result = Step(self._journal, self.examiner, launch, directory, heard).run(prompt)
        return result, directory

    def _open_step(self, request: Request | None) -> Path:
        self._run.steps += 1
        directory = self._journal.directory / f"step-{self._run.steps}"
        directory.mkdir()
        handoff_dir.prepare(self._task)
        moved = handoff_dir.set_aside(self._task, directory)
        if moved and not self._task.sessions:
            self._journal.note("receipt_moved", f"An earlier {RECEIPT_FILE} was moved to {moved}.")
        self._journal.log("step", f"Step {self._run.steps}{_WHY[request]}")
        return directory

    def _launch(self, scratch: Path) -> Launch:
        task, options = self._task, self._task.options
        return Launch(
            executable=self._run.executable,
            folder=Path(task.folder),
            handoff_dir=Path(task.handoff_dir),
            scratch=scratch,
            env=fresh_environment(self._journal.registry.home.env),
            permissions=options.permissions,
            options=options.for_agent,
            checks=options.checks,
            resume=task.session.id if task.session else None,
            budget_usd=self._budget_left(),
            observer=observer_for(self._journal.registry.home, task),
        )

    def _judge(self, directory: Path) -> None:
        self._journal.log("step", "Checking its account")
        verdict = self._run.verdict = self.examiner.judge(self._run.receipt, directory)
        if verdict.judgement is not Judgement.VERIFIED:
            kind = "fail" if verdict.judgement.rejects else "note"
            self._journal.log(kind, f"{verdict.judgement}: {one_line(verdict.reason, 300)}")

    def _after_error(self, result: StepResult, request: Request | None) -> Request | Ending | None:
        error, title = result.error or "", self._agent.title
        if self._task.session and self._agent.no_such_session in error:
            self._journal.note("session_lost", f"{title} no longer has the session; began anew.")
            self._task.sessions.pop()
            self._budget.steps -= 1
            return request
        if result.out_of == "budget":
            return self._out_of_budget()
        if result.out_of == "allowance":
            hint = "Continue when it has reset, or now with the other --agent."
            problem = Problem("usage_limit", f"{title} reached a usage limit: {error}", hint)
            return Ending(State.UNFINISHED, problem)
        hint = "The session is kept. Mend the cause (`onward doctor` may name it), then continue."
        return Ending(State.FAILED, Problem("agent_failed", f"{title} failed: {error}", hint))

    def _budget_left(self) -> float | None:
        limit = self._task.options.max_cost
        if limit is None or not self._agent.reports_cost:
            return None
        return max(0, round(limit - (self._run.cost_usd or 0), 6))

    def _out_of_budget(self) -> Ending:
        message = f"The cost limit of ${self._task.options.max_cost:g} was reached."
        hint = "`onward continue` goes on with a full budget."
        return Ending(State.UNFINISHED, Problem("out_of_budget", message, hint))

    def _broken_receipt(self, error: ValueError) -> Problem:
        path = Path(self._task.handoff_dir, RECEIPT_FILE)
        hint = "Look at it, then continue and ask the agent to write it again."
        return Problem("bad_receipt", f"The receipt {path} cannot be read: {error}.", hint)
