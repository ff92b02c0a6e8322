"""How a plan's run gets its place back, after lending it out during a usage limit."""

import time

from onward.model.run import Doing, State
from onward.runs.recorder import RunRecorder
from onward.store.plans import plan_by_id
from onward.store.registry import Registry

_LOOK_AGAIN_SECONDS = 2


def work_when_there_is_a_place(recorder: RunRecorder, plan_id: str) -> None:
    """Wait until fewer than `--parallel` of the plan's runs are at work, and then be one."""
    registry, doing = recorder.registry, Doing("waiting for a place in the plan", time.time())
    plan = plan_by_id(registry, plan_id)
    while True:
        with registry.admission():
            if _at_work(registry, plan_id) < plan.choices.parallel:
                return recorder.enter(State.WORKING)
        recorder.enter(State.LIMITED, doing)
        time.sleep(_LOOK_AGAIN_SECONDS)


def _at_work(registry: Registry, plan_id: str) -> int:
    tasks = map(registry.task_by_id, plan_by_id(registry, plan_id).task_ids.values())
    return sum(run.state is not State.LIMITED for run in map(registry.live_run, tasks) if run)
