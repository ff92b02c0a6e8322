"""The checks, set-up commands and git hooks that outlived a `land` or `check`."""

import os

from onward.model.run import ProcessId
from onward.model.task import Task
from onward.runs.run_processes import all_keepers
from onward.store.registry import Registry
from onward.system import left_servers, processes, started


def left_commands(registry: Registry, task: Task) -> dict[ProcessId, str]:
    """Return their living processes, each with the command that began it."""
    folder = registry.home.task_dir(task.id)
    if not (started.abandoned(folder) or left_servers.are_noted(folder)):
        return {}
    spare = _spared(registry)
    return started.abandoned(folder, spare) | left_servers.living(folder, spare)


def end_left_commands(registry: Registry, task: Task) -> None:
    """End the commands that were still running when Onward was killed."""
    folder = registry.home.task_dir(task.id)
    started.end_abandoned(folder, _spared(registry) if started.abandoned(folder) else ())


def end_left_servers(registry: Registry, task: Task) -> None:
    """End what finished commands have left running."""
    folder = registry.home.task_dir(task.id)
    if left_servers.are_noted(folder):
        left_servers.end(folder, _spared(registry))


def _spared(registry: Registry) -> list[ProcessId]:
    """Return this process and the keepers, any of which such a command may have started."""
    return [*all_keepers(registry), *processes.as_roots(os.getpid())]
