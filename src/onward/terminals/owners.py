"""A task's terminals: its own, and those that its sessions opened before they joined it."""

import os
from contextlib import suppress

from onward.model.errors import OnwardError
from onward.model.task import Task
from onward.model.terminal import Closed, Listed
from onward.system import processes
from onward.system.home import Home
from onward.terminals.messages import Request
from onward.terminals.presence import host_processes


def owners_for(task: Task) -> list[str]:
    own = task.name_with_id if task.name_was_used else task.name
    return [f"task:{own}", *(session_owner(each.id) for each in task.sessions)]


def session_owner(session: str) -> str:
    return f"session:{session}"


def open_terminals(home: Home) -> list[Listed]:
    """Return the open terminals, or none if the host does not answer within two seconds.

    Reports call this, and must not wait for a stuck host.
    """
    if any(map(processes.is_alive, host_processes(home.state))):
        from onward.terminals.client import ask

        with suppress(OnwardError, OSError):
            return ask(home, Request("list"), list[Listed], patience=2)
    return []


def close_terminals(home: Home, task: Task) -> None:
    from onward.terminals.client import NoHostError, ask

    with suppress(NoHostError):
        ask(home, Request("clear", owners=owners_for(task), caller=os.getpid()), list[Closed])
