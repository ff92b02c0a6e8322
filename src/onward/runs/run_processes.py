"""The processes that belong to a run, and ending them and nothing else."""

import os
from collections.abc import Iterable

from onward.model.history import Run
from onward.model.run import ProcessId, State
from onward.store.plan_drivers import driver_processes
from onward.store.registry import Registry
from onward.system import orphans, processes
from onward.terminals.presence import host_processes

GRACE = 2


def run_processes(registry: Registry, run: Run) -> list[ProcessId]:
    """Return the living processes that the run started, less its keeper and its supervisor."""
    ours = {run.progress.keeper, run.progress.supervisor}
    # Once the run has ended, the supervisor's only child is the user's notify command.
    spare = [run.progress.supervisor] if run.progress.supervisor and not run.state.is_live else []
    if set(processes.family(_roots(run), spare)) <= ours:
        return []  # the usual case, in which the other runs need not be read
    family = processes.family(_roots(run), [*spare, *other_keepers(registry, run)])
    return [process for process in family if process not in ours]


def end_processes(
    registry: Registry, run: Run, *, also: Iterable[ProcessId] = (), but: Iterable[ProcessId] = ()
) -> None:
    """End the run's processes and `also` those, `but` not these, each with its descendants.

    The run's keeper is spared, so that it adopts whatever forks meanwhile.
    """
    roots = [*_roots(run), *also]
    if not any(map(processes.is_alive, roots)):
        return
    spare = [*other_keepers(registry, run), *but]
    if run.progress.supervisor and not run.state.is_live:
        spare.append(run.progress.supervisor)
    keep = [
        process for process in (run.progress.keeper, processes.identify(os.getpid())) if process
    ]
    processes.end_family(roots, grace=GRACE, spare=spare, keep=keep)


def is_caller(registry: Registry, run: Run) -> bool:
    """Return whether this process is one of the run's."""
    return processes.identify(os.getpid()) in run_processes(registry, run)


def all_keepers(registry: Registry) -> list[ProcessId]:
    """Return the keepers of runs, of plans and of the terminal host.

    Whoever ends a family of processes must spare them: one may have been started from inside it.
    """
    state = registry.home.state
    return [*registry.keepers(), *host_processes(state), *driver_processes(state)]


def other_keepers(registry: Registry, run: Run) -> list[ProcessId]:
    """Return every keeper but the run's own."""
    return [keeper for keeper in all_keepers(registry) if keeper != run.progress.keeper]


def _roots(run: Run) -> list[ProcessId]:
    ours = (run.progress.keeper, run.progress.supervisor)
    return [process for process in (*ours, *run.progress.processes, *_marked(run)) if process]


def _marked(run: Run) -> list[ProcessId]:
    """Return the processes with the run's mark. They may be too young to have been recorded."""
    supervisor = run.progress.supervisor
    if supervisor is None:
        return []
    ours = (run.progress.keeper, supervisor)
    is_unfinished = run.end is None or run.state is State.LOST
    were_killed = is_unfinished and not any(map(processes.is_alive, filter(None, ours)))
    return orphans.marked(orphans.mark_of(supervisor), supervisor, has_keeper=not were_killed)
