"""Starting, listing and cancelling jobs. Each has a process, a lock and a file of its own."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.order import Order
from onward.model.run import ProcessId
from onward.model.task import Task
from onward.model.text import encodable
from onward.store.registry import Registry
from onward.system import locks, processes
from onward.system.files import unique_stamp, write_atomically
from onward.system.home import Home
from onward.system.keeping import start_kept
from onward.system.wakeups import Wakeups

_KEPT_SECONDS = 86400
# These verbs may run beside another job on the same task, such as a landing that waits for a run.
_CONCURRENT_VERBS = ("stop", "preview", "withdraw", "resume_landing", "plan_stop", "pr_follow")
_INTERRUPTED = Problem.of(ErrorKind.INTERRUPTED, "It was interrupted.", "Do it again to continue.")


class Job(Struct):
    id: str
    verb: str
    subject: str
    started: float
    tag: str
    folder: str  # new tasks start here, and the issues are this repository's
    task_id: str | None = None  # of the task that it is about
    worker: ProcessId | None = None
    ended: bool = False
    steps: list[tuple[str, str]] = []  # the latest, each a kind and a text
    step_count: int = 0  # of all steps so far
    share: float | None = None  # how much of the last step is done, from 0 to 1
    result: Any = None
    problem: Problem | None = None
    order: Order | None = None  # what to post to try it again


def jobs_folder(home: Home) -> Path:
    return home.state / "jobs"


def start_landing_job(registry: Registry, task: Task, owner: str) -> None:
    """Start the job that waits for the task's run, and then goes on with its landing."""
    home = registry.home._replace(env=registry.home.env | {"ONWARD_OWNER": owner})
    with locks.locked(registry.landing_job_lock(task)) as lock:
        Jobs(home, Path(task.project_folder)).start(
            Order(verb="resume_landing", task=task.id), lock
        )


def cancel_jobs_of(home: Home, task: Task) -> None:
    """Interrupt the jobs on a task or its issue, but for the caller's, and wait for their end."""
    jobs, me = Jobs(home, Path(task.project_folder)), processes.identify(os.getpid())
    for job in list(jobs.listed()):
        if is_job_of(job, task) and job.verb != "stop" and job.worker != me:
            jobs.interrupt(job)
            locks.await_release(jobs.file(job.id, ".lock"))
            watch_job(home, job, lambda _: False)  # until its process has gone too


def live_jobs(home: Home) -> list[Job]:
    """Return the jobs that have not ended, whatever folder they were started in."""
    return [job for job in Jobs(home, home.state).everywhere() if not job.ended]


def watch_job(
    home: Home, job: Job, until: Callable[[Job], object], timeout: float | None = None
) -> Job:
    """Return the job once `until` is true of it, it has ended, or `timeout` seconds have passed."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    jobs, is_exit_watched = Jobs(home, home.state), False
    with Wakeups() as wakeups:
        wakeups.on_change(jobs_folder(home))
        while True:
            try:
                job = jobs.read(job.id)
            except FileNotFoundError:  # a later job has taken its place
                return replace(job, ended=True)
            if until(job) or job.ended or time.monotonic() >= deadline:
                return job
            if job.worker and not is_exit_watched:
                wakeups.on_exit(job.worker.pid)
                is_exit_watched = True
            wakeups.wait(min(1, deadline - time.monotonic()))


def is_job_of(job: Job, task: Task) -> bool:
    """Return whether the job is about the task, or about its issue."""
    if task.issue and job.subject == f"issue:{task.issue.number}":
        return job.folder == encodable(task.project_folder)
    return job.task_id == task.id


class Jobs:
    """The jobs that concern one folder: those started in it, and those on any task or plan."""

    def __init__(self, home: Home, folder: Path) -> None:
        self._home, self._folder = home, folder

    def start(self, order: Order, *other_locks: int) -> Job:
        """Start a job and return at once. It has `other_locks` too, for as long as it lives."""
        folder = encodable(str(self._folder))
        job = Job(unique_stamp(), order.verb, order.subject, time.time(), order.tag, folder)
        if task := self._task_of(order):
            job.subject, job.task_id = f"task:{task.handle}", task.id
            order = replace(order, task=task.id)
        job.order = _repeatable(order)
        with locks.locked(self.file("starting", ".lock")):
            self._make_way_for(job)
            with locks.locked(self.file(job.id, ".lock")) as lock:
                self.save(job)
                pipe = self._spawn(job, [lock, *other_locks])
        # a pipe and not a file, as an order may have a passphrase
        with suppress(BrokenPipeError), pipe:
            pipe.write(msgspec.json.encode(order))
        return job

    def listed(self) -> Iterator[Job]:
        for job in self.everywhere():
            if job.subject.startswith(("task:", "plan:")) or job.folder == encodable(
                str(self._folder)
            ):
                yield job

    def everywhere(self) -> Iterator[Job]:
        for file in sorted(jobs_folder(self._home).glob("*.json")):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                yield self.read(file.stem)

    def read(self, job_id: str) -> Job:
        is_alive = locks.is_locked(self.file(job_id, ".lock"))  # first, as it may end meanwhile
        job = msgspec.json.decode(self.file(job_id, ".json").read_bytes(), type=Job)
        # A dying process frees its locks one by one. Until it has gone, it may have its task's.
        if not (job.ended or is_alive or (job.worker and processes.is_alive(job.worker))):
            job.ended, job.problem = True, _INTERRUPTED
        return job

    def save(self, job: Job) -> None:
        write_atomically(self.file(job.id, ".json"), msgspec.json.encode(job), 0o600)

    def cancel(self, job_id: str) -> None:
        """Interrupt a job, as Ctrl-C would its command. It can then be ordered again."""
        for job in self.listed():
            if job.id == job_id:
                self.interrupt(job)

    def interrupt(self, job: Job) -> None:
        """Tell a job to end. One that has not yet recorded its process finds the mark instead."""
        if not job.ended:
            self.file(job.id, ".cancel").touch()
            with suppress(FileNotFoundError):
                if worker := self.read(job.id).worker:
                    processes.send(worker, signal.SIGTERM)

    def dismiss(self, job_id: str) -> None:
        for job in self.listed():
            if job.id == job_id:
                self._forget(job)

    def _task_of(self, order: Order) -> Task | None:
        """Return the task that the order is about. If there is none, the job itself says why."""
        if order.task and order.subject.startswith("task:"):
            with suppress(OnwardError), Registry(self._home) as registry:
                return registry.find_task(order.task, self._folder)
        return None

    def _forget(self, job: Job) -> None:
        if job.ended:
            for suffix in (".json", ".lock", ".log", ".cancel", ".delivered"):
                self.file(job.id, suffix).unlink(missing_ok=True)

    def _make_way_for(self, job: Job) -> None:
        """Refuse the job if another has its subject and lane, and delete old jobs' files.

        A new preview interrupts the earlier one instead.
        """
        for other in list(self.listed()):
            is_rival = _about(other) == _about(job) and _lane(other) == _lane(job)
            if is_rival and job.verb == "preview":
                self.interrupt(other)
            elif is_rival and not other.ended:
                message = f"`{other.verb}` is under way already."
                raise OnwardError(ErrorKind.JOB_BUSY, message, "Wait for it to end.")
            if is_rival or other.started < job.started - _KEPT_SECONDS:
                self._forget(other)

    def _spawn(self, job: Job, descriptors: list[int]) -> BinaryIO:
        """Start the job's process, and return the pipe on which it reads its order."""
        home, (reading, writing) = self._home, os.pipe()
        places = map(os.fspath, (home.state, home.settings, self._folder))
        command = [sys.executable, "-P", "-m", "onward.actions.job._worker", *places, job.id]
        try:
            start_kept(command, [reading, *descriptors], self.file(job.id, ".log"), home.env)
        finally:
            os.close(reading)
        return os.fdopen(writing, "wb")

    def file(self, job_id: str, suffix: str) -> Path:
        return jobs_folder(self._home) / f"{job_id}{suffix}"


def _repeatable(order: Order) -> Order | None:
    """Return the order as anybody may see it and give it again, or None if it cannot be.

    A passphrase and consent are asked for anew. Hidden checks can be neither shown nor left out.
    """
    if order.hidden_checks or order.verb == "resume_landing":
        return None
    return replace(order, passphrase=None, accepted=(), owner=None, limits=None, tag="")


def _about(job: Job) -> str:
    return job.task_id or job.subject.lower()


def _lane(job: Job) -> str | None:
    """Return the job's lane. A subject can have one job at a time in each lane."""
    return job.verb if job.verb in _CONCURRENT_VERBS else None
