"""The loop of a run: step, judge, decide, until there is an ending."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from onward.agents import AGENTS
from onward.agents.billing import paid_billing
from onward.agents.protocol import StepResult
from onward.evidence.checks import init_remedies, require_started
from onward.evidence.examiner import Examiner
from onward.evidence.project_runners import use_runners_of_task
from onward.model.charter import Charter
from onward.model.crossing import RewrittenTests
from onward.model.entries import Mending, RewriteReviewed
from onward.model.errors import ErrorKind, Problem
from onward.model.history import Message
from onward.model.options import AgentName, Permissions
from onward.model.receipt import Receipt
from onward.model.remedies import Remedy
from onward.model.run import Ending, State
from onward.model.task import RECEIPT_FILE
from onward.model.text import one_line
from onward.model.tokens import without_tokens, without_tokens_in
from onward.model.verdict import Judgement, Verdict
from onward.redaction.known_values import Known, known_to
from onward.redaction.shortening import shorten_between_secrets
from onward.runs import handoff_dir
from onward.runs.agent_errors import AgentErrors
from onward.runs.agent_launch import launch_for
from onward.runs.agent_process import keep_try
from onward.runs.briefing import briefing, keep_copies, restore
from onward.runs.decisions import Budget, Request, decide, needs_verdict, stalled
from onward.runs.onward_requests import mend_holds
from onward.runs.pinned_files import PinnedFiles
from onward.runs.plan_shares import PlanOutOfBudgetError, run_may_spend
from onward.runs.prompts import step_prompt
from onward.runs.recorder import RunRecorder
from onward.runs.rewritten_tests import review_in_words, settle_rewritten_tests
from onward.runs.run_holds import RunHolds
from onward.runs.send_backs import SendBack
from onward.runs.step import Step
from onward.runs.step_titles import step_title
from onward.sessions.locating import require_not_live
from onward.system import untracked
from onward.tasks.following import cost_left
from onward.tasks.observing import standing_of
from onward.worktrees.environment import task_environment

_NO_PROGRESS = (
    "After the work was sent back, the agent changed nothing and brought no new evidence, so the "
    "run has ended."
)
_NOT_IN_A_WORKTREE = (
    "A worktree lacks ignored files such as .venv: add `setup` or `copy` to .onward.toml."
)


class Loop:
    def __init__(self, recorder: RunRecorder, relieved: "Loop | None" = None) -> None:
        """Prepare the loop.

        At a usage limit, `relieved` is the loop that this one takes over from.
        """
        self._recorder, self._spec = recorder, recorder.run.spec
        self._home, self._options = recorder.registry.home, recorder.task.options
        self._limited: tuple[AgentName, ...] = ()
        self._budget = Budget.after(recorder.run.progress.so_far, self._options.max_steps)
        if relieved:
            self._limited, self._budget = (
                (*relieved._limited, relieved._spec.agent),
                relieved._budget,
            )
        self._agent_errors = AgentErrors(recorder, self._limited)
        now = standing_of(recorder.registry, recorder.task)
        self._verdict = now.verdict  # on the latest step or, in a review, on the work
        # What the next step is shown. At first, that is a failure which the agent has not seen.
        self._evidence = now.last_failure.verdict if now.last_failure else None
        self._about_holds = mend_holds(now.holds)  # Onward's request, once it sends holds back
        use_runners_of_task(self._home, recorder.task)
        self.examiner = Examiner(self._home, recorder.task, recorder.session, recorder.show_check)
        if self.examiner.workspace.trees.has_many_files:  # each step lists them several times
            for folder in {recorder.task.folder, recorder.task.project_folder}:
                untracked.watch(Path(folder))
        self.holds = RunHolds(recorder, self.examiner)
        self._sent_back: SendBack | None = None
        self._pinned: PinnedFiles | None = None  # as the latest step found them
        # The secrets that the last handoff read, for the next step.
        self._known: Known | None = None
        self._throttled: Path | None = None  # the folder of a step that is to be tried again
        if self._evidence and recorder.run.start.mends is Mending.LANDING:
            self._sent_back = SendBack(self._home, self.examiner, self._evidence)

    def take_baseline(self) -> None:
        recorder, workspace = self._recorder, self.examiner.workspace
        if self._spec.is_review:
            return
        wanted = recorder.setup.wants_baseline and self._options.has_checks
        if wanted:
            recorder.log("step", "Running the checks before the agent starts")
        results = workspace.begin(recorder.directory if wanted else None)
        lacking = _NOT_IN_A_WORKTREE if recorder.task.own_worktree else ""
        skip = Remedy.retry(
            "Skip the first run of the checks, if the agent will create it", baseline=False
        )
        require_started(results, lacking, *init_remedies(recorder.task), skip)
        recorder.record_baseline(workspace.tree, results, workspace.tracked)

    def work(self, between_steps: Callable[[], None]) -> Ending:
        """Take steps until one leads to an ending."""
        recorder, so_far = self._recorder, self._recorder.run.progress.so_far
        decision: Request | Ending | None = Request.__members__.get(so_far.request or "")
        if not self._recorder.run.facts.steps:
            self._warn_of_paid_billing()
        while not isinstance(decision, Ending):
            if self._budget_left() == 0:
                return self._agent_errors.out_of_budget()
            if self._recorder.reload_task().sent or self._has_lost_its_answer():
                return Ending(State.STOPPED)
            try:
                decision = self._step(decision)
            except PlanOutOfBudgetError as spent:
                decision = Ending(State.UNFINISHED, spent.problem)
            if not (isinstance(decision, Ending) or self._throttled):
                recorder.save(so_far=self._budget.noted_in(so_far, decision))
                between_steps()
        recorder.add_progress(so_far=self._budget.noted_in(so_far, None))
        return decision

    def _warn_of_paid_billing(self) -> None:
        recorder, agent = self._recorder, AGENTS[self._spec.agent]
        env = task_environment(self._home.env, recorder.task)
        if agent.may_be_signed_in(env):
            if warning := paid_billing(agent, recorder.setup.executable, env):
                recorder.note("paid_billing", " ".join(warning))

    def _has_lost_its_answer(self) -> bool:
        """Return whether the answer that began this run was withdrawn. The agent would guess."""
        question = self._recorder.task.history.open_question(self._spec.role)
        return bool(question and question.needs_answer and not self._recorder.run.facts.steps)

    def record(self, ending: Ending | None) -> None:
        """Complete the handoff and copy the session. If either fails, that is only a finding."""
        from onward.runs.handoffs import StepOutcome, complete_handoff, digest_of_work

        task, receipt = self._recorder.task, self._recorder.run.facts.receipt
        now = standing_of(self._recorder.registry, task)
        outcome = StepOutcome(
            self._spec.role, receipt, self._verdict, ending, now.open_findings, now.holds
        )
        # The verdict has just read the folder, and no agent runs until the next step.
        is_between_steps = ending is None and self._recorder.has_judged_this_step
        if self._spec.is_review:  # the handoff stays about the work, and gains the findings
            is_finished = ending == Ending(State.DONE) and receipt is not None
            outcome = replace(
                outcome,
                receipt=now.work.facts.receipt if now.work else None,
                ending=Ending(now.work_state) if now.work else None,
                open_findings=receipt.issues if receipt and is_finished else now.open_findings,
            )
        elif ending == Ending(State.DONE) and self._recorder.run.start.mends is Mending.FINDINGS:
            outcome = replace(outcome, open_findings=())
        elif is_between_steps:
            differing = self.examiner.workspace.trees.differing_at_last_snapshot()
            outcome = replace(outcome, differing=differing)
        with self._recorder.failure_as_finding("handoff_failed"):
            is_review = self._spec.is_review
            known, env = known_to(task), self._home.env
            self._known = known if is_between_steps else None
            digest = digest_of_work(task, env) if is_review else self.examiner.digest(known)
            complete_handoff(task, outcome, digest, known)
            if self._pinned:
                self._pinned.copy_handoff_back()
        with self._recorder.failure_as_finding("session_copy_failed"):
            keep_copies(self._home, task)

    def _step(self, request: Request | None) -> Request | Ending | None:
        resumed = self._recorder.session is not None
        with run_may_spend(self._recorder, self._budget_left()) as budget:
            result, step = self._ask_agent(request, budget)
        if self._pinned:
            with self._recorder.failure_as_finding("handoff_failed"):
                self._pinned.bring_in()
        if result.error is None:
            self._agent_errors.note_success()
            self._evidence = None
            decision = self._unless_stalled(self._decide(result.message, step.directory))
            self.record(decision if isinstance(decision, Ending) else None)
            return decision
        self.record(None)  # now, as another agent may be briefed from it, or a long wait follow
        if self._agent_errors.wait_to_try_again(result, has_worked=step.heard):
            self._throttled = step.directory
            return request
        log = self.examiner.call_log()
        resets_at = log.reader.main.resets_at if log else None
        refused = resumed and not step.heard
        ending = self._agent_errors.handle(result, refused=refused, resets_at=resets_at)
        if ending is None or ending.switch_to:  # the step is taken again, and does not count
            self._budget.steps -= 1
        else:
            self.record(ending)
        return ending or request

    def _decide(self, last_message: str, directory: Path) -> Request | Ending:
        recorder, charter = self._recorder, self._recorder.task.charter
        last_message = without_tokens(last_message, self._home.env)
        recorder.add_facts(last_message=shorten_between_secrets(last_message, 20_000))
        try:
            receipt = handoff_dir.collect(recorder.task, self._spec, directory, last_message)
        except ValueError as error:
            return Ending(State.BLOCKED, self._broken_receipt(error))
        receipt = receipt and without_tokens_in(receipt, self._home.env)
        recorder.add_facts(receipt=receipt)
        if self._spec.is_review:  # it makes no claim about the work, so there is nothing to judge
            return decide(receipt, None, Charter(), self._budget)
        if needs_verdict(receipt, charter):
            self._judge(receipt, directory)
        judgement = self._verdict.judgement if self._verdict else None
        decision = decide(receipt, judgement, charter, self._budget)
        if decision == Ending(State.DONE):
            return self._send_back_holds() or decision
        hopeless = decision is Request.MEND and self._cannot_mend()
        return Ending(State.REJECTED) if hopeless else decision

    def _unless_stalled(self, decision: Request | Ending) -> Request | Ending:
        """End the run if, since a send-back, a step has changed nothing and shown nothing new."""
        if decision is not Request.MEND and decision is not Request.GO_ON:
            return decision
        sent_back, verdict = self._sent_back, self._verdict if decision is Request.MEND else None
        if sent_back and self._verdict is None:
            self.examiner.workspace.look()
        if not (sent_back and sent_back.has_same_files()):
            self._sent_back = SendBack(self._home, self.examiner, verdict) if verdict else None
        elif not (sent_back.note_step(verdict) or self._has_waiting_messages()):
            self._recorder.note("no_progress", _NO_PROGRESS)
            return stalled(decision)
        return decision

    def _has_waiting_messages(self) -> bool:
        return bool(self._recorder.reload_task().history.waiting_messages(self._spec.role))

    def _send_back_holds(self) -> Request | None:
        holds = self.holds.send_back(self._budget, has_money=self._budget_left() != 0)
        if not holds:
            return None
        self._about_holds = mend_holds(holds)
        return Request.LIFT_HOLDS

    def _cannot_mend(self) -> bool:
        if not (self._verdict and self._verdict.failed_checks):
            return False
        return self._spec.permissions is Permissions.READ or self.holds.checks_test_wrong_code()

    def _ask_agent(self, request: Request | None, budget: float | None) -> tuple[StepResult, Step]:
        recorder, spec = self._recorder, self._spec
        throttled, self._throttled = self._throttled, None
        directory = self._reopen_step(throttled) if throttled else self._open_step(request)
        task, self.examiner.session = recorder.task, recorder.session
        self.examiner.history = task.history
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            executable = recorder.setup.executable
            launch = launch_for(self._home, task, spec, executable, Path(scratch), budget)
            launch = replace(launch, allow_account_switch=recorder.setup.allow_account_switch)
            brief = "" if recorder.session else briefing(self._home, task, spec.role)
            evidence = None if spec.is_review else self._evidence
            is_held = request is Request.LIFT_HOLDS
            ours = self._about_holds if is_held else recorder.setup.request
            prompt = step_prompt(task, spec, ours, request, evidence, launch, brief)
            step = Step(recorder, self.examiner, launch, directory, recorder.mark_delivered)
            known = None if recorder.messages_in_prompt else self._known  # a message may add one
            self._known = None
            return step.run(prompt, known), step

    def _open_step(self, request: Request | None) -> Path:
        recorder = self._recorder
        require_not_live(recorder.session, self._home.env)
        if restore(self._home, recorder.task, recorder.session):
            recorder.note(
                "session_restored", "The session was lost, and was restored from Onward's copy."
            )
        recorder.begin_step()
        self._verdict = self._verdict if self._spec.is_review else None
        self._note_messages(recorder.messages_in_prompt)
        self._budget.steps += 1
        self._budget.asked |= {request} if request else set()
        number = recorder.run.facts.steps
        directory = recorder.directory / f"step-{number}"
        directory.mkdir()
        handoff_dir.prepare(recorder.task)
        moved = handoff_dir.set_aside(recorder.task, directory)
        if moved and not recorder.task.sessions:
            recorder.note("receipt_moved", f"An earlier {RECEIPT_FILE} was moved to {moved}.")
        if recorder.task.pinned_dirs and self._spec.permissions is not Permissions.READ:
            self._pinned = PinnedFiles(recorder.task, directory)
        recorder.log("step", step_title(number, request, recorder.run.start))
        return directory

    def _reopen_step(self, directory: Path) -> Path:
        """Prepare another try of a throttled step, which keeps its number and any receipt."""
        recorder = self._recorder
        require_not_live(recorder.session, self._home.env)
        earlier = {message.id for message in recorder.messages_in_prompt}
        recorder.begin_step(again=True)
        self._note_messages([m for m in recorder.messages_in_prompt if m.id not in earlier])
        self._budget.steps = max(self._budget.steps, 1)
        keep_try(directory)
        return directory

    def _note_messages(self, messages: list[Message]) -> None:
        if messages:
            self._budget = Budget(self._options.max_steps)  # a person has spoken
            self._sent_back = None
        for each in messages:
            self._recorder.log(
                "answer" if each.question else "asked", shorten_between_secrets(each.text, 2000)
            )

    def _judge(self, receipt: Receipt | None, directory: Path) -> None:
        self._recorder.log("step", "Running the checks and verifying the agent's claims")
        verdict = self.examiner.judge(receipt, directory)
        review, run = partial(self._review_rewritten, verdict, directory), self._recorder.run.id
        verdict = settle_rewritten_tests(self._recorder.reload_task(), verdict, review, run)
        self._verdict = self._evidence = verdict
        self._recorder.record_verdict(verdict, self.examiner.workspace.tracked)
        if verdict.judgement is not Judgement.VERIFIED:
            kind = "fail" if verdict.judgement.rejects else "note"
            self._recorder.log(kind, f"{verdict.judgement}: {one_line(verdict.reason, 300)}")

    def _review_rewritten(
        self, verdict: Verdict, directory: Path, rewritten: RewrittenTests
    ) -> RewriteReviewed:
        from onward.runs.rewrite_review import RewriteReviewer

        recorder, spec = self._recorder, self._spec
        recorder.log("step", review_in_words(rewritten))
        recorder.show_check(review_in_words(rewritten), None)
        while True:
            reviewer = RewriteReviewer(self._home, recorder.task, verdict, spec.agent, spec.model)
            with run_may_spend(self._recorder, self._budget_left()) as budget:
                try:
                    reviewer.review(directory, budget)
                finally:
                    recorder.record_rewrite_review(reviewer.entry)
            if not self._agent_errors.wait_to_review_again(reviewer.result):
                return reviewer.entry

    def _budget_left(self) -> float | None:
        for_its_pull = cost_left(self._recorder.task.history, self._recorder.run.start)
        limits = (self._options.max_cost, for_its_pull)
        limit = min((each for each in limits if each is not None), default=None)
        if limit is None or not AGENTS[self._spec.agent].reports_cost:
            return None
        return max(0, round(limit - (self._recorder.run.facts.cost_usd or 0), 6))

    def _broken_receipt(self, error: ValueError) -> Problem:
        path = Path(self._recorder.task.handoff_dir, RECEIPT_FILE)
        return Problem.of(
            ErrorKind.BAD_RECEIPT,
            f"The receipt {path} cannot be read: {error}.",
            "Look at it first.",
            Remedy.retry("Ask the agent to write it again", prompt="Write your receipt again."),
        )
