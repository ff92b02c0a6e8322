"""Reading what a plan's standing needs: its history, its tasks and its driver's lock."""

import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from onward.model.history import TaskState
from onward.model.plan_history import Plan
from onward.plans.evidence import evidence_of
from onward.plans.standing import (
    Landed,
    PlanStanding,
    Started,
    is_being_removed,
    landing_on,
    plan_standing,
)
from onward.store.plans import driver_lock, landing_task_ids, plan_by_id, plan_dir, task_stamps
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import write_atomically
from onward.tasks.observing import FolderReader, standing_of

# By task id: the number of the task's last entry, and what its history said up to there.
_Cache = dict[str, tuple[int, Landed]]


def observe_plan(
    registry: Registry, plan_id: str, read_folder: FolderReader | None = None
) -> PlanStanding:
    """Return where the plan is now. `read_folder` is as in `standing_of`."""
    # The lock is read first. A driver that ends after this look has stored why it ended.
    is_driven = locks.is_locked(driver_lock(registry.home, plan_id))
    plan = plan_by_id(registry, plan_id)
    by_id = _read_tasks(registry, plan, read_folder)
    found = {name: by_id[task_id] for name, task_id in plan.task_ids.items()}
    standing = plan_standing(plan, found, is_driven=is_driven, at=time.time())
    made = map(registry.task_by_id, landing_task_ids(registry, plan_id))
    landing_tasks = tuple(Started(task, standing_of(registry, task)) for task in made)
    return replace(standing, landing_tasks=landing_tasks)


def _read_tasks(
    registry: Registry, plan: Plan, read_folder: FolderReader | None
) -> dict[str, Started | Landed]:
    """Return the plan's tasks by id. Those that have landed come from a cache, if it is current."""
    stamps, cached = task_stamps(registry, plan.id), _load_cache(registry, plan)
    current = {key: pair for key, pair in cached.items() if pair[0] == stamps.get(key)}
    found: dict[str, Started | Landed] = {}
    for task_id in stamps.keys() - current.keys():
        task = registry.task_by_id(task_id)
        now = standing_of(registry, task, read_folder, with_landing_job=True)
        found[task_id] = started = Started(task, now)
        if landed := _as_landed(plan, started):
            current[task_id] = (stamps[task_id], landed)
    if current != cached:
        _save_cache(registry, plan, current)
    needs_id = registry.namesakes() if current else {}
    for key, (_, landed) in current.items():
        found[key] = replace(landed, handle=key) if needs_id.get(key) else landed
    return found


def _as_landed(plan: Plan, started: Started) -> Landed | None:
    task, now = started.task, started.now
    is_over = now.task_state is TaskState.CLOSED and not (now.is_live or is_being_removed(task))
    tried = landing_on(plan.branch, task.history) if is_over else None
    if not (tried and tried.landing):
        return None
    return Landed(
        task.id,
        task.name,
        tried.landing,
        tried.at,
        now.judgement,
        now.cost_usd,
        evidence_of(task.history, now),
    )


def _load_cache(registry: Registry, plan: Plan) -> _Cache:
    try:
        data = (plan_dir(registry.home, plan.id) / "landed.json").read_bytes()
        return msgspec.json.decode(data, type=_Cache)
    except (OSError, msgspec.DecodeError):
        return {}


def _save_cache(registry: Registry, plan: Plan, cache: _Cache) -> None:
    folder = plan_dir(registry.home, plan.id)
    with suppress(OSError):  # a full disk only makes the next look slower
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / "landed.json", msgspec.json.encode(cache))
