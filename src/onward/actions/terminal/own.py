"""The terminals that a person opens on the board. No agent sees them, even in a task's folder."""

import shlex
import threading
from pathlib import Path

from onward.actions.task._caller import PERSON_S_SHELL
from onward.actions.terminal.term import Terminals
from onward.model.task import Task
from onward.model.terminal import Create, Created
from onward.system.home import Home, own_command
from onward.tasks.next_run import work_role
from onward.worktrees.environment import TASK_ID_VARIABLE, task_environment

_OPENING = threading.Lock()  # so that a double click opens one terminal


def open_shell(home: Home, task: Task) -> Created:
    """Open a shell in the task's folder, with the task's environment."""
    env = task_environment(home.env, task) | {TASK_ID_VARIABLE: PERSON_S_SHELL}
    return Terminals(home).create(Create(task.name), Path(task.folder), env=env)


def open_interface(home: Home, task: Task) -> Created:
    """Return the terminal with the agent's own interface on the task, opening one if none runs.

    The terminal ends with the interface, so one that has not exited still shows it.
    """
    terminals = Terminals(home)
    command = f"{shlex.join([*own_command(), 'open', task.handle])}; exit"
    with _OPENING:
        for each in terminals.listed():
            if each.command == command and not (each.exited or each.owner):
                return Created(each.uuid, each.title)
        title = f"{task.agent_for(work_role(task))} · {task.name}"
        return terminals.create(Create(title, command), Path(task.folder))
