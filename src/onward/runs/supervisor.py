"""The supervisor's process: its signals, its locks, and how it leaves its run.

python -m onward.runs.supervisor STATE_DIR RUN LOCK_FD,LOCK_FD [--after-crash]
"""

import gc
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

if __name__ == "__main__":
    gc.disable()  # imports make no garbage, and looking for it takes a sixth of their time

from onward.evidence.audits import tools_used
from onward.evidence.findings import written_outside
from onward.model.errors import OnwardError, explain
from onward.model.run import Ending, State, ran_out
from onward.model.text import duration
from onward.model.worktree import Stage
from onward.runs.loop import Loop
from onward.runs.notify import notify
from onward.runs.recorder import RunRecorder
from onward.runs.run_processes import end_processes, run_processes
from onward.store.registry import Registry
from onward.system import processes
from onward.system.git import current_branch
from onward.system.home import Home

_INTERRUPTS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGALRM)
# A message that arrives as the run ends this way is still worth a step. It was written before
# any question or request for a person, so it never stands in for the reply to one.
_LISTENING = (Ending(State.DONE), Ending(State.REJECTED))


class Interrupted(BaseException):
    """Raised wherever the supervisor is, like KeyboardInterrupt, by a stop or the time limit."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Supervisor:
    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder = recorder
        self._loop = Loop(recorder)

    def supervise(self) -> None:
        try:
            self._begin()
            self._prepare_worktree()
            self._loop.take_baseline()
            while not self._end(self._loop.work(), unless_spoken_to=True):
                pass
        except Interrupted as interruption:
            self._abort(interruption.ending)
        except (OnwardError, OSError) as error:
            self._abort(Ending(State.FAILED, explain(error)))

    def _begin(self) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # left ignored, every exit code reads as 0
        for number in _INTERRUPTS:
            signal.signal(number, self._interrupt)
        signal.setitimer(signal.ITIMER_REAL, self._recorder.task.options.timeout or 0)
        # Recorded once the handlers are set: `stop` signals us as soon as it knows our pid.
        run = self._recorder.run
        run.supervisor, run.keeper = map(processes.identify, (os.getpid(), os.getppid()))
        if os.getpgid(os.getppid()) != os.getpgrp():
            run.keeper = None  # it has died, and our new parent is a stranger
        self._recorder.save()
        self._recorder.log("state", run.state)

    def _prepare_worktree(self) -> None:
        recorder, task = self._recorder, self._recorder.task
        if worktree := task.own_worktree:
            from onward.runs.worktree_setup import prepare_worktree

            if worktree.stage is Stage.NEW and (task.options.setup or worktree.post_create):
                recorder.log("step", "Setting up the worktree")
            logs, show = recorder.directory, recorder.show_check
            for finding in prepare_worktree(recorder.registry, task, worktree, logs, show):
                recorder.note(finding.kind, finding.message)

    def _interrupt(self, number: int, _: object) -> None:
        _ignore_interrupts()
        if number != signal.SIGALRM:
            raise Interrupted(Ending(State.STOPPED))
        message = f"The time limit of {duration(self._recorder.task.options.timeout or 0)} ran out."
        raise Interrupted(ran_out("out_of_time", message))

    def _abort(self, ending: Ending) -> None:
        _ignore_interrupts()
        end_processes(self._recorder.registry, self._recorder.run)
        if self._recorder.run.steps:
            with suppress(OSError):  # a full disk must not keep the ending from being stored
                self._loop.record(ending)
        self._end(ending)

    def _end(self, ending: Ending, *, unless_spoken_to: bool = False) -> bool:
        recorder, registry = self._recorder, self._recorder.registry
        self._take_stock()
        listening = unless_spoken_to and ending in _LISTENING
        # One transaction, so that a message is either seen here or finds the run ended.
        with registry.transaction():
            if listening and registry.waiting_messages(recorder.task):
                return False
            _ignore_interrupts()
            if ending.state is State.DONE:
                recorder.task.fulfil_assignment()
            recorder.run.state, recorder.run.problem = ending.state, ending.problem
            recorder.run.doing, recorder.run.ended = None, time.time()
            recorder.write()
        return True

    def _take_stock(self) -> None:
        recorder, run, examiner = self._recorder, self._recorder.run, self._loop.examiner
        if run.verdict is None or recorder.task.is_reviewing:
            examiner.workspace.look()
        run.changes = examiner.workspace.changes()
        calls = [call for call in examiner.calls() or () if call.start.at >= run.started]
        log = examiner.call_log()
        run.tools, run.skills = tools_used(calls), log.skills(run.started) if log else []
        run.denials = list(dict.fromkeys(call.denial for call in calls if call.denial))
        if recorder.task.own_worktree:
            run.written = sorted({path for call in calls for path in call.written()})[:2000]
        run.outside = written_outside(calls, recorder.task)
        recorder.run.processes = run_processes(recorder.registry, recorder.run)
        recorder.task.branch = current_branch(Path(recorder.task.folder))


def _ignore_interrupts() -> None:
    """By a handler, since SIG_IGN would be passed on to the notify command."""
    for number in _INTERRUPTS:
        signal.signal(number, lambda *_: None)


def main(state: str, run_id: str, lock_numbers: str, *flags: str) -> None:
    home = Home(Path(state), Path(os.devnull), dict(os.environ))
    with Registry(home) as registry:
        recorder = RunRecorder(registry, run_id)
        if "--after-crash" in flags:
            if recorder.run.state is State.LOST:
                recorder.run.supervisor = processes.identify(os.getpid())
                registry.save_run(recorder.run, recorder.task)
                notify(registry, recorder.task, recorder.run)
            return
        locks = [int(number) for number in lock_numbers.split(",")]
        for lock in locks:
            os.set_inheritable(lock, False)
        Supervisor(recorder).supervise()
        notify(registry, recorder.task, recorder.run, meanwhile=lambda: _release(locks))


def _release(locks: list[int]) -> None:
    """Closing the run's lock is also what wakes those who wait for it."""
    for lock in locks:
        os.close(lock)


if __name__ == "__main__":
    gc.freeze()
    gc.enable()
    main(*sys.argv[1:])
