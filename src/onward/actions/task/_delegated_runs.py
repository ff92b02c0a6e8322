"""The runs that agents have started, which `--max-runs` counts."""

from pathlib import Path

from onward.model.history import Run, TaskState
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.home import Home


def delegation_lock(home: Home) -> Path:
    """Return the lock to hold from counting these runs until starting one."""
    return home.state / "delegation.lock"


def latest_runs(registry: Registry) -> list[tuple[Task, Run]]:
    latest = ((each, registry.latest_run(each)) for each in registry.tasks(TaskState.ACTIVE))
    return [(task, run) for task, run in latest if run]


def live_delegated_runs(registry: Registry) -> list[tuple[Task, Run]]:
    """Return the live runs that an agent started, either itself or through a plan."""

    def is_delegated(task: Task, run: Run) -> bool:
        setup = registry.run_setup(run.id)
        return bool(setup.call or (task.plan and setup.limits))

    live = ((task, run) for task, run in latest_runs(registry) if run.state.is_live)
    return [(task, run) for task, run in live if is_delegated(task, run)]
