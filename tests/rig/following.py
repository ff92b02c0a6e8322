"""A task whose pull request is open, a CI for it, and an agent that deals with feedback."""

import re
import signal

from onward.actions.job._jobs import live_jobs
from onward.system import locks, processes
from onward.system.home import Home
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Write, report
from tests.rig.worktrees import mended_task

DOCUMENTED = f'"""Sums."""\n\n\n{MENDED}'


def open_pull_request(machine, *flags):
    """Opens the pull request 1 for the task `t`, and returns its branch."""
    mended_task(machine)
    landed = machine.onward("land", "t", "--pr", *flags)
    assert landed.code == 0, landed.out
    return landed["worktree"]["branch"]


def follow(machine, *flags):
    return machine.onward("pr", "follow", "t", "--timeout", "80", *flags)


def fixes(machine, summary="It has a docstring now.", files=None):
    files = {"calc.py": DOCUMENTED} if files is None else files
    machine.model.plays(*(Write(*each) for each in files.items()), *report(summary=summary))


def run_ci(hub, result_of=lambda commit: ("success",)):
    """Gives each commit the job `test` as soon as anybody asks. None means that it has no job."""
    seen = set()

    def add_job(request):
        asked = re.search(r"/commits/(\w+)/check-runs", request.path)
        if asked and asked[1] not in seen:
            seen.add(asked[1])
            if result := result_of(asked[1]):
                hub.check_run(asked[1], "test", *result)

    hub.github.meddle = add_job


def log_of(machine, kind):
    return [each for each in machine.onward("log", "t").json if each["kind"] == kind]


def rounds(machine):
    with machine.registry() as registry:
        return [run for run in registry.task("t").history.runs if run.start.mends]


def waits_for(machine, words):
    """Returns once the job's latest entry says that it waits for this."""

    def is_waiting():
        with machine.registry() as registry:
            return words in getattr(registry.task("t").history.entries[-1], "what", "")

    eventually(is_waiting)


def kill_job(machine):
    home = Home.at(machine.state, machine.env)
    for job in live_jobs(home):
        processes.send(job.worker, signal.SIGKILL)
        locks.await_release(machine.state / f"jobs/{job.id}.lock")
