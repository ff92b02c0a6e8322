"""What a plan's `--max-cost` covers, and what happens when it is spent. No I/O.

Each run takes its own share of the money: see `runs/plan_shares.py`.
"""

from collections.abc import Collection

from onward.agents import AGENTS
from onward.model.errors import ErrorKind
from onward.model.options import AgentName
from onward.tasks.standing import Standing


def is_spent(cap: float | None, spent: float | None) -> bool:
    return cap is not None and round(cap - (spent or 0), 6) <= 0


def waits_for_money(now: Standing) -> bool:
    """Return whether the task's last run ended because its plan's money was spent."""
    problem = now.run.problem if now.run else None
    return problem is not None and problem.kind == ErrorKind.PLAN_OUT_OF_BUDGET


def unmetered_notice(cap: float | None, agents: Collection[AgentName]) -> str | None:
    """Return what the cap cannot cover, given the agents that the plan may use."""
    titles = [
        each.title for name, each in AGENTS.items() if name in agents and not each.reports_cost
    ]
    if cap is None or not titles:
        return None
    return f"{' and '.join(titles)} reports no cost, so --max-cost does not cover its runs."
