"""The activity with which a worker attends to an attempt, and the slots that limit how many.

An attempt outlives its activity. Temporal also cancels an activity whose heartbeats were late, as
when its server restarts, and that is no reason to stop the agent. The attempt then continues until
it loses the task's ref, and a retry that comes to this worker joins it.
"""

import asyncio
import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError
from temporalio.worker import CustomSlotSupplier, SlotPermit

from onward.fleet import tickets
from onward.fleet.attempt import Attempt, Clone, Equipment, Result, Wish
from onward.fleet.keys import keys_in_settings
from onward.fleet.presence import present_workers
from onward.fleet.sealing import seal
from onward.fleet.trust import RefusedError, Subject
from onward.fleet.workflow import RUN_ACTIVITY
from onward.model.errors import ErrorKind, OnwardError, explain
from onward.model.fleet import Ending, Heartbeat, Outcome, RunIds
from onward.model.run import State, Tell

_LOOK_SECONDS = 0.25
_MOST_FAILURES = 20  # tries of a run that never gets as far as its agent, over some minutes
_GIT_REMOTE_ERRORS = (ErrorKind.CARRIER_FAILED, ErrorKind.FORGE_UNREACHABLE, ErrorKind.GIT)


@dataclass
class _UnderWay:
    attempt: Attempt
    ended: "asyncio.Future[State | Result]"
    activities: int = 0  # that attend to it now


class Attempts:
    """The attempts that are under way on this worker, each in a thread."""

    def __init__(
        self, equipment: Equipment, clones: Mapping[str, Clone], slots: int, tell: Tell
    ) -> None:
        self._equipment, self._clones, self._slots, self._tell = equipment, clones, slots, tell
        self._threads = ThreadPoolExecutor(slots)
        self._by_task: dict[str, _UnderWay] = {}
        self._failures: dict[str, int] = {}  # by the run's id
        self._needing_trust: set[str] = set()  # the ids of runs that were refused for lack of it
        self._is_leaving = False
        # The SDK would print a traceback for each run that is given back.
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)

    @property
    def busy(self) -> int:
        return len(self._by_task)

    @property
    def may_poll(self) -> bool:
        """True if a slot is free, or if an attempt waits for the retry of its activity."""
        attended = sum(each.activities > 0 for each in self._by_task.values())
        return attended < self._slots and not self._is_leaving

    async def hand_on(self) -> None:
        """Have every attempt stop its agent and push a checkpoint, and wait for that."""
        self._is_leaving, under_way = True, list(self._by_task.values())
        for each in under_way:
            each.attempt.ask(Wish.HAND_ON)
        await asyncio.gather(*(each.ended for each in under_way), return_exceptions=True)

    @activity.defn(name=RUN_ACTIVITY)
    async def attend(self, ids: RunIds) -> Outcome:
        """Do the run, or join its attempt. Only fixed words and sealed text go to Temporal."""
        subject = Subject(ids.repository, ids.task, ids.run)
        try:
            keys = await asyncio.to_thread(keys_in_settings, self._equipment.home)
            await tickets.require(activity.client(), keys, ids)
            if ids.run in self._needing_trust:  # so that its parcel is not fetched at each try
                await _leave_to_a_worker_with_trust(ids)
            under_way = self._join_or_begin(subject)
            return self._outcome(under_way.attempt, await self._beat_until_ended(under_way))
        except RefusedError as error:
            self._tell("fail", f"Refused the run {ids.run}. {error.problem.message}")
            if error.refusal.is_lack_of_trust:
                self._needing_trust.add(ids.run)
                await _leave_to_a_worker_with_trust(ids)
            return Outcome(Ending.REFUSED, error.refusal)
        except ApplicationError:
            raise
        except RPCError:
            raise _try_again("server", 1) from None
        except Exception as error:
            return self._failed(ids, error)

    def _join_or_begin(self, subject: Subject) -> _UnderWay:
        found = self._by_task.get(subject.task)
        if found and found.attempt.subject == subject:
            return found
        if found:  # an earlier run of the task, which has lost the ref and does not know it yet
            found.attempt.ask(Wish.HAND_ON)
        if found or self._is_leaving or self.busy >= self._slots:
            raise _try_again("busy", 0.5)
        attempt = Attempt(self._equipment, self._clones[subject.repository], subject)
        ended = asyncio.get_running_loop().run_in_executor(self._threads, attempt.carry_out)
        under_way = self._by_task[subject.task] = _UnderWay(attempt, ended)
        ended.add_done_callback(lambda _: self._forget(under_way))
        self._tell("step", f"Took the run {subject.run}")
        return under_way

    def _forget(self, under_way: _UnderWay) -> None:
        attempt = under_way.attempt
        del self._by_task[attempt.subject.task]
        if under_way.ended.exception() is None:
            self._failures.pop(attempt.subject.run, None)
            said = f" {attempt.problem.message}" if attempt.problem else ""
            ending = under_way.ended.result().value
            self._tell("step", f"The run {attempt.subject.run} of {attempt.name}: {ending}.{said}")

    async def _beat_until_ended(self, under_way: _UnderWay) -> State | Result:
        attempt = under_way.attempt
        under_way.activities += 1
        try:
            while not under_way.ended.done():
                activity.heartbeat(_heartbeat(attempt))
                try:
                    await asyncio.wait([under_way.ended], timeout=_LOOK_SECONDS)
                except asyncio.CancelledError:
                    details = activity.cancellation_details()
                    if not (details and details.cancel_requested):
                        if under_way.activities == 1 and not attempt.has_claimed:
                            attempt.ask(Wish.HAND_ON)  # it must not take the ref from its retry
                        raise
                    attempt.ask(Wish.STOP)
            return under_way.ended.result()
        finally:
            under_way.activities -= 1

    def _outcome(self, attempt: Attempt, result: State | Result) -> Outcome:
        if result in (Result.HANDED_ON, Result.LOST_REF):
            raise _try_again(result.name.lower(), 0.1)
        if result is Result.KEPT and attempt.problem:
            sealed = seal(self._equipment.home, attempt.problem.message)
            return Outcome(Ending.KEPT, attempt.problem.kind, sealed=sealed)
        if result in (Result.GONE, State.STOPPED):
            return Outcome(Ending.STOPPED, checkpoint=attempt.commit)
        return Outcome(Ending.FINISHED, checkpoint=attempt.commit)

    def _failed(self, ids: RunIds, error: Exception) -> Outcome:
        """Give the run back if the git remote is at fault, as that may pass. Else fail it."""
        problem = explain(error) if isinstance(error, OnwardError | OSError) else None
        message = problem.message if problem else repr(error)
        self._tell("fail", f"The run {ids.run} failed here. {message}")
        failures = self._failures[ids.run] = self._failures.get(ids.run, 0) + 1
        is_remote = problem and problem.kind in _GIT_REMOTE_ERRORS
        if is_remote and failures < _MOST_FAILURES:
            raise _try_again("git_remote", min(failures, 10)) from None
        del self._failures[ids.run]
        said = f"On the worker {self._equipment.terms.name}: {message}"
        code = problem.kind if problem else ErrorKind.SYSTEM
        try:
            return Outcome(Ending.FAILED, code, sealed=seal(self._equipment.home, said))
        except OnwardError:  # its keys are what is wrong
            return Outcome(Ending.FAILED, code)


class FreeSlots(CustomSlotSupplier):
    """Lets a queue be polled while the worker has a free slot. All its queues share the slots.

    A poll that was already waiting may still bring one run too many, which is given back.
    """

    def __init__(self, attempts: Attempts) -> None:
        self._attempts = attempts

    async def reserve_slot(self, ctx: object) -> SlotPermit:
        await asyncio.sleep(_LOOK_SECONDS)  # for the run that the last poll brought to begin
        while not self._attempts.may_poll:
            await asyncio.sleep(0.05)
        return SlotPermit()

    def try_reserve_slot(self, ctx: object) -> None:
        return None

    def mark_slot_used(self, ctx: object) -> None:
        pass

    def release_slot(self, ctx: object) -> None:
        pass


async def _leave_to_a_worker_with_trust(ids: RunIds) -> None:
    """Give the run back to its queue, if a worker with --trust could take it. Else just return."""
    cards = await present_workers(activity.client())
    if any(card.trust and card.serves(ids.repository, ids.agent) for card in cards):
        raise _try_again("needs_trust", 2) from None


def _heartbeat(attempt: Attempt) -> Heartbeat:
    run = attempt.run
    if run is None:
        return Heartbeat(State.WORKING, checkpoint=attempt.commit)
    return Heartbeat(run.progress.state, max(run.facts.steps - 1, 0), attempt.commit)


def _try_again(why: str, seconds: float) -> ApplicationError:
    """Return the error that gives a run back to its queue."""
    return ApplicationError(
        why, next_retry_delay=timedelta(seconds=seconds), category=ApplicationErrorCategory.BENIGN
    )
