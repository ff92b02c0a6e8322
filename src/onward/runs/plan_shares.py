"""Sharing out a plan's `--max-cost` among the agents that work for it at the same time.

Each agent process gets a share of the money that is neither spent nor in another share. A share is
a locked file that holds its amount, so it is given back however its owner ends.

A remote run outlives every process here. So it gets one share for all its steps, in a file that
counts until the run has ended.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from onward.agents import AGENTS
from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.history import Run
from onward.model.options import AgentName
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Doing, Ending, State
from onward.model.task import PlanLink, Task
from onward.runs.recorder import RunRecorder
from onward.store.plans import landing_task_ids, plan_by_id, plan_dir
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import unique_stamp, write_atomically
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


def reserve_remote_share(registry: Registry, task: Task, run: Run) -> bool:
    """Set aside what a remote run may spend. Return False while others have all the free money.

    Once all is spent, this raises PlanOutOfBudgetError.
    """
    link, is_metered = task.plan, AGENTS[run.spec.agent].reports_cost
    if not (link and is_metered and _cap(registry, link)):
        return True
    path = _remote_shares(registry, link) / run.id
    with _sharing(registry, link):
        if not path.exists() and (share := _free_share(registry, link, task.options.max_cost)):
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, f"{share:f}".encode())
        return path.exists()


def remote_limit(registry: Registry, task: Task, run: Run) -> float | None:
    """Return a remote run's cost limit: its share if it has one, or else the task's own limit."""
    path = task.plan and _remote_shares(registry, task.plan) / run.id
    return float(path.read_text()) if path and path.exists() else task.options.max_cost


def with_spent_share(registry: Registry, task: Task, run: Run, ending: Ending) -> Ending:
    """Return a remote run's ending, changed so that its plan continues it if its share ran out.

    That is not done if the run was charged nothing, as it could then spend without end.
    """
    is_out = ending.problem and ending.problem.kind == ErrorKind.OUT_OF_BUDGET
    is_share = remote_limit(registry, task, run) != task.options.max_cost
    if not (task.plan and is_out and is_share and run.facts.cost_usd):
        return ending
    message = f"The run has spent its share of the cost limit of the plan {task.plan.name}."
    see = Remedy.onward("See the plan", "plan status", task.plan.name)
    return Ending(State.UNFINISHED, Problem.of(ErrorKind.PLAN_OUT_OF_BUDGET, message, "", see))


def _cap(registry: Registry, link: PlanLink) -> float | None:
    """Return the plan's cost limit. It no longer applies once the plan has landed."""
    plan = plan_by_id(registry, link.id)
    return None if plan.has_landed else plan.choices.max_cost


def _take(
    registry: Registry, link: PlanLink, path: Path, most: float | None
) -> tuple[float, int] | None:
    """Return a share and its lock, or None if some money may yet come back from other shares."""
    with _sharing(registry, link):
        if not (share := _free_share(registry, link, most)):
            return None
        lock = locks.acquire(path)
        assert lock is not None
        os.write(lock, f"{share:f}".encode())
        return share, lock


def _sharing(registry: Registry, link: PlanLink) -> AbstractContextManager[int]:
    """Return the lock under which a share is worked out and stored."""
    return locks.locked(plan_dir(registry.home, link.id) / "shares.lock")


def _free_share(registry: Registry, link: PlanLink, most: float | None) -> float:
    """Return the next share, which is 0 if some money may yet come back from other shares."""
    # Shares are read before costs, so that one which ends in between is not missed in both.
    shares = _live_shares(plan_dir(registry.home, link.id) / "shares")
    shares += _unspent_remote_shares(registry, link)
    plan = plan_by_id(registry, link.id)
    ids = (*plan.task_ids.values(), *landing_task_ids(registry, plan.id))
    tasks = map(registry.task_by_id, ids)
    spent = sum(standing_of(registry, task).cost_usd or 0 for task in tasks)
    cap = plan.choices.max_cost or 0
    if not next_share(cap, spent, (), plan.choices.parallel):
        raise PlanOutOfBudgetError(plan.name, cap)
    share = next_share(cap, spent, shares, plan.choices.parallel)
    return min(share, most or share)


def _remote_shares(registry: Registry, link: PlanLink) -> Path:
    return plan_dir(registry.home, link.id) / "remote-shares"


def _unspent_remote_shares(registry: Registry, link: PlanLink) -> Iterator[float]:
    """Yield what each live remote run may still spend, and delete the shares of ended runs."""
    for path in _remote_shares(registry, link).glob("[!.]*"):
        if (run := registry.run(path.name)).end:
            path.unlink()
        else:
            yield max(float(path.read_text()) - (run.facts.cost_usd or 0), 0)


def _live_shares(folder: Path) -> list[float]:
    """Return the amounts of the shares that are in use, and delete the others."""
    shares = []
    for path in folder.glob("*"):
        if locks.is_locked(path):
            shares.append(float(path.read_text()))
        else:
            path.unlink()
    return shares
