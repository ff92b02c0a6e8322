"""`stop`: end a task's run and every process that its runs and checks left, and nothing else."""

import signal

from onward.actions.job._jobs import cancel_jobs_of, is_job_of, live_jobs
from onward.actions.task._caller import an_agent_may_be_reading, caller_of
from onward.actions.task._inspect import report_on
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import Ending, State
from onward.model.task import Task
from onward.model.text import count
from onward.model.verdict import Finding
from onward.runs.follow import follow
from onward.runs.left_commands import end_left_commands, end_left_servers, left_commands
from onward.runs.relays import stop_request
from onward.runs.run_processes import end_processes, run_processes
from onward.store.registry import Registry
from onward.system import processes
from onward.system.home import Home
from onward.tasks.transitions.runs import end_run

# Longer than a supervisor needs to ask its agent, and then the rest, to end.
PATIENCE = 12
# Longer than a relay waits for the server and the worker, before it stops a run without them.
REMOTE_PATIENCE = 60


def stop_task(home: Home, name: str) -> Report:
    """Cancel the task's jobs, such as a landing, and end its run and all that its runs left."""
    with Registry(home) as registry:
        task = registry.task(name)
        cancel_jobs_of(home, task)  # first, or a landing would start another run
        ended = stop_runs(registry, registry.task_by_id(task.id))
        report = report_on(registry, registry.task_by_id(task.id))
    if ended:
        report.findings.append(Finding("ended", f"Ended {count(ended, 'process', 'processes')}."))
    return report


def tasks_to_stop(home: Home) -> list[Task]:
    """Return every task that has a live run, a job or a process left.

    The caller's own task comes last, as stopping it ends the caller.
    """
    with Registry(home) as registry:
        own, jobs = caller_of(registry).task, live_jobs(home)
        found = [
            task
            for task in registry.tasks()
            if any(is_job_of(job, task) for job in jobs) or _has_processes(registry, task)
        ]
        return sorted(found, key=lambda task: own is not None and task.id == own.id)


def stop_runs(registry: Registry, task: Task) -> int:
    """End the live run and every process that any run left. Return how many processes that was."""
    here = [run for run in registry.runs(task) if not run.start.remote]
    living = {process for run in here for process in run_processes(registry, run)}
    living.update(left_commands(registry, task))
    end_left_commands(registry, task)
    end_left_servers(registry, task)
    if run := registry.live_run(task):
        _stop_live_run(registry, task, run)
    for each in registry.runs(registry.task_by_id(task.id)):
        if not each.state.is_live:
            end_processes(registry, each)
    return sum(not processes.is_alive(process) for process in living)


def stop_run(registry: Registry, run_id: str) -> None:
    """End one run if it is live. What the task's other runs have left goes on."""
    if (run := registry.run(run_id)).state.is_live:
        _stop_live_run(registry, registry.task_of(run_id), run)


def plan_stop(home: Home, name: str) -> Report:
    """Return the status, with a finding for each process that `stop` would end."""
    with Registry(home) as registry:
        task = registry.task(name)
        report = report_on(registry, task)
        living = (
            process for run in registry.runs(task) for process in run_processes(registry, run)
        )
        # Any of the processes may be part of a hidden check.
        is_hidden = task.options.hidden_checks and an_agent_may_be_reading(registry)
        describe = (lambda _: "a process") if is_hidden else processes.command_line
        report.findings += [
            Finding("would_end", f"Would end {each.pid}: {describe(each)[:200]}")
            for each in dict.fromkeys((*living, *left_commands(registry, task)))
        ]
        if report.remote and report.state.is_live:
            report.findings.append(Finding("would_end", "Would cancel the run on the fleet."))
        return report


def _has_processes(registry: Registry, task: Task) -> bool:
    if registry.live_run(task) or left_commands(registry, task):
        return True
    return any(run_processes(registry, run) for run in registry.runs(task))


def _stop_live_run(registry: Registry, task: Task, run: Run) -> None:
    if run.start.remote:
        _stop_remote_run(registry, task, run)
        return
    [run] = follow(registry, [run.id], timeout=PATIENCE, until=_can_be_signalled)
    if (supervisor := run.progress.supervisor) and run.state.is_live:
        processes.send(supervisor, signal.SIGTERM)
        processes.send(supervisor, signal.SIGCONT)
        [run] = follow(registry, [run.id], timeout=PATIENCE)
    if supervisor and run.state.is_live:  # it does not answer
        end_run(registry, task, run, Ending(State.STOPPED))  # first, or it would be reported lost
        end_processes(registry, run)


def _stop_remote_run(registry: Registry, task: Task, run: Run) -> None:
    """Have the run's relay stop it. The request is a file, so that it outlives every process."""
    stop_request(registry.home, run.id).touch()
    [last] = follow(
        registry, [run.id], timeout=REMOTE_PATIENCE, until=lambda r: r.id != run.id or bool(r.end)
    )
    if last.id != run.id and last.state.is_live:  # it had just gone on with a queued message
        _stop_remote_run(registry, task, last)
    elif last.state.is_live:
        why = last.progress.waits_for or "Its worker has not answered."
        raise OnwardError(
            ErrorKind.TASK_BUSY,
            f"The remote run of {task.name} has not stopped yet. {why}",
            "Onward keeps trying in the background.",
            Remedy.onward("See whether it has stopped", "status", task.handle),
        )


def _can_be_signalled(run: Run) -> bool:
    return run.progress.supervisor is not None or not run.state.is_live
