"""The one environment of a task's agent, checks and set-up."""

import os
from collections.abc import Collection, Mapping
from itertools import chain
from pathlib import Path
from string import Template

from onward.agents import fresh_environment
from onward.model.errors import ErrorKind, OnwardError
from onward.model.task import Task

# An agent that has this variable was briefed by Onward, so the session hook says nothing.
TASK_VARIABLE = "ONWARD_TASK"
TASK_ID_VARIABLE = "ONWARD_TASK_ID"
# Below the range that the system uses for outgoing connections, which might take a task's port.
_PORTS = range(20_000, 32_000)
# Its `sitecustomize.py` makes Python import the worktree that the variable names.
_PYTHON_PATH, _WORKTREE_VARIABLE = str(Path(__file__).with_name("python_path")), "ONWARD_WORKTREE"


def task_environment(env: Mapping[str, str], task: Task) -> dict[str, str]:
    """Return the environment for the task's agent, checks and set-up.

    The task's own variables may refer to the caller's, to Onward's, and to those set before them.
    """
    result = fresh_environment(env) | {"PWD": task.folder, TASK_VARIABLE: task.name}
    result[TASK_ID_VARIABLE] = task.id
    if task.port:
        result["ONWARD_PORT"] = str(task.port)
    for name, text in task.options.env.items():
        result[name] = Template(text).safe_substitute(result | worktree_variables(task))
    return _importing_own_code(result, task)


def _importing_own_code(env: dict[str, str], task: Task) -> dict[str, str]:
    """Return the environment in which Python imports the task's worktree, if it has one."""
    if not task.own_worktree:  # the caller may be the agent of a task that has one
        return {name: text for name, text in env.items() if name != _WORKTREE_VARIABLE}
    given = env["PYTHONPATH"].split(os.pathsep) if env.get("PYTHONPATH") else []
    search = os.pathsep.join(dict.fromkeys((_PYTHON_PATH, *given)))
    return env | {"PYTHONPATH": search, _WORKTREE_VARIABLE: task.own_worktree.path}


def worktree_variables(task: Task) -> dict[str, str]:
    """Return the variables that describe the worktree, named as superwork names them."""
    worktree = task.own_worktree
    return {
        "WORKTREE_PATH": worktree.path if worktree else task.folder,
        "WORKSPACE_ROOT": worktree.main if worktree else task.folder,
        "BRANCH": worktree.branch if worktree else task.branch or "",
        "MAIN_BRANCH": worktree.base if worktree else "",
        "ISSUE_NUMBER": str(task.issue.number) if task.issue else "",
    }


def free_port(taken: Collection[int | None]) -> int:
    import socket

    first = int.from_bytes(os.urandom(2)) % len(_PORTS)
    for port in chain(_PORTS[first:], _PORTS[:first]):
        if port not in taken:
            with socket.socket() as probe:
                try:
                    probe.bind(("127.0.0.1", port))
                except PermissionError:  # a sandbox does not allow the test
                    return port
                except OSError:
                    continue
            return port
    raise OnwardError(ErrorKind.SYSTEM, "No port is free for the task.", "Close some tasks.")
