"""`pr follow`: start the job that follows a task's pull request, and watch that job."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.job._jobs import Job, Jobs, live_jobs, watch_job
from onward.actions.pull._follow_request import chosen_options, pull_to_follow
from onward.actions.pull._merged import finish_merged
from onward.actions.pull._task_pull import tracker_of
from onward.actions.task._leases import require_no_other_owner
from onward.actions.task.status import task_status
from onward.model.entries import FollowEnded, PullOpened
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.feedback import FollowState
from onward.model.history import after, last
from onward.model.order import Order
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.tasks.following import unended_follow


def start_following(home: Home, order: Order, tell: Tell) -> tuple[Job | None, Report]:
    """Start the job, or join the one that is under way. Return it, with the task's report.

    A task that has landed needs no job.
    """
    with Registry(home) as registry:
        task = registry.task(order.task or "")
        with locks.locked(home.task_dir(task.id) / "follow-start.lock"):
            job = _job_to_join(registry, task, order)
            if job is None and (task := registry.task_by_id(task.id)).history.final_landing:
                return None, _finish_landed(home, task, tell)
            job = job or _start(registry, task, order)
    return job, _report(home, job)


def await_following(home: Home, job: Job, timeout: float | None, tell: Tell) -> Report:
    """Pass on the job's steps until it ends or the time is up, and return the task's report."""
    told = 0

    def pass_on(job: Job) -> bool:
        nonlocal told
        for kind, text in job.steps[max(0, len(job.steps) - job.step_count + told) :]:
            tell(kind, text)
        told = job.step_count
        return False

    return _report(home, watch_job(home, job, pass_on, timeout))


def _finish_landed(home: Home, task: Task, tell: Tell) -> Report:
    """Report on a task whose pull request is merged, and finish any clean-up that was cut short."""
    if (opened := last(task.history.own, PullOpened)) is None:
        raise _landed_without(task, "It has no pull request.")
    is_half_done = task.is_open or (task.worktree_path and not task.own_worktree)
    ended = last(after(task.history.own, opened), FollowEnded)
    if is_half_done or not (ended and ended.state is FollowState.MERGED):
        tracker = tracker_of(home, task)
        if not tracker.forge.pull(opened.pull.number).merged_at:
            raise _landed_without(task, f"Its pull request is not merged: {opened.pull.url}")
        if is_half_done:
            finish_merged(home, tracker, task, opened.pull.number, tell)
    return replace(task_status(home, task.id), exit_code=Exit.OK)


def _landed_without(task: Task, about_pull: str) -> OnwardError:
    message = f"The task {task.name} has landed, so there is nothing to follow. {about_pull}"
    history = Remedy.onward("See how it landed", "log", task.handle)
    return OnwardError(ErrorKind.NO_PULL_REQUEST, message, "", history)


def _start(registry: Registry, task: Task, order: Order) -> Job:
    pull_to_follow(registry, task.id, order.owner)  # here too, as only the caller can ask a person
    job = Jobs(registry.home, Path(task.project_folder)).start(order)
    return _once_started(registry.home, job)


def _job_to_join(registry: Registry, task: Task, order: Order) -> Job | None:
    home = registry.home
    ours = (job for job in live_jobs(home) if job.verb == order.verb and job.task_id == task.id)
    if (job := next(ours, None)) is None:
        return None
    require_no_other_owner(registry, task, order.owner)
    job = _once_started(home, job)
    if job.ended or not (start := unended_follow(registry.task_by_id(task.id).history)):
        watch_job(home, job, lambda _: False)  # it is only running the `notify` command
        return None
    if replace(start.way, **chosen_options(order)) != start.way:
        raise OnwardError(
            ErrorKind.JOB_BUSY,
            f"The pull request of {task.name} is being followed already, with other options.",
            "",
            Remedy.onward("Watch that", "pr follow", task.handle),
            Remedy.onward("Stop it first", "stop", task.handle),
        )
    return job


def _once_started(home: Home, job: Job) -> Job:
    """Wait for the job's first step, which follows its first entry in the history."""
    return watch_job(home, job, lambda job: job.step_count > 0)


def _report(home: Home, job: Job) -> Report:
    """Return the task's report. Raise the job's problem, unless the history tells of it."""
    if job.problem and not (job.step_count and job.problem.kind == ErrorKind.INTERRUPTED):
        raise OnwardError.from_problem(job.problem)
    report = task_status(home, job.task_id or "")
    return replace(report, exit_code=report.follow.state.exit_code) if report.follow else report
