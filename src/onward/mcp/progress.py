"""Telling a client that its call is still being worked on."""

import time
from functools import partial

from onward.actions.job._jobs import Job
from onward.actions.task.delegated_jobs import await_job, mark_job_delivered, report_on_job
from onward.mcp.tools import Call
from onward.model.history import Run
from onward.model.report import Report
from onward.model.run import Event
from onward.model.text import one_line

_HEARTBEAT = 10


class RunReporter:
    """Reports a run's events as progress. It also reports in quiet spells, or clients give up."""

    def __init__(self, call: Call) -> None:
        self._call, self._told_at = call, 0.0

    def __call__(self, run: Run, events: list[Event]) -> None:
        self._call.require_wanted()
        if events or time.monotonic() > self._told_at + _HEARTBEAT:
            self._told_at = time.monotonic()
            self._call.report(one_line(events[-1].text if events else run.state, 200))


def follow_job(call: Call, task_id: str, job: Job, seconds: float) -> Report:
    """Wait that long for a check or a landing, and pass each of its steps on as progress."""
    told: list[str] = []

    def progress(doing: str) -> None:
        call.require_wanted()
        if told[-1:] != [doing]:
            told.append(doing)
            call.report(doing)

    job = await_job(call.home, job, seconds, progress)
    call.once_delivered.append(partial(mark_job_delivered, call.home, job))
    return report_on_job(call.home, task_id, job)
