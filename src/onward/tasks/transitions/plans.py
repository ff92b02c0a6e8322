"""Recording what happens to a plan as a whole."""

from msgspec.structs import replace

from onward.model.plan import PlanChoices
from onward.model.plan_history import (
    Plan,
    PlanCreated,
    PlanEntry,
    PlanLanded,
    PlanLandingUndone,
    PlanLimitMet,
    PlanPartLanded,
    PlanPaused,
    PlanRead,
    PlanResumed,
    PlanStopped,
    PlanTaskSkipped,
    subject_of,
)
from onward.model.worktree import Landing
from onward.store import writing
from onward.store.plans import plan_by_id
from onward.store.registry import Registry


def create_plan(registry: Registry, created: PlanCreated, reading: PlanRead) -> Plan:
    return _append(registry, created.id, created, reading)


def record_reading(registry: Registry, plan: Plan, reading: PlanRead) -> Plan:
    """Replace the plan's tasks by those of a new reading, if anything differs."""
    is_same = replace(reading, id=plan.reading.id, at=plan.reading.at) == plan.reading
    return plan if is_same else _append(registry, plan.id, reading)


def record_skip(registry: Registry, plan: Plan, name: str) -> Plan:
    return _append(registry, plan.id, PlanTaskSkipped(name))


def record_stop(registry: Registry, plan: Plan) -> Plan:
    return _append(registry, plan.id, PlanStopped())


def record_pause(registry: Registry, plan: Plan, reason: str) -> Plan:
    return _append(registry, plan.id, PlanPaused(reason))


def pause_as_seen(registry: Registry, seen: Plan, pause: PlanPaused) -> None:
    """Pause the plan, unless its history has grown since it was read, as by `plan resume`."""
    with registry.transaction():
        if plan_by_id(registry, seen.id).entries[-1].id == seen.entries[-1].id:
            _append(registry, seen.id, pause)


def record_limit(registry: Registry, plan_id: str, met: PlanLimitMet) -> Plan:
    return _append(registry, plan_id, met)


def record_resume(registry: Registry, plan: Plan, choices: PlanChoices | None = None) -> Plan:
    return _append(registry, plan.id, PlanResumed(choices))


def record_plan_landing(registry: Registry, plan: Plan, landing: Landing) -> Plan:
    return _append(registry, plan.id, PlanLanded(landing))


def record_part_landing(registry: Registry, plan_id: str, part: PlanPartLanded) -> Plan:
    return _append(registry, plan_id, part)


def record_plan_undo(registry: Registry, plan: Plan, commit: str, task_id: str) -> Plan:
    return _append(registry, plan.id, PlanLandingUndone(commit, task_id))


def _append(registry: Registry, plan_id: str, *entries: PlanEntry) -> Plan:
    with registry.transaction():
        writing.append(registry.database, subject_of(plan_id), entries)
        return plan_by_id(registry, plan_id)
