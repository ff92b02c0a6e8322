"""Checking and landing for an agent. Each is a job, so it outlasts the call and the server."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onward.actions.job._jobs import Job, Jobs, watch_job
from onward.actions.task._caller_limits import CallerLimits
from onward.actions.task._chosen_options import Choices
from onward.actions.task._delegated_runs import delegation_lock
from onward.actions.task._leases import require_no_other_owner
from onward.actions.task.delegate import require_room
from onward.actions.task.status import task_status
from onward.model.charter import Action
from onward.model.errors import Exit, OnwardError
from onward.model.options import Options, Permissions
from onward.model.order import Order
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.settings.files import read_user_settings
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home

_TAG = "mcp:"


def start_job(home: Home, task_id: str, order: Order, caller_limits: CallerLimits) -> Job:
    """Start a check or a landing, or return the same one if it is under way."""
    tag = _TAG + hashlib.sha256(repr(replace(order, owner=None)).encode()).hexdigest()
    with Registry(home) as registry, locks.locked(delegation_lock(home)):
        task = registry.task_by_id(task_id)
        _require_allowed(task, order, caller_limits, read_user_settings(home.settings))
        require_no_other_owner(registry, task, order.owner)
        if (job := _latest_job(home, task_id)) and job.tag == tag and not job.ended:
            return job
        if order.verb == "land":  # a conflict starts a run
            require_room(registry, caller_limits.limits)
        folder = Path(task.project_folder)
        jobs = Jobs(home, folder if folder.is_dir() else home.state)
        return jobs.start(replace(order, tag=tag, limits=caller_limits.limits))


def undelivered_job(home: Home, task_id: str) -> Job | None:
    """Return the task's job whose result no caller has had, unless a run has started since."""
    job = _latest_job(home, task_id)
    if job and job.ended:
        with Registry(home) as registry:
            run = registry.task_by_id(task_id).history.latest_run
            if run and registry.run(run.id).start.at > job.started:
                return None
    return job


def await_job(home: Home, job: Job, timeout: float, progress: Callable[[str], None]) -> Job:
    """Return the job once it has ended, or as it is after `timeout` seconds."""

    def show(now: Job) -> None:
        if not now.ended:
            progress(_doing(now))

    return watch_job(home, job, show, timeout)


def report_on_job(home: Home, task_id: str, job: Job) -> Report:
    """Return the task's report, with POLL while the job lasts. Raise whatever stopped the job."""
    report = task_status(home, task_id)
    if not job.ended:
        return replace(
            report, action=Action.POLL, exit_code=Exit.RUNNING, verdict=None, headline=_doing(job)
        )
    if job.problem:
        request = Remedy.onward("Try again", job.verb, report.handle)
        raise OnwardError.from_problem(job.problem.retried_by(request))
    found = msgspec.convert((job.result or {}).get("findings", []), list[Finding])
    report.findings += [each for each in found if each not in report.findings]
    return report


def mark_job_delivered(home: Home, job: Job) -> None:
    """Record that a caller has the job's result, so that `wait` follows the task's runs again."""
    if job.ended:
        Jobs(home, home.state).file(job.id, ".delivered").touch()


def _require_allowed(task: Task, order: Order, limits: CallerLimits, defaults: Options) -> None:
    limits.require_task(task)
    limits.require(Permissions.EDIT, f"`{order.verb}`")
    # A landing may start the task's agent, with the task's permissions.
    limits.applied(Choices(checks=order.checks), task if order.verb == "land" else None, defaults)


def _latest_job(home: Home, task_id: str) -> Job | None:
    jobs = Jobs(home, home.state)
    ours = (job for job in jobs.everywhere() if job.task_id == task_id and job.tag.startswith(_TAG))
    job = max(ours, key=lambda each: each.started, default=None)
    return None if job is None or jobs.file(job.id, ".delivered").exists() else job


def _doing(job: Job) -> str:
    doing = "Landing" if job.verb == "land" else "Checking"
    return f"{doing}: {job.steps[-1][1]}" if job.steps else doing
