"""Orders being carried out. Each has a process and a file, and so outlives the board."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from onward.model.errors import OnwardError, Problem
from onward.model.run import ProcessId
from onward.system import locks, processes
from onward.system.files import unique_stamp, write_atomically
from onward.web.orders import Order
from onward.web.site import Site

_KEPT_SECONDS = 86400
# These may go on beside another job on their card: a landing may be waiting for a run.
_ASIDE = ("stop", "preview")
_INTERRUPTED = Problem("interrupted", "It was interrupted.", "Do it again to go on.")


class Job(Struct):
    id: str
    verb: str
    subject: str
    started: float
    tag: str
    worker: ProcessId | None = None
    ended: bool = False
    steps: list[tuple[str, str]] = []  # the latest, each a kind and a text
    share: float | None = None  # of the last step
    result: Any = None
    problem: Problem | None = None


class Jobs:
    def __init__(self, site: Site) -> None:
        self._site = site

    def start(self, order: Order) -> Job:
        job = Job(unique_stamp(), order.verb, order.subject, time.time(), order.tag)
        with locks.locked(self._site.files / "jobs.lock"):
            self._make_way_for(job)
            with locks.locked(self._file(job.id, ".lock")) as lock:
                worker = self._spawn(job, lock)
                job.worker = processes.identify(worker.pid)
                self.save(job)
        # By a pipe, as it may hold a passphrase.
        feeding = (msgspec.json.encode(order),)
        threading.Thread(target=worker.communicate, args=feeding, daemon=True).start()
        return job

    def listed(self) -> Iterator[Job]:
        for file in sorted(self._site.jobs.glob("*.json")):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                yield self.read(file.stem)

    def read(self, job_id: str) -> Job:
        is_alive = locks.is_locked(self._file(job_id, ".lock"))  # first, as it may end meanwhile
        job = msgspec.json.decode(self._file(job_id, ".json").read_bytes(), type=Job)
        if not (job.ended or is_alive):
            job.ended, job.problem = True, _INTERRUPTED
        return job

    def save(self, job: Job) -> None:
        write_atomically(self._file(job.id, ".json"), msgspec.json.encode(job), 0o600)

    def cancel(self, job_id: str) -> None:
        """As Ctrl-C would its command, which can then be run again."""
        for job in self.listed():
            if job.id == job_id:
                _interrupt(job)

    def cancel_and_wait(self, subjects: Collection[str]) -> None:
        for job in list(self.listed()):
            if job.subject.lower() in subjects and job.verb != "stop" and not job.ended:
                _interrupt(job)
                locks.await_release(self._file(job.id, ".lock"))

    def dismiss(self, job_id: str) -> None:
        for job in self.listed():
            if job.id == job_id:
                self._forget(job)

    def _forget(self, job: Job) -> None:
        if job.ended:
            for suffix in (".json", ".lock", ".log"):
                self._file(job.id, suffix).unlink(missing_ok=True)

    def _make_way_for(self, job: Job) -> None:
        for other in list(self.listed()):
            is_rival = other.subject.lower() == job.subject.lower() and _lane(other) == _lane(job)
            if is_rival and job.verb == "preview":
                _interrupt(other)
            elif is_rival and not other.ended:
                message = f"`{other.verb}` is under way already."
                raise OnwardError("job_busy", message, "Wait for it to end.")
            if is_rival or other.started < job.started - _KEPT_SECONDS:
                self._forget(other)

    def _spawn(self, job: Job, lock: int) -> subprocess.Popen[bytes]:
        home, folder = self._site
        places = map(os.fspath, (home.state, home.settings, folder))
        with self._file(job.id, ".log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "onward.web.worker", *places, job.id, str(lock)],
                cwd=folder,
                env=home.env,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
            )

    def _file(self, job_id: str, suffix: str) -> Path:
        return self._site.jobs / f"{job_id}{suffix}"


def _interrupt(job: Job) -> None:
    if job.worker and not job.ended:
        processes.send(job.worker, signal.SIGTERM)


def _lane(job: Job) -> str | None:
    return job.verb if job.verb in _ASIDE else None
