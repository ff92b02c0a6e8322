"""A job's process. It reads its order from a pipe, and records how that goes.

python -m onward.actions.job._worker STATE_DIR SETTINGS_FILE FOLDER JOB PIPE_FD,LOCK_FD
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from onward.actions.board._site import Site
from onward.actions.issue._outside_text import UnapprovedTextError, approve
from onward.actions.job._jobs import Job, Jobs
from onward.actions.job._verbs import OrderActions
from onward.actions.task._trusted_commands import UntrustedError, remember_trust
from onward.actions.transfer._host_keys import UnconfirmedKeysError, confirm
from onward.model.errors import ErrorKind, OnwardError, explain
from onward.model.order import Order
from onward.model.text import encodable, one_line
from onward.runs.notify import notify_of_lost_following
from onward.system import processes
from onward.system.home import Home

_STEPS_KEPT = 30
_GAUGE_SECONDS = 0.1
_SURVEY_SECONDS = 120
_CHANGE_THE_REMOTE = ("refresh", "send", "recall", "tidy", "take", "decline", "issue_")


class Worker:
    def __init__(self, site: Site, job: Job) -> None:
        self._site, self._job, self._jobs = site, job, Jobs(*site)
        self._saved_at = 0.0

    def work(self, order: Order) -> None:
        try:
            self._job.result = self._with_consent(order)
        except (OnwardError, OSError, UnicodeError) as error:
            self._job.problem = explain(error)
        if order.verb.startswith(_CHANGE_THE_REMOTE):  # now, so that its card moves as it ends
            with suppress(SystemExit):  # too late to interrupt: it would be ordered a second time
                self._survey()
        self._job.ended = True
        self._jobs.save(self._job)

    def _with_consent(self, order: Order) -> object:
        actions = OrderActions(self._site, order, self._tell, self._gauge)
        while True:
            try:
                return actions.carry_out()
            except UntrustedError as untrusted:
                if untrusted.problem.message not in order.accepted:
                    raise
                remember_trust(self._site.home, untrusted)
            except UnconfirmedKeysError as unconfirmed:
                if unconfirmed.problem.message not in order.accepted:
                    raise
                confirm(self._site.home, unconfirmed)
            except UnapprovedTextError as shown:
                if shown.problem.message not in order.accepted:
                    raise
                approve(self._site.home, shown)

    def _tell(self, kind: str, text: str) -> None:
        self._add_step(kind, text)
        self._jobs.save(self._job)

    def _gauge(self, what: str, share: float) -> None:
        if self._job.steps[-1:] != [("step", what)]:
            self._add_step("step", what)
        self._job.share = share
        if time.monotonic() > self._saved_at + _GAUGE_SECONDS:
            self._saved_at = time.monotonic()
            self._jobs.save(self._job)

    def _add_step(self, kind: str, text: str) -> None:
        steps = [*self._job.steps, (kind, encodable(one_line(text, 500)))]
        self._job.steps, self._job.share = steps[-_STEPS_KEPT:], None
        self._job.step_count += 1

    def _survey(self) -> None:
        from onward.actions.board.survey import survey

        signal.signal(signal.SIGALRM, _give_up)
        signal.setitimer(signal.ITIMER_REAL, _SURVEY_SECONDS, _SURVEY_SECONDS)
        earlier = self._site.last_survey()
        found = survey(*self._site, earlier)
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._site.save_survey(found, earlier)


def _give_up(*_: object) -> None:
    message = f"Reading the issues and offers took more than {_SURVEY_SECONDS} s."
    raise OnwardError(ErrorKind.FORGE_REFUSED, message, "The board tries again by itself.")


def main(
    state: str, settings: str, folder: str, job_id: str, descriptors: str, *flags: str
) -> None:
    site = Site(Home(Path(state), Path(settings), dict(os.environ)), Path(folder))
    jobs = Jobs(*site)
    if "--after-crash" in flags:  # nothing to store: a job with a free lock reads as interrupted
        with suppress(OSError, OnwardError):
            if (job := jobs.read(job_id)).verb == "pr_follow" and job.task_id:
                notify_of_lost_following(site.home, job.task_id)
        return
    pipe, *job_locks = map(int, descriptors.split(","))
    for lock in job_locks:
        os.set_inheritable(lock, False)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it stays ignored, every exit code reads as 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that a running check is ended too
    job = jobs.read(job_id)
    job.worker = processes.identify(os.getpid())
    jobs.save(job)
    with os.fdopen(pipe, "rb") as source:
        order = msgspec.json.decode(source.read(), type=Order)
    if not jobs.file(job_id, ".cancel").exists():
        os.chdir(folder)
        Worker(site, job).work(order)


if __name__ == "__main__":
    main(*sys.argv[1:])
