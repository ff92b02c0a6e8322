"""Reading the histories of plans, and finding the files that belong to one."""

from pathlib import Path

import msgspec

from onward.model.plan_history import SUBJECT_PREFIX, Plan, PlanCreated, PlanEntry, subject_of
from onward.store.registry import Registry
from onward.system.home import Home

_ENTRIES = msgspec.json.Decoder(tuple[PlanEntry, ...])
_CREATED = "SELECT record FROM history WHERE subject GLOB ? AND kind = 'plan' ORDER BY number"
# Only the latest reading of the file counts, and each may be megabytes long.
_HISTORY = """
    SELECT record FROM history WHERE subject = ?1 AND (kind != 'plan_read' OR number =
        (SELECT max(number) FROM history WHERE subject = ?1 AND kind = 'plan_read'))
    ORDER BY number"""
# A history is only ever added to, so the number of its last entry stands for all of it.
_STAMPS = """
    SELECT json_extract(record, '$.task_id'), (SELECT max(number) FROM history AS own
        WHERE own.subject = json_extract(history.record, '$.task_id'))
    FROM history WHERE subject = ? AND kind = 'plan_task'"""
_LANDING_TASKS = """
    SELECT id FROM tasks WHERE json_extract(record, '$.lands_plan.id') = ? ORDER BY rowid"""


def created_plans(registry: Registry) -> list[PlanCreated]:
    """Return the first entry of every plan, the oldest first."""
    with registry.database.explained():
        rows = registry.database.query(_CREATED, f"{SUBJECT_PREFIX}*")
        return [msgspec.json.decode(record, type=PlanCreated) for (record,) in rows]


def plan_by_id(registry: Registry, plan_id: str) -> Plan:
    with registry.database.explained():
        rows = registry.database.query(_HISTORY, subject_of(plan_id))
        return Plan(_ENTRIES.decode(f"[{','.join(record for (record,) in rows)}]"))


def task_stamps(registry: Registry, plan_id: str) -> dict[str, int]:
    """Return a number for each of the plan's tasks, by id, that changes when its history does."""
    return dict(registry.database.query(_STAMPS, subject_of(plan_id)))


def landing_task_ids(registry: Registry, plan_id: str) -> list[str]:
    """Return the ids of the tasks that `plan land` has made for the plan, the oldest first."""
    return [task_id for (task_id,) in registry.database.query(_LANDING_TASKS, plan_id)]


def plan_dir(home: Home, plan_id: str) -> Path:
    return home.state / "plans" / plan_id


def driver_lock(home: Home, plan_id: str) -> Path:
    """Return the file that is locked for as long as the plan's driver is alive."""
    return plan_dir(home, plan_id) / "driver.lock"


def latest_entry_number(registry: Registry) -> int:
    """Return a number that changes whenever any history grows. A run's progress leaves it alone."""
    return int(registry.database.query("SELECT coalesce(max(number), 0) FROM history")[0][0])
