"""Who may use a task: it belongs to one owner at a time."""

import getpass

from onward.actions.task._caller import an_agent_may_be_reading
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.remedies import Remedy
from onward.model.task import Lease, Task
from onward.model.text import local_time, one_line
from onward.store.clients import is_client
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
        raise OnwardError(
            ErrorKind.TASK_CLOSED,
            f"The task {task.name} is closed.",
            "New work needs another name.",
            Remedy.onward("Reopen it", "task reopen", task.handle),
        )
    if task.sent:
        to = task.sent.report.to or "somebody else"
        how = "was sent" if task.sent.delivered else "is partly sent"
        declined = ", who declined it" if task.sent.declined else ""
        message = f"The task {task.name} {how} to {to}{declined}."
        if task.sent.acknowledged:
            raise OnwardError(ErrorKind.TASK_SENT, message, "Ask them to send it back.")
        raise OnwardError(
            ErrorKind.TASK_SENT,
            message,
            "",
            Remedy.onward("Recall the task", "recall", task.handle),
        )
    require_no_other_owner(registry, task, owner)


def require_no_other_owner(registry: Registry, task: Task, owner: str | None) -> None:
    run = registry.latest_run(task)
    lease = registry.lease(task, run)
    if lease is None or lease.owner == owner_or_default(registry.home, owner):
        return
    if owner is None and _is_own_client_s_run(registry, task, lease):
        return
    is_live = run and run.state.is_live
    until = "while its run lasts" if is_live else f"until {local_time(lease.expires)}"
    stop = Remedy.onward("Stop their run", "stop", task.handle)
    release = Remedy.onward("End their claim", "task release", task.handle, force=True)
    raise OnwardError(
        ErrorKind.TASK_HELD,
        f"The task {task.name} is claimed by {lease.owner} {until}.",
        "Wait, unless that is you.",
        Remedy.retry("Act as its owner", owner=lease.owner),
        stop if is_live else release,
    )


def _is_own_client_s_run(registry: Registry, task: Task, lease: Lease) -> bool:
    """Return whether a person is calling, and only the run of an unnamed MCP client holds the task.

    That client works for them, so they may steer its run from a shell or the board.
    """
    is_claimed = registry.lease(task, None) is not None
    is_named = bool(registry.home.env.get("ONWARD_OWNER"))
    return is_client(lease.owner) and not (
        is_claimed or is_named or an_agent_may_be_reading(registry)
    )
