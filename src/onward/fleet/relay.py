"""The relay's process: it sends a remote run, and copies the run's news into the history here.

python -m onward.fleet.relay STATE_DIR SETTINGS_FILE RUN LOCK_FD [--after-crash]

It keeps nothing in memory that matters, so it may be killed at any moment.
"""

import os
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onward.fleet import client
from onward.fleet.accounts import Account, ending_without_checkpoint, unusable_checkpoint
from onward.fleet.bringing_home import install_work, vet_checkpoint
from onward.fleet.ordering import push_order
from onward.fleet.remote_run import Dispatch, SentRun
from onward.fleet.sealing import Unsealer
from onward.fleet.sending import as_remote
from onward.fleet.status import ABOUT_TO_START, why_queued
from onward.fleet.trust import Opened, RefusedError
from onward.model.errors import ErrorKind, OnwardError, Problem, explain
from onward.model.fleet import Phase, RemoteRun, RunIds
from onward.model.remedies import Remedy
from onward.model.role import Role
from onward.model.run import Ending, RunProgress, State
from onward.model.text import duration, one_line
from onward.runs.new_run import NewRun, run_entry, store_run
from onward.runs.notify import notify
from onward.runs.onward_requests import request_for
from onward.runs.plan_shares import PlanOutOfBudgetError, reserve_remote_share, with_spent_share
from onward.runs.recorder import RunRecorder
from onward.runs.relays import launch_relay, stop_request
from onward.store.registry import Registry
from onward.system import locks, processes
from onward.system.files import unique_stamp
from onward.system.home import Home
from onward.system.scratch import scratch_folder
from onward.tasks.next_run import plan_run
from onward.tasks.observing import standing_of
from onward.tasks.transitions.remote_runs import record_checkpoint
from onward.tasks.transitions.runs import end_run, save_progress

_PAUSE = 2  # seconds between two looks at the run. Its end is heard of at once
_STOP_PATIENCE = 15  # seconds for a worker to stop the run and send its last checkpoint
_STALEST_REASON = 60  # seconds for which the reason why a run is queued is reused
_LONG_SILENCE = 90  # seconds without a heartbeat that are worth telling of


class Relay:
    """Takes one remote run from its sending to its stored ending."""

    def __init__(self, registry: Registry, run_id: str) -> None:
        self._registry, self._home = registry, registry.home
        self.recorder = RunRecorder(registry, run_id)
        self._sent = SentRun(self._home, self.recorder.task, run_id)
        self._account: Account | None = None  # from the latest usable checkpoint
        self._has_looked = self._has_reported = False
        self._announced: str | None = None  # the checkpoint that the last heartbeat named
        self._stop_by: float | None = None
        self._queued: tuple[float, float, str] | None = None  # since when, when to ask again, why

    def relay(self) -> None:
        """Follow the run until its ending is stored. Whatever fails meanwhile is tried again."""
        supervisor, keeper = map(processes.identify, (os.getpid(), os.getppid()))
        is_kept = os.getpgid(os.getppid()) == os.getpgrp()  # or our new parent is a stranger
        self.recorder.add_progress(supervisor=supervisor, keeper=keeper if is_kept else None)
        save_progress(self._registry, self._sent.id, self.recorder.run.progress)
        while not self._registry.run(self._sent.id).end:
            try:
                if ending := self._turn():
                    self._end(ending)
            except (OnwardError, OSError) as error:
                self._show(waits_for=f"No news of the run. {one_line(explain(error).message, 300)}")
                time.sleep(_PAUSE)

    def _turn(self) -> Ending | None:
        dispatch = self._sent.dispatch
        if dispatch and dispatch.commit:  # they have left, so `withdraw` cannot take them back
            self.recorder.add_progress(in_prompt=dispatch.messages)
        if stop_request(self._home, self._sent.id).exists():
            return self._stop(dispatch)
        if not (dispatch and dispatch.is_started):
            return self._send_with_a_share(dispatch)
        try:
            return self._follow(dispatch)
        except RefusedError as error:
            with suppress(OnwardError):
                client.cancel(self._home, self._ids(dispatch))
            return _refused(error)

    def _send_with_a_share(self, dispatch: Dispatch | None) -> Ending | None:
        """Send the run, once it has its share of any cost limit that its plan has."""
        try:
            if reserve_remote_share(self._registry, self.recorder.task, self.recorder.run):
                return self._send(dispatch)
        except PlanOutOfBudgetError as spent:
            return Ending(State.UNFINISHED, spent.problem)
        self._show(waits_for="Waiting for a share of the plan's money")
        time.sleep(_PAUSE)
        return None

    def _send(self, dispatch: Dispatch | None) -> Ending | None:
        """Push the order and queue the run. A plan's run waits for a server that is down."""
        try:
            if not (dispatch and dispatch.commit):
                client.check_server(self._home)
                with scratch_folder(self._home) as scratch:
                    dispatch = push_order(self._registry, self._sent, self.recorder.run, scratch)
            client.start(self._home, self._ids(dispatch))
        except (OnwardError, OSError) as error:
            problem, was_pushed = explain(error), dispatch and dispatch.commit
            if problem.kind == ErrorKind.FLEET_UNREACHABLE and (
                was_pushed or self.recorder.task.plan
            ):
                raise
            return Ending(State.FAILED, _not_sent(problem))
        self._sent.save(replace(dispatch, is_started=True))
        self._announced = ""
        return None

    def _follow(self, dispatch: Dispatch) -> Ending | None:
        ids, is_first = self._ids(dispatch), not self._has_looked
        try:
            now = (
                client.describe(self._home, ids)
                if is_first
                else client.wait(self._home, ids, _PAUSE)
            )
        except OnwardError:  # the git remote still tells how far it has come
            self._fetch()
            if self._account and (ending := self._account.ending()):
                return ending
            raise
        self._has_looked = True
        if now.phase in (Phase.ENDED, Phase.UNKNOWN):
            return self._ending(now)
        if now.heartbeat and now.heartbeat.checkpoint != self._announced:
            self._fetch()
            self._announced = now.heartbeat.checkpoint
        self._show_phase(now, ids)
        return None

    def _stop(self, dispatch: Dispatch | None) -> Ending | None:
        """Cancel the run. If no worker answers in time, take the task's ref from whoever has it."""
        if dispatch is None:
            return Ending(State.STOPPED)
        self._stop_by = self._stop_by or time.monotonic() + _STOP_PATIENCE
        with suppress(OnwardError):
            client.cancel(self._home, ids := self._ids(dispatch))
            now = client.wait(self._home, ids, 1)
            if now.phase is Phase.RUNNING and time.monotonic() < self._stop_by:
                return None
        with suppress(RefusedError):
            self._fetch()
        ending = self._account.ending() if self._account else None
        with scratch_folder(self._home) as scratch:
            return ending or (Ending(State.STOPPED) if self._sent.delete_ref(scratch) else None)

    def _ending(self, now: RemoteRun) -> Ending | None:
        """Return how the run ended. A signed checkpoint counts for more than the server's word."""
        self._fetch()
        if self._account and (ending := self._account.ending()):
            return ending
        try:
            with scratch_folder(self._home) as scratch:  # or a worker might go on unseen
                if not self._sent.delete_ref(scratch):
                    return None
        except OnwardError:
            if now.outcome is None:  # else a worker has ended it, perhaps as no push gets through
                raise
        said = Unsealer(self._home).open(now.outcome.sealed, str) if now.outcome else None
        return ending_without_checkpoint(now.outcome, said)

    def _fetch(self) -> None:
        """Record the latest checkpoint. A new relay starts with the copy that is here."""
        with scratch_folder(self._home) as scratch:
            if self._account is None and (copied := self._sent.checkpoint(scratch)):
                self._record(copied)
        with scratch_folder(self._home) as scratch:
            vet = partial(vet_checkpoint, self._registry, self.recorder.task, scratch=scratch)
            if opened := self._sent.fetch(scratch, vet):
                is_usable = not (self._sent.dispatch and self._sent.dispatch.unusable)
                (self._record if is_usable else self._record_spending)(opened)

    def _record_spending(self, opened: Opened) -> None:
        """Count what a checkpoint's steps have cost, although its work cannot be used."""
        if opened.manifest.checkpoint:
            account = Account(self.recorder.task, self.recorder.run, opened)
            spent = account.facts()
            self.recorder.add_facts(steps=spent.steps, cost_usd=spent.cost_usd, tokens=spent.tokens)
            self.recorder.add_progress(host=account.host)

    def _record(self, opened: Opened) -> None:
        recorder, dispatch = self.recorder, self._sent.dispatch
        if not (opened.manifest.checkpoint and dispatch):
            return
        account = Account(recorder.task, recorder.run, opened)
        recorder.task = record_checkpoint(
            self._registry, recorder.task, account.entries(), account.sessions()
        )
        theirs = account.checkpoint.progress
        recorder.add_progress(facts=account.facts(), host=account.host)
        recorder.add_progress(last_action=theirs.last_action, last_receipt=theirs.last_receipt)
        if events := account.events_after(dispatch.told):
            for event in events:
                recorder.log(event.kind, event.text)
            self._sent.save(replace(dispatch, told=events[-1]))
        self._account = account

    def _show_phase(self, now: RemoteRun, ids: RunIds) -> None:
        if now.phase is Phase.QUEUED:
            self._show(state=State.WORKING, host=None, waits_for=f"Queued: {self._why_queued(ids)}")
            return
        self._queued = None
        host = one_line(now.host, 100) if now.host else self.recorder.run.host
        said = now.heartbeat.state if now.heartbeat else ""
        state = State(said) if said in list(State) and State(said).is_live else State.WORKING
        silence = time.time() - (now.heartbeat_at or time.time())
        worry = f"No heartbeat from {host or 'its worker'} for {duration(silence // 60 * 60)}"
        self._show(state=state, host=host, waits_for=worry if silence > _LONG_SILENCE else None)

    def _why_queued(self, ids: RunIds) -> str:
        """Return why the run waits. That takes a request per worker, so ask ever less often."""
        now = time.monotonic()
        since, due, reason = self._queued or (now, now, "")
        if now >= due:
            due, reason = now + min((now - since) / 4, _STALEST_REASON), why_queued(self._home, ids)
        self._queued = since, due, reason
        return reason

    def _show(self, **progress: Any) -> None:
        """Store the run's progress, and log what has changed, which also wakes its watchers."""
        recorder, before = self.recorder, self.recorder.run.progress
        recorder.add_progress(**progress)
        now = recorder.run.progress
        if self._has_reported:
            recorder.save_if_changed()
        else:  # the command that started this relay waits for its first news
            recorder.save()
        if now.state is not before.state or not self._has_reported:
            recorder.log("state", now.state)
        self._has_reported = True
        is_usual = now.waits_for == f"Queued: {ABOUT_TO_START}"
        if now.waits_for and now.waits_for != before.waits_for and not is_usual:
            recorder.log("note", now.waits_for)
        if now.host and now.host != before.host:
            recorder.log("step", f"Running on {now.host}")
        if now.state is State.STUCK and before.state is not State.STUCK:
            notify(self._registry, recorder.reload_task(), recorder.run)

    def _end(self, ending: Ending) -> None:
        """Store the ending. A message that was queued meanwhile starts the next run."""
        recorder, registry = self.recorder, self._registry
        recorder.add_progress(waits_for=None)
        if (dispatch := self._sent.dispatch) and dispatch.unusable:
            ending = unusable_checkpoint(dispatch.unusable, self._sent.unusable_parcel)
        ending = with_spent_share(registry, recorder.task, recorder.run, ending)
        with registry.transaction():  # so that a message is either seen here or finds it ended
            if not (role := self._role_with_a_message(ending)):
                recorder.task = end_run(registry, recorder.task, recorder.run, ending)
                return
        try:
            self._start_next_run(ending, role)
        except OnwardError as error:
            recorder.note("not_continued", error.problem.message)
            recorder.task = end_run(registry, recorder.task, recorder.run, ending)

    def _role_with_a_message(self, ending: Ending) -> Role | None:
        dispatch, waiting = (
            self._sent.dispatch,
            self.recorder.reload_task().history.waiting_messages(),
        )
        is_stopped = stop_request(self._home, self._sent.id).exists()
        if is_stopped or not dispatch or ending not in (Ending(State.DONE), Ending(State.REJECTED)):
            return None
        return next((each.role for each in waiting if each.id not in dispatch.messages), None)

    def _start_next_run(self, ending: Ending, role: Role) -> None:
        recorder, registry = self.recorder, self._registry
        with locks.locked(registry.task_lock(recorder.task)), ExitStack() as stack:
            task = install_work(registry, recorder.reload_task())
            with registry.transaction():
                next_id = unique_stamp()
                task = end_run(registry, task, recorder.run, ending, next_run=next_id)
                now = standing_of(registry, task)
                plan = plan_run(task, now, role)
                start = replace(run_entry(task, now, plan, recorder.run.start.owner), run=next_id)
                setup = replace(recorder.setup, request=request_for(task, now, plan))
                lock = stack.enter_context(locks.locked(registry.run_lock(next_id)))
                store_run(registry, task, as_remote(NewRun(start, setup, RunProgress())))
            self._sent.forget()
            launch_relay(self._home, next_id, lock)

    def _ids(self, dispatch: Dispatch) -> RunIds:
        subject = dispatch.subject
        return RunIds(subject.task, subject.run, subject.repository, self.recorder.run.spec.agent)


def _not_sent(problem: Problem) -> Problem:
    if problem.kind != ErrorKind.SECRET_IN_SOURCE:
        again = Remedy.retry("Then send it again")
        return Problem.of(
            ErrorKind(problem.kind), problem.message, problem.advice, *problem.remedies, again
        )
    advice = "Remove it, from the commits too, or push those commits yourself."
    remedies = Remedy.retry("Then send it again"), Remedy.retry("Or run it here", local=True)
    return Problem.of(ErrorKind.SECRET_IN_SOURCE, problem.message, advice, *remedies)


def _refused(error: RefusedError) -> Ending:
    message = f"What the git remote holds for the run is refused. {error.problem.message}"
    again = Remedy.retry("Continue from the last good checkpoint")
    return Ending(
        State.FAILED, Problem.of(ErrorKind.BAD_PARCEL, message, error.problem.advice, again)
    )


def main(state: str, settings: str, run_id: str, lock: str, *flags: str) -> None:
    if "--after-crash" in flags:  # the run goes on, and the next command starts another relay
        return
    os.set_inheritable(int(lock), False)
    with Registry(Home(Path(state), Path(settings), dict(os.environ))) as registry:
        Relay(registry, run_id).relay()
        if (run := registry.run(run_id)).end and not run.end.next_run:
            notify(registry, registry.task_of(run_id), run, meanwhile=lambda: os.close(int(lock)))


if __name__ == "__main__":
    main(*sys.argv[1:])
