"""Which agents are at a usage limit, and what that means for a plan's tasks. No I/O."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from onward.agents import AGENTS
from onward.model.history import History, Run
from onward.model.options import AgentName, OnLimit
from onward.model.run import State
from onward.model.text import local_time
from onward.tasks.standing import Standing

# How long a limit is taken to last when it names no reset, and no run is waiting to try again.
UNKNOWN_RESET_SECONDS = 900


class Limit(NamedTuple):
    """An agent's usage limit that still applies."""

    agent: AgentName
    resets_at: float | None
    ends_at: float | None  # None while a live run waits for it: that run finds out when it ends

    @property
    def reason(self) -> str:
        until = f", which resets at {local_time(self.resets_at)}" if self.resets_at else ""
        return f"{AGENTS[self.agent].title} is at a usage limit{until}."


def runs_of(history: History, now: Standing) -> list[Run]:
    """Return a task's runs on this machine, with the progress of the live one."""
    return [now.run if now.run and run.id == now.run.id else run for run in history.own_runs]


def limits_in_force(runs: Iterable[Run], now: float, since: float = 0) -> dict[AgentName, Limit]:
    """Return the limits that these runs have met, and that have not ended.

    A run that ended before `since` is ignored, so that `plan resume` makes the plan try again.
    """
    limits: dict[AgentName, Limit] = {}
    waited_for: dict[AgentName, Limit] = {}
    met_at: dict[AgentName, float] = {}
    for run in sorted(runs, key=lambda run: run.updated):
        agent, resets_at = run.spec.agent, run.facts.resets_at
        if run.facts.limited and run.state.is_live:
            waited_for[agent] = Limit(agent, resets_at, None)
        elif run.facts.limited and run.updated >= since:
            is_known = resets_at is not None and resets_at > run.start.at
            ends_at = resets_at if is_known else run.updated + UNKNOWN_RESET_SECONDS
            limits[agent], met_at[agent] = Limit(agent, resets_at, ends_at), run.updated
        elif run.state is State.DONE and run.start.at > met_at.get(agent, 0):
            limits.pop(agent, None)  # the agent has worked since
    return {name: each for name, each in limits.items() if (each.ends_at or 0) > now} | waited_for


def agent_to_start(
    wanted: AgentName,
    on_limit: OnLimit,
    limits: Mapping[AgentName, Limit],
    installed: Collection[AgentName] = tuple(AGENTS),
) -> AgentName | None:
    """Return the agent to start a task on, or None if the task must wait."""
    others = installed if on_limit is OnLimit.SWITCH else ()
    return next((name for name in (wanted, *others) if name not in limits), None)


def next_reset(limits: Mapping[AgentName, Limit]) -> float | None:
    """Return the time at which the first of these limits ends with no run to report it."""
    return min((each.ends_at for each in limits.values() if each.ends_at), default=None)
