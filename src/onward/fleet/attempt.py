"""One worker's attempt at a run: claim the task's ref, run it, and checkpoint each step.

It knows nothing of Temporal. Only the ref decides whether it may continue.
"""

import select
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import NamedTuple

from onward.actions.task._task_lock import taking_over
from onward.actions.task.stop import stop_runs
from onward.fleet.checkpointing import Checkpoints, LostRefError
from onward.fleet.keys import keys_in_settings
from onward.fleet.starting import Starter, Terms
from onward.fleet.task_ref import TaskRef
from onward.fleet.trust import Opened, RefusedError, Subject, open_parcel
from onward.fleet.workplace import Workplace, new_workplace
from onward.model.entries import RunEnded
from onward.model.errors import OnwardError, Problem, explain
from onward.model.history import Run, last
from onward.model.run import Ending, State
from onward.parcels.history import readable_entries
from onward.runs.worker_link import BYTE
from onward.store.registry import Registry
from onward.system.git import Repository
from onward.system.home import Home

_LOOK_SECONDS = 0.2


class Wish(Enum):
    """What the worker wants of an attempt."""

    WORK = auto()
    HAND_ON = auto()  # the worker is shutting down
    STOP = auto()  # a person has stopped the run


class Result(Enum):
    """How an attempt ends, if it is not with the run's ending in a checkpoint."""

    HANDED_ON = "handed on"
    LOST_REF = "given up, as another machine has the task now"
    GONE = "withdrawn by its sender"
    KEPT = "kept here"  # not even its ending could be pushed


class Clone(NamedTuple):
    repository: Repository
    remote: str


class Equipment(NamedTuple):
    """What all of a worker's attempts share."""

    home: Home
    terms: Terms
    ref_seconds: float  # between two looks at the ref during a step
    lost_after: float


class Attempt:
    """Call `carry_out` in a thread. Other threads may call `ask`, and read its fields."""

    def __init__(self, equipment: Equipment, clone: Clone, subject: Subject) -> None:
        self._equipment, self._clone, self.subject = equipment, clone, subject
        self._wish = Wish.WORK
        self.name = subject.task  # the task's, once its parcel is open
        self.run: Run | None = None
        self._checkpoints: Checkpoints | None = None  # once the ref is claimed
        self.problem: Problem | None = None  # for the worker's own log

    @property
    def has_claimed(self) -> bool:
        return self._checkpoints is not None

    @property
    def commit(self) -> str:
        """What this attempt last put on the task's ref. Empty while that is only the order."""
        checkpoints = self._checkpoints
        return checkpoints.commit if checkpoints and checkpoints.has_any else ""

    def ask(self, wish: Wish) -> None:
        """Ask it to end. A person's stop is never turned into handing on."""
        if self._wish is not Wish.STOP:
            self._wish = wish

    def carry_out(self) -> State | Result:
        """Return how the run has ended, or why this attempt has. May raise `RefusedError`."""
        with new_workplace(self._equipment.home) as place:
            try:
                return self._take_and_run(place)
            except LostRefError:
                return Result.LOST_REF

    def _take_and_run(self, place: Workplace) -> State | Result:
        keys, terms = keys_in_settings(self._equipment.home), self._equipment.terms
        scratch = place.new_scratch()
        ref = TaskRef(*self._clone, self.subject.task, scratch)
        if (commit := ref.fetch(parcel := scratch / "latest.zip")) is None:
            return Result.GONE
        opened = open_parcel(keys, parcel, self.subject, scratch)
        self.name = opened.manifest.task
        if state := _final_state(opened):  # its worker could not tell Temporal
            return state
        starter = Starter(place, self._clone.repository, terms, opened)
        if self._wish is Wish.HAND_ON:
            return Result.HANDED_ON
        checkpoints = Checkpoints(place, keys, terms.name, ref, opened, self._patience)
        checkpoints.claim(commit)
        self._checkpoints = checkpoints
        if self._wish is Wish.STOP:
            checkpoints.push_ending(Ending(State.STOPPED))
            return State.STOPPED
        with Registry(place.home) as registry:
            return self._run(registry, place, starter, checkpoints)

    def _patience(self) -> float:
        """Return how long a checkpoint waits out an outage: not at all if the run is given up."""
        is_wanted = self._wish is Wish.WORK and self.problem is None
        return self._equipment.lost_after if is_wanted else 0

    def _run(
        self, registry: Registry, place: Workplace, starter: Starter, checkpoints: Checkpoints
    ) -> State | Result:
        link, theirs = socket.socketpair()
        with link:
            try:
                with theirs:
                    self.run = registry.run(starter.start(registry, theirs.fileno()))
            except RefusedError:
                raise
            except (OnwardError, OSError) as error:
                if self._wish is Wish.HAND_ON:  # the signal may have ended one of git's commands
                    return Result.HANDED_ON
                self.problem = self._on_this_worker(error, "the run could not start")
                checkpoints.push_ending(Ending(State.FAILED, self.problem))
                return State.FAILED
            try:
                with self._unless_leaving():
                    self._follow(registry, link, checkpoints)
                return self._finish(registry, checkpoints)
            except (OnwardError, OSError) as error:
                return self._keep(registry, place, checkpoints, error)

    @contextmanager
    def _unless_leaving(self) -> Iterator[None]:
        """Drop an error of a worker that is shutting down, as it pushes once more."""
        try:
            yield
        except (OnwardError, OSError):
            if self._wish is not Wish.HAND_ON:
                raise

    def _follow(self, registry: Registry, link: socket.socket, checkpoints: Checkpoints) -> None:
        """Checkpoint each step, until the supervisor has ended or the worker wants it to."""
        asked_at = time.monotonic()
        while self._wish is Wish.WORK:
            has_news = select.select([link], [], [], _LOOK_SECONDS)[0]
            run = self._look(registry)
            if has_news:
                if not _has_paused(link):
                    return
                checkpoints.push(registry, run)
                asked_at = time.monotonic()
                if self._wish is Wish.WORK:
                    with suppress(ConnectionError):
                        link.send(BYTE)
            elif time.monotonic() - asked_at > self._equipment.ref_seconds:
                checkpoints.require_ref()
                asked_at = time.monotonic()

    def _finish(self, registry: Registry, checkpoints: Checkpoints) -> State | Result:
        """Stop the run if it is still live, and push its last checkpoint."""
        run = self._stop(registry)
        hand_on = self._wish is Wish.HAND_ON and run.state in (State.STOPPED, State.LOST)
        checkpoints.push(registry, run, hand_on=hand_on)
        return Result.HANDED_ON if hand_on else run.state

    def _keep(
        self,
        registry: Registry,
        place: Workplace,
        checkpoints: Checkpoints,
        error: OnwardError | OSError,
    ) -> State | Result:
        """End the run as needing a person, and keep the work that could not be sent."""
        run = self._stop(registry)
        place.keep()
        folder = registry.task_of(run.id).folder
        lead = f"the work is kept in {folder}. Its checkpoint could not be sent"
        self.problem = self._on_this_worker(error, lead)
        try:
            checkpoints.push_ending(Ending(State.BLOCKED, self.problem), run.facts)
        except (OnwardError, OSError):
            return Result.KEPT
        return State.BLOCKED

    def _stop(self, registry: Registry) -> Run:
        """End the run and all its processes, so that no file changes any more. Return the run."""
        task = registry.task_of(self._look(registry).id)
        stop_runs(registry, task)
        if self._look(registry).end is None:
            with taking_over(registry, task.id):  # records it as lost
                pass
        return self._look(registry)

    def _look(self, registry: Registry) -> Run:
        assert self.run
        run = registry.run(self.run.id)
        while run.end and run.end.next_run:
            run = registry.run(run.end.next_run)
        self.run = run
        return run

    def _on_this_worker(self, error: OnwardError | OSError, lead: str) -> Problem:
        problem = explain(error)
        message = f"On the worker {self._equipment.terms.name}, {lead}. {problem.message}"
        return Problem(problem.kind, message, "")


def _has_paused(link: socket.socket) -> bool:
    """Read the socket. Return False if the supervisor has closed it."""
    try:
        return bool(link.recv(1))
    except ConnectionError:
        return False


def _final_state(opened: Opened) -> State | None:
    checkpoint = opened.manifest.checkpoint
    ended = last(list(readable_entries(opened.manifest.history or ())), RunEnded)
    return ended.state if checkpoint and checkpoint.is_final and ended else None
