"""What a run does when its agent meets a usage limit."""

import time
from collections.abc import Collection

from onward.agents import AGENTS
from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.options import AgentName, OnLimit
from onward.model.plan_history import PlanLimitMet
from onward.model.remedies import Remedy
from onward.model.run import Doing, Ending, State
from onward.model.text import local_time, one_line
from onward.runs.agent_launch import usable_executable
from onward.runs.plan_places import work_when_there_is_a_place
from onward.runs.recorder import RunRecorder
from onward.store.plans import plan_by_id
from onward.tasks.transitions.plans import record_limit

# Seconds between tries when the reset time is unknown, or has passed and the limit still applies.
_PAUSES = (2, 60, 300, 900)
_LOOK_AT_THE_CLOCK = 5


class UsageLimits:
    def __init__(self, recorder: RunRecorder, limited: Collection[AgentName] = ()) -> None:
        """Track one run's limits.

        `limited` are the agents that met one in the runs just before it.
        """
        self._recorder = recorder
        self._limited = {*limited, recorder.run.spec.agent}
        self._tries = 0

    def lifted(self) -> None:
        self._tries = 0
        self._recorder.add_facts(limited=False, resets_at=None)

    def met(self, error: str, resets_at: float | None) -> Ending | None:
        """Return how the run ends, or None if it has waited and can try again."""
        on_limit, agent = self._recorder.task.options.on_limit, self._recorder.run.spec.agent
        plan = self._recorder.task.plan
        message = self._note_limit(resets_at)
        other = self._other_agent(message) if on_limit is OnLimit.SWITCH else None
        if plan and on_limit is OnLimit.SWITCH and not other:  # nobody is there to continue it
            other, its_reset = self._first_to_reset(plan.id, resets_at)
            self._wait(message, its_reset)
            if not other:
                return None
        elif on_limit is OnLimit.WAIT:
            self._wait(message, resets_at)
            return None
        if plan:
            record_limit(self._recorder.registry, plan.id, PlanLimitMet(agent, resets_at))
        problem = Problem.of(
            ErrorKind.USAGE_LIMIT,
            f"{message} ({one_line(error, 300)})",
            "",
            Remedy.retry("Continue after the reset"),
            Remedy.retry(
                "Continue now with the other agent",
                agent=next(n for n in AGENTS if n is not agent).value,
            ),
            Remedy.onward("Continue every task that a limit stopped", "continue", limited=True),
        )
        return Ending(State.UNFINISHED, problem, switch_to=other)

    def wait_for_reset(self, resets_at: float | None) -> None:
        self._wait(self._note_limit(resets_at), resets_at)

    def _note_limit(self, resets_at: float | None) -> str:
        """Record the limit in the run's facts, and return the sentences that tell of it."""
        self._recorder.add_facts(limited=True, resets_at=resets_at)
        when = (
            f"It resets at {local_time(resets_at)}" if resets_at else "It does not say until when"
        )
        return f"{AGENTS[self._recorder.run.spec.agent].title} has reached a usage limit. {when}."

    def _first_to_reset(
        self, plan_id: str, resets_at: float | None
    ) -> tuple[AgentName | None, float | None]:
        """Return the other agent if its limit resets before this one's, and the time to wait for."""
        met = plan_by_id(self._recorder.registry, plan_id).only(PlanLimitMet)
        others = [each for each in met if each.agent is not self._recorder.run.spec.agent]
        if others and (theirs := others[-1]).resets_at:
            if theirs.resets_at < (resets_at or time.time()):
                return theirs.agent, theirs.resets_at
        return None, resets_at

    def _wait(self, message: str, resets_at: float | None) -> None:
        """Wait by the wall clock, in short sleeps: a long one stops while the machine sleeps."""
        pause = _PAUSES[min(self._tries + (resets_at is None), len(_PAUSES) - 1)]
        until = max((resets_at or 0) + 1, time.time() + pause)
        self._tries += 1
        self._recorder.log("note", f"{message} Waiting.")
        self._recorder.add_progress(wakes_at=until)
        self._recorder.enter(
            State.LIMITED, Doing(f"waiting until {local_time(until)}", time.time())
        )
        while (left := until - time.time()) > 0:
            time.sleep(min(left, _LOOK_AT_THE_CLOCK))
        if plan := self._recorder.task.plan:
            work_when_there_is_a_place(self._recorder, plan.id)
        else:
            self._recorder.enter(State.WORKING)

    def _other_agent(self, message: str) -> AgentName | None:
        """Return an agent that can take over, and tell the user either way."""
        recorder = self._recorder
        for name in AGENTS.keys() - self._limited:
            try:
                usable_executable(recorder.registry.home, recorder.task, name)
            except OnwardError as error:
                recorder.note("switched", f"There is no agent to switch to: {error}")
            else:
                unmetered = self._has_cost_limit() and not AGENTS[name].reports_cost
                caveat = (
                    " It reports no cost, so --max-cost no longer applies." if unmetered else ""
                )
                recorder.note("switched", f"{message} {AGENTS[name].title} has taken over.{caveat}")
                return name
        return None

    def _has_cost_limit(self) -> bool:
        registry, task = self._recorder.registry, self._recorder.task
        plans_limit = task.plan and plan_by_id(registry, task.plan.id).choices.max_cost
        return bool(task.options.max_cost or plans_limit)
