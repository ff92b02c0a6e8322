"""The processes that belong to a run, and ending them and nothing else."""

import os

from onward.model.run import ProcessId, Run
from onward.store.registry import Registry
from onward.system import processes
from onward.terminals.presence import host_processes

GRACE = 2


def run_processes(registry: Registry, run: Run) -> list[ProcessId]:
    """All that the run started and that still lives, but for its keeper and its supervisor."""
    ours = {run.keeper, run.supervisor}
    # Once the run has ended, the supervisor's only child is the user's notify command.
    spare = [run.supervisor] if run.supervisor and not run.state.is_live else []
    if set(processes.family(_roots(run), spare)) <= ours:
        return []  # the usual case, in which the other runs need not be read
    family = processes.family(_roots(run), [*spare, *other_keepers(registry, run)])
    return [process for process in family if process not in ours]


def end_processes(registry: Registry, run: Run) -> None:
    """The keeper is left to exit by itself, so that it adopts whatever forks meanwhile."""
    if not any(map(processes.is_alive, _roots(run))):
        return
    spare = other_keepers(registry, run)
    if run.supervisor and not run.state.is_live:
        spare.append(run.supervisor)
    keep = [process for process in (run.keeper, processes.identify(os.getpid())) if process]
    processes.end_family(_roots(run), grace=GRACE, spare=spare, keep=keep)


def is_caller(registry: Registry, run: Run) -> bool:
    """Whether this process is one of the run's."""
    return processes.identify(os.getpid()) in run_processes(registry, run)


def other_keepers(registry: Registry, run: Run) -> list[ProcessId]:
    """A run or a terminal host that an agent started is adopted by this run's keeper.

    Yet it is its own affair.
    """
    keepers = (*registry.keepers(), *host_processes(registry.home.state))
    return [keeper for keeper in keepers if keeper != run.keeper]


def _roots(run: Run) -> list[ProcessId]:
    return [process for process in (run.keeper, run.supervisor, *run.processes) if process]
