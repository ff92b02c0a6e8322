"""What a run does when its agent ends in an error: go on in some way, or end."""

import time
from collections.abc import Collection

from onward.agents import AGENTS
from onward.agents.protocol import StepResult
from onward.model.errors import ErrorKind, Problem
from onward.model.options import AgentName, OnLimit
from onward.model.remedies import Remedy
from onward.model.run import Ending, State, ran_out
from onward.model.text import one_line
from onward.runs.agent_process import PROMPT
from onward.runs.lost_sessions import LostSessions
from onward.runs.recorder import RunRecorder
from onward.runs.throttles import Throttles, will_pass
from onward.runs.usage_limits import UsageLimits

_LONG_MESSAGE = 100_000


class AgentErrors:
    def __init__(self, recorder: RunRecorder, limited: Collection[AgentName]) -> None:
        self._recorder = recorder
        self._limits = UsageLimits(recorder, limited)
        self._throttles = Throttles(recorder)
        self._sessions = LostSessions(recorder)
        self._charged = 0.0  # the run's cost when it last used up a share

    def note_success(self) -> None:
        self._sessions.note_success()
        self._limits.lifted()
        self._throttles.lifted()

    def wait_to_try_again(self, result: StepResult, *, has_worked: bool) -> bool:
        """Wait and return True if the error will pass, and the same step is to be tried again."""
        if result.out_of == "budget":
            return self._may_take_another_share()
        passes = will_pass(result, self._recorder.task)
        return passes and self._throttles.wait(result.error or "", has_worked=has_worked)

    def wait_to_review_again(self, result: StepResult) -> bool:
        """Wait and return True if a plan's review of rewritten tests was cut short, and is retried.

        Outside a plan the work is held instead, as a person is there to ask again.
        """
        task = self._recorder.task
        if not task.is_of_a_plan:
            return False
        if result.out_of == "allowance" and task.options.on_limit is not OnLimit.STOP:
            self._limits.wait_for_reset(_reset_time(result, None))
            return True
        if result.error is None:
            self.note_success()
        return self.wait_to_try_again(result, has_worked=False)

    def _may_take_another_share(self) -> bool:
        """Return whether a plan's run continues after using up its share of the plan's money.

        It does not if the share was never charged to it, as it could then spend without end.
        """
        before, self._charged = self._charged, self._recorder.run.facts.cost_usd or 0
        return self._recorder.task.plan is not None and self._charged > before

    def handle(
        self, result: StepResult, *, refused: bool, resets_at: float | None
    ) -> Ending | None:
        """Return how the run ends, or None if the step is to be taken again.

        `refused` says that the session was resumed, and the agent then did nothing.
        """
        error = result.error or ""
        agent = AGENTS[self._recorder.run.spec.agent]
        self._recorder.throttled_by = None
        if result.out_of == "budget":
            return self.out_of_budget()
        if result.out_of == "allowance":
            return self._limits.met(error, _reset_time(result, resets_at))
        if will_pass(result, self._recorder.task):
            return _still_busy(agent.title, error)
        overflowed = result.out_of == "context"
        if overflowed and self._waiting_characters() > _LONG_MESSAGE:
            return self._too_long(error)
        if self._sessions.give_up(result, refused=refused):
            return None
        return Ending(
            State.FAILED,
            Problem.of(
                ErrorKind.AGENT_FAILED,
                f"{agent.title} failed: {error}",
                "The session is kept. Fix the cause first.",
                Remedy.onward("Look for the cause", "doctor"),
                Remedy.retry("Continue"),
            ),
        )

    def out_of_budget(self) -> Ending:
        limit = self._recorder.task.options.max_cost
        message = f"The cost limit{f' of ${limit:g}' if limit else ''} was reached."
        return ran_out(ErrorKind.OUT_OF_BUDGET, message)

    def _waiting_characters(self) -> int:
        return sum(len(each.text) for each in self._recorder.messages_in_prompt)

    def _too_long(self, error: str) -> Ending:
        """Withdraw the message, which is at fault. Left waiting, it would fail every later run."""
        recorder = self._recorder
        recorder.withdraw_prompt()
        kept = recorder.directory / f"step-{recorder.run.facts.steps}" / PROMPT
        message = f"The prompt does not fit the model's context: {one_line(error, 200)}"
        advice = (
            f"It is kept in {kept}. Put it in a file in the folder, and ask the agent to read that."
        )
        return Ending(State.FAILED, Problem.of(ErrorKind.PROMPT_TOO_LONG, message, advice))


def _reset_time(result: StepResult, in_transcript: float | None) -> float | None:
    from onward.agents.limits import reset_time

    return result.resets_at or in_transcript or reset_time(result.error or "", time.time())


def _still_busy(title: str, error: str) -> Ending:
    problem = Problem.of(
        ErrorKind.AGENT_FAILED,
        f"The model service stayed busy through every retry. {title} said: {one_line(error, 300)}",
        "The session is kept.",
        Remedy.retry("Continue later"),
        Remedy.retry("Keep trying for an hour", timeout=3600),
    )
    return Ending(State.FAILED, problem)
