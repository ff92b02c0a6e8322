"""`stop`: end a task's run and every process that its runs left, and nothing else."""

import signal
import time

from msgspec.structs import replace

from onward.actions.task.status import Inspector
from onward.model.report import Report
from onward.model.run import Run, State
from onward.model.task import Task
from onward.model.text import count
from onward.model.verdict import Finding
from onward.runs.follow import follow
from onward.runs.run_processes import end_processes, run_processes
from onward.store.registry import Registry
from onward.system import processes
from onward.system.home import Home

# Longer than a supervisor needs to ask its agent, and then the rest, to end.
PATIENCE = 12


def stop_task(home: Home, name: str) -> Report:
    with Registry(home) as registry:
        task, run = registry.task_and_run(name)
        living = {
            process for each in registry.runs(task) for process in run_processes(registry, each)
        }
        if run.state.is_live:
            _stop_live_run(registry, task, run)
        for each in registry.runs(task):
            if not each.state.is_live:
                end_processes(registry, each)
        report = Inspector(registry).report(registry.task(name), registry.run(run.id))
    if ended := [process for process in living if not processes.is_alive(process)]:
        report.findings.append(
            Finding("ended", f"Ended {count(len(ended), 'process', 'processes')}.")
        )
    return report


def plan_stop(home: Home, name: str) -> Report:
    """The status, with a finding for each process that `stop` would end."""
    with Registry(home) as registry:
        task, latest = registry.task_and_run(name)
        report = Inspector(registry).report(task, latest)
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
        stopped = replace(run, state=State.STOPPED, doing=None, updated=time.time())
        registry.save_run(stopped, task)  # first, or its keeper would report it lost
        end_processes(registry, run)
        registry.save_run(stopped, task)


def _can_be_signalled(run: Run) -> bool:
    return run.supervisor is not None or not run.state.is_live
