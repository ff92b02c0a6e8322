"""The supervisor's process: its signals, its locks, and how it leaves its run.

python -m onward.runs.supervisor STATE_DIR RUN LOCK_FD,LOCK_FD[,WORKER_FD] [--after-crash]
python -m onward.runs.supervisor STATE_DIR RUN --standby SOCKET_FD [--after-crash]
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

if __name__ == "__main__":
    # Imports make no garbage, and looking for it takes a sixth of their time. "A trivial run" in
    # benchmarks/runs.py needs that time.
    gc.disable()

from msgspec.structs import replace

from onward.evidence.examiner import Examiner
from onward.evidence.findings import written_outside
from onward.model.errors import OnwardError, explain
from onward.model.run import Ending, State
from onward.model.task import TrackedFiles
from onward.model.worktree import Stage
from onward.runs.disk_space import (
    blaming_full_disk,
    is_about_space,
    note_full_disk,
    release_room,
    reserve_room,
)
from onward.runs.launch import STANDBY_FLAG, receive_locks, write_to_log
from onward.runs.loop import Loop
from onward.runs.new_run import store_run, successor
from onward.runs.notify import notify
from onward.runs.recorder import RunRecorder
from onward.runs.run_processes import end_processes, run_processes
from onward.runs.settings_edits import after_run
from onward.runs.throttles import out_of_time
from onward.runs.worker_link import WorkerLink
from onward.store.registry import Registry
from onward.system import locks, orphans, processes
from onward.system.git import current_branch
from onward.system.home import Home
from onward.system.preloading import import_all
from onward.system.signals import INTERRUPTS
from onward.tasks.transitions.runs import save_progress

# After these endings, a message that has just arrived gets one more step. After a question or a
# request for a person it does not, since it was written earlier and cannot be the reply.
_ENDINGS_THAT_TAKE_MESSAGES = (Ending(State.DONE), Ending(State.REJECTED))
# Modules that are imported on first use. A standby has the time to import them earlier.
_USED_TO_START_AN_AGENT = (
    "onward.agents.claude.settings",
    "onward.agents.claude.stream",
    "onward.runs.check_runners",
    "platformdirs",
)


class Interrupted(BaseException):
    """Raised wherever the supervisor is, like KeyboardInterrupt, by a stop or the time limit."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Supervisor:
    """Carries out a run, and any run that follows straight from it."""

    def __init__(
        self, recorder: RunRecorder, task_lock: int, run_lock: int, worker: int | None = None
    ) -> None:
        self.worker = WorkerLink(worker)
        self.recorder, self.task_lock, self.run_lock = recorder, task_lock, run_lock
        self._loop: Loop | None = None

    def supervise(self) -> None:
        try:
            self._begin()
            self._prepare_worktree()
            self._loop = Loop(self.recorder)
            self._loop.take_baseline()
            pause = self.worker.await_checkpoint
            while not self._end(self._with_true_cause(self._loop.work(pause)), may_go_on=True):
                pass
        except Interrupted as interruption:
            self._abort(interruption.ending)
        except (OnwardError, OSError) as error:
            self._abort(self._with_true_cause(Ending(State.FAILED, explain(error))))

    def _begin(self) -> None:
        # if it stays ignored, every exit code reads as 0
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number in INTERRUPTS:
            signal.signal(number, self._interrupt)
        if timeout := self.recorder.task.options.timeout:
            left = timeout - self.recorder.run.progress.so_far.seconds
            signal.setitimer(signal.ITIMER_REAL, max(left, 1e-3))
        # Recorded once the handlers are set: `stop` signals us as soon as it knows our pid.
        supervisor, keeper = map(processes.identify, (os.getpid(), os.getppid()))
        if supervisor:
            for env in (os.environ, self.recorder.registry.home.env):
                env.update(orphans.marking(orphans.mark_of(supervisor)))
        if os.getpgid(os.getppid()) != os.getpgrp():
            keeper = None  # it has died, and our new parent is a stranger
        self.recorder.save(supervisor=supervisor, keeper=keeper)
        reserve_room(self.recorder.directory)
        self.recorder.log("state", self.recorder.run.state)
        self.worker.stop_when_gone()

    def _prepare_worktree(self) -> None:
        recorder, task = self.recorder, self.recorder.task
        if worktree := task.own_worktree:
            from onward.runs.worktree_setup import prepare_worktree

            if worktree.stage is Stage.NEW and (task.options.setup or worktree.post_create):
                recorder.log("step", "Setting up the worktree")
            recorder.task = prepare_worktree(
                recorder.registry,
                task,
                recorder.directory,
                recorder.show_check,
                lambda finding: recorder.note(finding.kind, finding.message),
            )

    def _interrupt(self, number: int, _: object) -> None:
        _ignore_interrupts()
        if number != signal.SIGALRM:
            raise Interrupted(Ending(State.STOPPED))
        raise Interrupted(out_of_time(self.recorder))

    def _with_true_cause(self, ending: Ending) -> Ending:
        return blaming_full_disk(ending, self.recorder.directory, Path(self.recorder.task.folder))

    @contextmanager
    def _skipped_on_a_full_disk(self) -> Iterator[None]:
        """Give up the block if a full disk fails it, so that the ending is still stored."""
        try:
            yield
        except (OnwardError, OSError) as error:
            if not is_about_space(error, self.recorder.directory, Path(self.recorder.task.folder)):
                raise

    def _abort(self, ending: Ending) -> None:
        _ignore_interrupts()
        end_processes(self.recorder.registry, self.recorder.run)
        self.recorder.reload_task()
        if self._loop and self.recorder.run.facts.steps:
            with self._skipped_on_a_full_disk(), suppress(OSError):
                self._loop.record(ending)
        self._end(ending, may_go_on=False)

    def _end(self, ending: Ending, *, may_go_on: bool) -> bool:
        """End the run. Return False if there is more to do: in this run, or in the next."""
        recorder, loop = self.recorder, self._loop
        tracked = recorder.task.tracked
        with self._skipped_on_a_full_disk() if not may_go_on or ending.problem else nullcontext():
            if loop and ending.state is not State.DONE and not recorder.run.spec.is_review:
                loop.holds.restore_stashes()
            tracked = self._record_facts(loop.examiner) if loop else recorder.task.tracked
        branch = current_branch(Path(recorder.task.folder))
        # One transaction, so that a message is either seen here or finds the run ended.
        with _interrupts_deferred(), ExitStack() as stack:
            with recorder.registry.transaction():
                waiting = recorder.reload_task().history.waiting_messages(recorder.run.spec.role)
                if may_go_on and waiting and ending in _ENDINGS_THAT_TAKE_MESSAGES:
                    return False
                release_room(recorder.directory)
                next_run = successor(recorder, ending) if may_go_on else None
                recorder.end(ending, tracked, branch, next_run.id if next_run else None)
                if next_run is None:
                    _ignore_interrupts()
                    return True
                lock = stack.enter_context(locks.locked(recorder.registry.run_lock(next_run.id)))
                store_run(recorder.registry, recorder.task, next_run)
            self.recorder = RunRecorder(recorder.registry, next_run.id)
            self._loop = Loop(self.recorder, loop if ending.switch_to else None)
            ended_lock, self.run_lock = self.run_lock, os.dup(lock)
            os.close(ended_lock)
        reserve_room(self.recorder.directory)
        self._loop.take_baseline()
        return False

    def _record_facts(self, examiner: Examiner) -> TrackedFiles:
        """Add what the run has done to its facts, and return what is known of the folder."""
        from onward.evidence.audits import tools_used

        recorder, task, run = self.recorder, self.recorder.task, self.recorder.run
        if not run.spec.is_review:
            if not recorder.has_judged_this_step:
                examiner.workspace.look()
            recorder.add_facts(changes=examiner.workspace.measure())
        calls = [call for call in examiner.calls() or () if call.start.at >= run.start.at]
        log = examiner.call_log()
        written = {path for call in calls for path in call.written()} if task.own_worktree else ()
        recorder.add_facts(
            tools=tools_used(calls),
            skills=tuple(log.skills(run.start.at) if log else ()),
            denials=tuple(dict.fromkeys(call.denial for call in calls if call.denial)),
            written=tuple(sorted(written)[:2000]),
            outside=tuple(written_outside(calls, task)),
        )
        recorder.add_progress(processes=tuple(run_processes(recorder.registry, run)))
        tracked = examiner.workspace.tracked
        return tracked if run.spec.is_review else after_run(task, tracked)


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Keep a stop that arrives meanwhile for afterwards, when it is clear which run it is for."""
    signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTS)


def _ignore_interrupts() -> None:
    """Ignore further interrupts. A handler does it, as the notify command would inherit SIG_IGN."""
    for number in INTERRUPTS:
        signal.signal(number, lambda *_: None)


def main(state: str, run_id: str, *arguments: str) -> None:
    home = Home(Path(state), Path(os.devnull), dict(os.environ))
    is_standby = arguments[0] == STANDBY_FLAG
    if "--after-crash" in arguments:
        if home.run_dir(run_id).exists():  # a standby may have died before there was a run
            _tell_of_loss(home, run_id)
    elif not is_standby:
        _carry_out(home, run_id, list(map(int, arguments[0].split(","))))
    else:
        import_all(_USED_TO_START_AN_AGENT)
        if descriptors := receive_locks(int(arguments[1])):
            _carry_out(home, run_id, descriptors)


def _carry_out(home: Home, run_id: str, descriptors: list[int]) -> None:
    task_lock, run_lock, *worker = descriptors
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    with _opened(home, run_id) as registry:
        supervisor = Supervisor(RunRecorder(registry, run_id), task_lock, run_lock, *worker)
        with _noting_full_disk(lambda: supervisor.recorder.directory):  # it may be a later run
            supervisor.supervise()
        task, run = supervisor.recorder.task, supervisor.recorder.run
        held = [task_lock, supervisor.run_lock, *worker]
        notify(registry, task, run, meanwhile=lambda: _release(held))


@contextmanager
def _opened(home: Home, run_id: str) -> Iterator[Registry]:
    """Open the run's log and the database."""
    with _noting_full_disk(lambda: home.run_dir(run_id)):
        write_to_log(home.run_dir(run_id))
        with Registry(home) as registry:
            yield registry


@contextmanager
def _noting_full_disk(run_dir: Callable[[], Path]) -> Iterator[None]:
    """If a full disk keeps the run's ending from being stored, leave a note of that and exit."""
    try:
        yield
    except (OnwardError, OSError) as error:
        if not is_about_space(error, run_dir()):
            raise
        note_full_disk(run_dir())
        sys.exit(1)


def _tell_of_loss(home: Home, run_id: str) -> None:
    """Run the user's notify command for a supervisor that died."""
    from onward.runs.follow import follow

    with _opened(home, run_id) as registry:
        [run] = follow(registry, [run_id], timeout=0)
        if run.state is State.LOST:
            progress = replace(run.progress, supervisor=processes.identify(os.getpid()))
            save_progress(registry, run.id, progress)
            notify(registry, registry.task_of(run.id), run)


def _release(descriptors: list[int]) -> None:
    """Free the locks. Closing the run's is also what wakes those who wait for it."""
    for lock in descriptors:
        os.close(lock)


if __name__ == "__main__":
    gc.freeze()
    gc.enable()
    main(*sys.argv[1:])
