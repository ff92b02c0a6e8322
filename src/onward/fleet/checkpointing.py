"""A worker's checkpoints of one run: packing each, and pushing it in place of the one before."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onward.fleet.keys import FleetKeys
from onward.fleet.packing import Contents, gather
from onward.fleet.starting import current_run, without_processes
from onward.fleet.task_ref import TaskRef
from onward.fleet.trust import Opened, write_parcel
from onward.fleet.workplace import Workplace
from onward.model.checkpoint import Checkpoint
from onward.model.entries import Arrived, RunEnded
from onward.model.errors import OnwardError
from onward.model.history import History, Run
from onward.model.run import Ending, Event, RunFacts
from onward.model.task import Task
from onward.parcels.history import redacted
from onward.store.events import EventReader
from onward.store.registry import Registry

MAX_EVENTS = 1000
_PAUSES = (1, 3, 8)  # seconds before each further try of a push
_OUTAGE_PAUSE = 3


class LostRefError(Exception):
    """Somebody else has moved the task's ref, so this attempt may write nothing more."""


class Checkpoints:
    """Pushes one attempt's checkpoints. It raises `LostRefError` once the ref is lost."""

    def __init__(
        self,
        place: Workplace,
        keys: FleetKeys,
        host: str,
        ref: TaskRef,
        opened: Opened,
        patience: Callable[[], float],
    ) -> None:
        """`patience` returns how many seconds to wait for a git remote that cannot be reached."""
        self._patience = patience
        self._place, self._keys, self._host, self._ref = place, keys, host, ref
        self._opened, self._latest = opened, Contents(opened.manifest, opened.members)
        self._before = opened.manifest.checkpoint or Checkpoint(host=host)
        self._scratch: Path | None = None  # has the members of the latest
        self.commit, self._began = "", time.monotonic()

    @property
    def has_any(self) -> bool:
        """False while the ref holds the sender's own parcel, which it need not fetch again."""
        return self._latest.manifest.checkpoint is not None

    def claim(self, commit: str) -> None:
        """Take the ref from whoever wrote that commit."""
        self.commit = _unless_lost(self._ref.claim(commit))

    def require_ref(self) -> None:
        """Raise if the ref is lost. A remote that cannot be asked is no proof of that."""
        try:
            tip = self._ref.tip()
        except OnwardError:
            return
        if tip != self.commit:
            raise LostRefError

    def push(self, registry: Registry, run: Run, *, hand_on: bool = False) -> None:
        """Push the task as it is now. With `hand_on`, the run's ending is left out."""
        task, scratch = registry.task_of(run.id), self._place.new_scratch()
        if hand_on or run.end is None:
            task, run = _unended(task, run)
        # The clone may be far behind its remote, so only the parcel tells what the others have.
        shared = self._opened.manifest.code.needs
        packed, redactor = gather(registry, task, None, self._host, scratch, shared)
        checkpoint = redacted(self._checkpoint(registry, task, run), redactor)
        earlier = self._opened.manifest
        known = {record.get("id") for record in earlier.history or ()}
        known |= {entry.id for entry in task.history.own if isinstance(entry, Arrived)}
        added = (record for record in packed.manifest.history or () if record["id"] not in known)
        if not self._has_begun_a_step(run):  # any new file is from an unfinished set-up or check
            same_work = replace(earlier, id=packed.manifest.id, sender=self._host)
            packed = Contents(same_work, self._opened.members)
        manifest = replace(
            packed.manifest,
            history=(*(earlier.history or ()), *added),
            order=self._opened.signed,
            checkpoint=checkpoint,
        )
        self._put(Contents(manifest, packed.members))
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch = scratch

    def push_ending(self, ending: Ending, facts: RunFacts | None = None) -> None:
        """Push the latest checkpoint again, with an ending. None of the newer work goes along."""
        manifest = self._latest.manifest
        checkpoint = replace(manifest.checkpoint or self._before, host=self._host, is_final=True)
        said = checkpoint.progress.facts
        if facts:
            said = replace(said, steps=facts.steps, cost_usd=facts.cost_usd, tokens=facts.tokens)
        problem = ending.problem.encodable() if ending.problem else None
        run = current_run(self._opened._replace(manifest=manifest)).run
        ended = RunEnded(run, ending.state, problem, said, host=self._host)
        manifest = replace(
            manifest,
            id=os.urandom(8).hex(),
            sender=self._host,
            history=(*(manifest.history or ()), msgspec.to_builtins(ended)),
            checkpoint=checkpoint,
        )
        self._put(self._latest._replace(manifest=manifest))

    def _has_begun_a_step(self, run: Run) -> bool:
        is_first_run = run.id == current_run(self._opened).run
        return not is_first_run or run.facts.steps > self._before.progress.facts.steps

    def _checkpoint(self, registry: Registry, task: Task, run: Run) -> Checkpoint:
        seconds = self._before.progress.so_far.seconds + time.monotonic() - self._began
        so_far = replace(run.progress.so_far, seconds=seconds)
        progress = replace(run.progress, facts=run.facts, so_far=so_far, host=self._host)
        return Checkpoint(
            host=self._host,
            is_final=run.end is not None,
            progress=without_processes(progress),
            byproducts=task.tracked.byproducts,
            events=self._events(registry, task),
        )

    def _events(self, registry: Registry, task: Task) -> tuple[Event, ...]:
        """Return the end of the run's log, numbered on from the earlier workers' events."""
        events = list(self._before.events)
        for run in task.history.own_runs:
            for event in EventReader(registry.home.run_dir(run.id)).new_events():
                events.append(replace(event, number=events[-1].number + 1 if events else 1))
        return tuple(events[-MAX_EVENTS:])

    def _put(self, contents: Contents) -> None:
        scratch = self._place.new_scratch()
        parcel = write_parcel(self._keys, *contents, scratch)
        self.commit = put_patiently(self._ref, parcel, self.commit, self._patience)
        self._latest = contents
        shutil.rmtree(scratch)


def put_patiently(ref: TaskRef, parcel: Path, old: str, patience: Callable[[], float]) -> str:
    """Replace the commit `old` with the parcel, and return the new commit.

    A remote that refuses the push gets four tries. Tries do not count while the remote cannot be
    reached at all, for up to `patience()` seconds, so that a short outage ends no run.
    """
    pauses, began = iter(_PAUSES), time.monotonic()
    while True:
        try:
            return _unless_lost(ref.put(parcel, old))
        except OnwardError:
            is_outage = time.monotonic() - began < patience() and not _answers(ref)
            if (pause := _OUTAGE_PAUSE if is_outage else next(pauses, None)) is None:
                raise
            time.sleep(pause)


def _answers(ref: TaskRef) -> bool:
    try:
        ref.tip()
    except OnwardError:
        return False
    return True


def _unless_lost(commit: str | None) -> str:
    if commit is None:
        raise LostRefError
    return commit


def _unended(task: Task, run: Run) -> tuple[Task, Run]:
    """Return the task and its run without the run's ending."""
    entries = (e for e in task.history.entries if not (isinstance(e, RunEnded) and e.run == run.id))
    progress = replace(run.progress, facts=run.facts)
    return replace(task, history=History(tuple(entries))), replace(run, end=None, progress=progress)
