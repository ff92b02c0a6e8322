"""`stop`: end a task's run and every process that its runs left, and nothing else."""

import signal
import time

from onward.actions.status import Inspector
from onward.model.report import Report
from onward.model.run import Run, State
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.runs.following import follow
from onward.runs.leftovers import end_processes, run_processes
from onward.store.registry import Registry
from onward.system import processes
from onward.system.home import Home

# Longer than a supervisor needs to ask its agent, and then the rest, to end.
PATIENCE = 12


def stop_task(home: Home, name: str) -> Report:
    with Registry(home) as registry:
        task = registry.task(name)
        run = registry.run(task.run)
        if run.state.is_live:
            _stop_live_run(registry, task, run)
        for ended in registry.runs(task):
            if not ended.state.is_live:
                end_processes(registry, ended)
        return Inspector(registry).report(registry.task(name), registry.run(run.id))


def plan_stop(home: Home, name: str) -> Report:
    """The status, with a finding for each process that `stop` would end."""
    with Registry(home) as registry:
        task = registry.task(name)
        report = Inspector(registry).report(task, registry.run(task.run))
        report.findings += [
            Finding(
                "would_end", f"Would end {process.pid}: {processes.command_line(process)[:200]}"
            )
            for run in registry.runs(task)
            for process in run_processes(registry, run)
        ]
        return report


def _stop_live_run(registry: Registry, task: Task, run: Run) -> None:
    [run] = follow(registry, [run.id], timeout=PATIENCE, until=_can_be_signalled)
    if run.supervisor and run.state.is_live:
        processes.send(run.supervisor, signal.SIGTERM)
        processes.send(run.supervisor, signal.SIGCONT)
        [run] = follow(registry, [run.id], timeout=PATIENCE)
    if run.supervisor and run.state.is_live:  # it is past asking
        end_processes(registry, run)
        run.state, run.doing, run.updated = State.STOPPED, None, time.time()
        registry.save_run(run, task)


def _can_be_signalled(run: Run) -> bool:
    return run.supervisor is not None or not run.state.is_live
