"""The checks, set-up commands and git hooks that outlived a killed `land` or `check`."""

import os

from onward.model.run import ProcessId
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system import processes, started
from onward.terminals.presence import host_processes


def left_commands(registry: Registry, task: Task) -> dict[ProcessId, str]:
    """Return their living processes, each with the command that began it."""
    folder = registry.home.task_dir(task.id)
    return started.abandoned(folder, _spared(registry)) if started.abandoned(folder) else {}


def end_left_commands(registry: Registry, task: Task) -> None:
    folder = registry.home.task_dir(task.id)
    started.end_abandoned(folder, _spared(registry) if started.abandoned(folder) else ())


def _spared(registry: Registry) -> list[ProcessId]:
    """Return this process and the keepers, any of which such a command may have started."""
    keepers = (*registry.keepers(), *host_processes(registry.home.state))
    return [*keepers, *processes.as_roots(os.getpid())]
