"""What a run does when its agent meets a usage limit."""

import time

from msgspec.structs import replace

from onward.agents import AGENTS, find_executable
from onward.model.errors import OnwardError, Problem
from onward.model.options import AgentName, OnLimit
from onward.model.run import Doing, Ending, State
from onward.model.text import local_time, one_line
from onward.runs.recorder import RunRecorder

# Between tries when the time is unknown, or has passed and the limit still holds.
_PAUSES = (2, 60, 300, 900)
_LOOK_AT_THE_CLOCK = 5


class UsageLimits:
    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder = recorder
        self._limited: set[AgentName] = set()
        self._tries = 0

    def lifted(self) -> None:
        self._tries, self._recorder.run.limited, self._recorder.run.resets_at = 0, False, None

    def met(self, error: str, resets_at: float | None) -> Ending | None:
        """None if the run can go on: after a wait, or with the other agent."""
        options = self._recorder.task.options
        self._recorder.run.limited, self._recorder.run.resets_at = True, resets_at
        self._limited.add(options.agent)
        when = (
            f"It resets at {local_time(resets_at)}" if resets_at else "It does not say until when"
        )
        message = f"{AGENTS[options.agent].title} has reached a usage limit. {when}."
        if options.on_limit is OnLimit.WAIT:
            self._recorder.log("note", f"{message} Waiting.")
            self._wait(resets_at)
            return None
        if options.on_limit is OnLimit.SWITCH and self._switch(message):
            return None
        hint = "Then `onward continue --limited` picks it up. Or go on now with the other --agent."
        return Ending(
            State.UNFINISHED, Problem("usage_limit", f"{message} ({one_line(error, 300)})", hint)
        )

    def _wait(self, resets_at: float | None) -> None:
        """By the wall clock, in short sleeps: a long one stands still while the machine does."""
        pause = _PAUSES[min(self._tries + (resets_at is None), len(_PAUSES) - 1)]
        until = max((resets_at or 0) + 1, time.time() + pause)
        self._tries += 1
        self._recorder.enter(
            State.LIMITED, Doing(f"waiting until {local_time(until)}", time.time())
        )
        while (left := until - time.time()) > 0:
            time.sleep(min(left, _LOOK_AT_THE_CLOCK))
        self._recorder.enter(State.WORKING)

    def _switch(self, message: str) -> bool:
        recorder, env = self._recorder, self._recorder.registry.home.env
        for name in AGENTS.keys() - self._limited:
            options = replace(recorder.task.options, agent=name)
            try:
                AGENTS[name].vet(options.for_agent, env)
                recorder.run.executable = find_executable(AGENTS[name], options.for_agent, env)
            except OnwardError as error:
                recorder.note("switched", f"There is no agent to switch to: {error}")
            else:
                recorder.task.options = options
                unmetered = options.max_cost and not AGENTS[name].reports_cost
                caveat = " It reports no cost, so --max-cost no longer holds." if unmetered else ""
                recorder.note("switched", f"{message} {AGENTS[name].title} has taken over.{caveat}")
                return True
        return False
