"""Who may use a task: it belongs to one owner at a time."""

import getpass

from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.task import Task
from onward.model.text import local_time, one_line
from onward.store.registry import Registry
from onward.system.home import Home


def owner_or_default(home: Home, owner: str | None) -> str:
    try:
        return one_line(owner or home.env.get("ONWARD_OWNER") or getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return "me"


def require_available(registry: Registry, task: Task, owner: str | None) -> None:
    """Refuse a task that is closed, sent, or leased to another owner."""
    if task.state is TaskState.CLOSED:
        hint = f"Reopen it with `onward task reopen {task.name}`, or give new work another name."
        raise OnwardError(ErrorKind.TASK_CLOSED, f"The task {task.name} is closed.", hint)
    if task.sent:
        message = f"The task {task.name} was sent to {task.sent.report.to or 'somebody else'}."
        taken, recall = "Ask them to send it back.", f"`onward recall {task.name}` takes it back."
        raise OnwardError(ErrorKind.TASK_SENT, message, taken if task.sent.acknowledged else recall)
    require_no_other_owner(registry, task, owner)


def require_no_other_owner(registry: Registry, task: Task, owner: str | None) -> None:
    run = registry.latest_run(task)
    lease = registry.lease(task, run)
    if lease is None or lease.owner == owner_or_default(registry.home, owner):
        return
    is_live = run and run.state.is_live
    until = "while its run lasts" if is_live else f"until {local_time(lease.expires)}"
    free = f"stop {task.name}" if is_live else f"task release {task.name} --force"
    raise OnwardError(
        ErrorKind.TASK_HELD,
        f"The task {task.name} is held by {lease.owner} {until}.",
        f"If that is you, pass --owner. Else wait, or take it from them with `onward {free}`.",
    )
