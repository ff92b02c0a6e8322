"""What a run does when its agent ends in an error: go on in some way, or end."""

import re
import time

from onward.agents import AGENTS
from onward.agents.limits import reset_time
from onward.agents.protocol import StepResult
from onward.model.errors import Problem
from onward.model.run import Ending, State, ran_out
from onward.model.text import one_line
from onward.runs.recorder import RunRecorder
from onward.runs.usage_limits import UsageLimits

_LONG_MESSAGE = 100_000


class AgentErrors:
    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder = recorder
        self._limits = UsageLimits(recorder)

    def none_met(self) -> None:
        self._limits.lifted()

    def meet(self, result: StepResult, *, refused: bool, resets_at: float | None) -> Ending | None:
        """None if the step is to be taken again. `refused`: it was resumed, and did nothing."""
        task, error = self._recorder.task, result.error or ""
        agent = AGENTS[task.options.agent]
        if result.out_of == "budget":
            return self.out_of_budget()
        if result.out_of == "allowance":
            return self._limits.met(error, resets_at or reset_time(error, time.time()))
        overflowed = result.out_of == "context"
        if overflowed and self._waiting_characters() > _LONG_MESSAGE:
            return self._too_long(error)
        if refused and task.session and (overflowed or re.search(agent.cannot_resume, error)):
            self._recorder.note(
                "session_lost",
                f"{agent.title} would not resume the session {task.session.id}, so a new one "
                f"starts from the handoff. It said: {one_line(error, 200)}",
            )
            task.session.unusable = True
            return None
        hint = "The session is kept. Mend the cause (`onward doctor` may name it), then continue."
        return Ending(State.FAILED, Problem("agent_failed", f"{agent.title} failed: {error}", hint))

    def out_of_budget(self) -> Ending:
        message = f"The cost limit of ${self._recorder.task.options.max_cost:g} was reached."
        return ran_out("out_of_budget", message)

    def _waiting_characters(self) -> int:
        return sum(
            len(each.text) for each in self._recorder.registry.waiting_messages(self._recorder.task)
        )

    def _too_long(self, error: str) -> Ending:
        """The message is at fault, not the session. Left waiting, it would fail every later run."""
        recorder = self._recorder
        recorder.registry.withdraw_messages(recorder.task)
        kept = recorder.directory / f"step-{recorder.run.steps}" / "prompt.md"
        message = f"The prompt does not fit the model's context: {one_line(error, 200)}"
        hint = (
            f"It is kept in {kept}. Put it in a file in the folder, and ask the agent to read that."
        )
        return Ending(State.FAILED, Problem("prompt_too_long", message, hint))
