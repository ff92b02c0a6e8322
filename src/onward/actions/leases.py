"""`task claim` and `task release`: a task belongs to one owner at a time."""

import getpass
import time

from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.run import Run
from onward.model.task import Lease, Task, TaskState
from onward.model.text import local_time, one_line
from onward.runs.reports import build_report
from onward.store.registry import Registry
from onward.system.home import Home


def claim_task(home: Home, name: str, owner: str | None, ttl: float) -> Report:
    """Claiming again renews the lease."""
    owner = owner_or_default(home, owner)
    with Registry(home) as registry, registry.admission():
        task, run = registry.task_and_run(name)
        require_available(registry, task, run, owner)
        registry.save_lease(task, Lease(owner, time.time() + ttl, ttl))
        return build_report(registry, task, run)


def release_task(home: Home, name: str, owner: str | None, *, force: bool) -> Report:
    with Registry(home) as registry, registry.admission():
        task, run = registry.task_and_run(name)
        if not force:
            _require_not_another_s(registry, task, run, owner_or_default(home, owner))
        registry.save_lease(task, None)
        return build_report(registry, task, run)


def owner_or_default(home: Home, owner: str | None) -> str:
    try:
        return one_line(owner or home.env.get("ONWARD_OWNER") or getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return "me"


def require_available(registry: Registry, task: Task, run: Run, owner: str) -> None:
    if task.state is TaskState.CLOSED:
        hint = f"Reopen it with `onward task reopen {task.name}`, or give new work another name."
        raise OnwardError("task_closed", f"The task {task.name} is closed.", hint)
    if task.sent:
        message = f"The task {task.name} was sent to {task.sent.report.to or 'somebody else'}."
        taken, recall = "Ask them to send it back.", f"`onward recall {task.name}` takes it back."
        raise OnwardError("task_sent", message, taken if task.sent.acknowledged else recall)
    _require_not_another_s(registry, task, run, owner)


def _require_not_another_s(registry: Registry, task: Task, run: Run, owner: str) -> None:
    lease = registry.lease(task, run)
    if lease is None or lease.owner == owner:
        return
    until = "while its run lasts" if run.state.is_live else f"until {local_time(lease.expires)}"
    free = f"stop {task.name}" if run.state.is_live else f"task release {task.name} --force"
    raise OnwardError(
        "task_held",
        f"The task {task.name} is held by {lease.owner} {until}.",
        f"If that is you, pass --owner. Else wait, or take it from them with `onward {free}`.",
    )
