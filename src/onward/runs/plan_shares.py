"""Sharing out a plan's `--max-cost` among the agents that work for it at the same time.

Each agent process gets a share of the money that is neither spent nor in another share. A share is
a locked file that holds its amount, so it is given back however its owner ends.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from onward.agents import AGENTS
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import AgentName
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Doing, State
from onward.model.task import PlanLink, Task
from onward.runs.recorder import RunRecorder
from onward.store.plans import landing_task_ids, plan_by_id, plan_dir
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import unique_stamp
from onward.tasks.observing import standing_of

_LOOK_AGAIN_SECONDS = 1
_MILLIONTHS = 1_000_000


class PlanOutOfBudgetError(OnwardError):
    """The plan has no money left for another agent."""

    def __init__(self, name: str, cap: float) -> None:
        super().__init__(
            ErrorKind.PLAN_OUT_OF_BUDGET,
            f"The plan {name} has spent its cost limit of ${cap:g}.",
            "",
            Remedy.onward("Raise it", "plan resume", name, max_cost=Placeholder("USD")),
        )


def next_share(cap: float, spent: float, shares: Sequence[float], parallel: int) -> float:
    """Return what one more agent may spend, in US dollars. It is 0 if no money is free.

    The free money is divided among the plan's empty places and one more, which is kept for a
    person's `continue` or a landing's second opinion. Shares have a minimum, so that the last of
    the money is not handed out in ever smaller parts.
    """
    free = round((cap - spent - sum(shares)) * _MILLIONTHS)
    even = free // (max(parallel - len(shares), 1) + 1)
    smallest = max(round(cap * _MILLIONTHS) // (2 * (parallel + 1)), 1)
    return max(min(free, max(even, smallest)), 0) / _MILLIONTHS


@contextmanager
def may_spend(
    registry: Registry,
    task: Task,
    agent: AgentName,
    own_limit: float | None,
    on_wait: Callable[[], None] = lambda: None,
) -> Iterator[float | None]:
    """Yield what the agent may spend in the block. None means any amount.

    That is `own_limit`, or less for a plan's task. The block must store what was spent before it
    ends. While others have all the plan's free money, this calls `on_wait` and waits for them.
    Once all is spent, it raises PlanOutOfBudgetError.
    """
    if not AGENTS[agent].reports_cost:
        yield None
        return
    if task.plan is None or own_limit == 0 or _cap(registry, task.plan) is None:
        yield own_limit
        return
    path = plan_dir(registry.home, task.plan.id) / "shares" / unique_stamp()
    while (taken := _take(registry, task.plan, path, own_limit)) is None:
        on_wait()
        time.sleep(_LOOK_AGAIN_SECONDS)
    share, lock = taken
    try:
        yield share
    finally:
        os.close(lock)


def run_may_spend(
    recorder: RunRecorder, own_limit: float | None
) -> AbstractContextManager[float | None]:
    """Return `may_spend` for a live run's agent. The run's state shows any wait."""
    waiting = Doing("waiting for a share of the plan's money", time.time())
    on_wait = partial(recorder.enter, State.WORKING, waiting)
    return may_spend(recorder.registry, recorder.task, recorder.run.spec.agent, own_limit, on_wait)


def _cap(registry: Registry, link: PlanLink) -> float | None:
    """Return the plan's cost limit. It no longer applies once the plan has landed."""
    plan = plan_by_id(registry, link.id)
    return None if plan.has_landed else plan.choices.max_cost


def _take(
    registry: Registry, link: PlanLink, path: Path, most: float | None
) -> tuple[float, int] | None:
    """Return a share and its lock, or None if some money may yet come back from other shares."""
    with locks.locked(path.parent.with_suffix(".lock")):
        # Shares are read before costs, so that one which ends in between is not missed in both.
        shares = _live_shares(path.parent)
        plan = plan_by_id(registry, link.id)
        ids = (*plan.task_ids.values(), *landing_task_ids(registry, plan.id))
        tasks = map(registry.task_by_id, ids)
        spent = sum(standing_of(registry, task).cost_usd or 0 for task in tasks)
        cap = plan.choices.max_cost or 0
        share = next_share(cap, spent, shares, plan.choices.parallel)
        if not next_share(cap, spent, (), plan.choices.parallel):
            raise PlanOutOfBudgetError(plan.name, cap)
        if not share:
            return None
        share, lock = min(share, most or share), locks.acquire(path)
        assert lock is not None
        os.write(lock, f"{share:f}".encode())
        return share, lock


def _live_shares(folder: Path) -> list[float]:
    """Return the amounts of the shares that are in use, and delete the others."""
    shares = []
    for path in folder.glob("*"):
        if locks.is_locked(path):
            shares.append(float(path.read_text()))
        else:
            path.unlink()
    return shares
