"""Which agents are at a usage limit, and what that means for a plan's tasks. No I/O."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from onward.agents import AGENTS
from onward.model.history import Run
from onward.model.options import AgentName, OnLimit
from onward.model.plan_history import Plan, PlanLimitMet
from onward.model.run import State
from onward.model.text import local_time

# How long a limit is taken to last when it names no reset, and no run is waiting to try again.
UNKNOWN_RESET_SECONDS = 900
# A waiting run counts as at work this long before it wakes, so that no task starts in its place.
_WAKING_SECONDS = 1


class Limit(NamedTuple):
    """An agent's usage limit that still applies."""

    agent: AgentName
    resets_at: float | None
    ends_at: float | None  # None while a live run waits for it: that run finds out when it ends

    @property
    def reason(self) -> str:
        when = f", which resets at {local_time(self.resets_at)}" if self.resets_at else ""
        return f"Waits for {AGENTS[self.agent].title}'s usage limit{when}"


def limits_in_force(plan: Plan, live: Iterable[Run], now: float) -> dict[AgentName, Limit]:
    """Return the limits that the plan's runs have met, and that have not ended.

    `plan resume` forgets those that no run is waiting for, as the user may have lifted them.
    """
    latest = {met.agent: met for met in plan.only(PlanLimitMet) if met.at > plan.resumed_at}
    limits = {
        agent: Limit(agent, met.resets_at, ends_at)
        for agent, met in latest.items()
        if (ends_at := _end_of(met)) > now
    }
    waiting = (run for run in live if run.facts.limited)
    return limits | {r.spec.agent: Limit(r.spec.agent, r.facts.resets_at, None) for r in waiting}


def _end_of(met: PlanLimitMet) -> float:
    is_known = met.resets_at is not None and met.resets_at > met.at
    return (met.resets_at or 0) + 1 if is_known else met.at + UNKNOWN_RESET_SECONDS


def agent_to_start(
    wanted: AgentName, on_limit: OnLimit, limits: Mapping[AgentName, Limit]
) -> AgentName | None:
    """Return the agent to start a task on, or None if the task must wait.

    A run waits instead of switching only if no other agent can take over. New tasks then wait too.
    """
    if wanted not in limits:
        return wanted
    can_switch = on_limit is OnLimit.SWITCH and limits[wanted].ends_at is not None
    return next((name for name in AGENTS if can_switch and name not in limits), None)


def has_lent_its_place(run: Run | None, now: float) -> bool:
    """Return whether the run sleeps at a usage limit, so that another task may use its place."""
    if run is None or run.state is not State.LIMITED:
        return False
    return run.progress.wakes_at - _WAKING_SECONDS > now


def next_reset(limits: Mapping[AgentName, Limit]) -> float | None:
    """Return the time at which the first of these limits ends with no run to report it."""
    return min((each.ends_at for each in limits.values() if each.ends_at), default=None)


def limit_marks(run: Run) -> tuple[bool, float]:
    """Return a value that changes when a live run meets a limit, or gets past it."""
    return run.facts.limited, run.progress.wakes_at
