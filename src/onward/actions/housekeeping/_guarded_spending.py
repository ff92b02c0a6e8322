"""What guarded sessions have spent outside Onward's runs, which count by themselves."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.entries import Arrived, HandedOver, HandOverStage
from onward.model.errors import OnwardError
from onward.model.guard import GuardedSession
from onward.model.history import Run, last
from onward.model.task import Session, Task
from onward.sessions.locating import transcript_of
from onward.sessions.spending import Charge, read_charges, transcript_files
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.guard_names import subject_of
from onward.system.home import Home

SPENDING_FILE = "spending.json"


class _Saved(Struct):
    sizes: list[int] = []  # of the transcript's files when they were read
    charges: list[Charge] = []


def charges_of(home: Home, session: GuardedSession) -> list[Charge]:
    """Return all that the session has spent, and save it.

    So a transcript is read again only once it has grown, and its agent may delete it.
    """
    file, saved = home.task_dir(subject_of(session.id)) / SPENDING_FILE, _Saved()
    with suppress(OSError, ValueError):
        saved = msgspec.json.decode(file.read_bytes(), type=_Saved)
    with suppress(OSError, OnwardError):
        if path := _transcript(home, session):
            sizes = [each.stat().st_size for each in transcript_files(session.agent, path)]
            if sizes != saved.sizes:
                saved = _Saved(sizes, read_charges(session.agent, path))
                write_atomically(file, msgspec.json.encode(saved), 0o600)
    return saved.charges


def charges_outside_runs(
    registry: Registry, session: GuardedSession, tasks: list[Task]
) -> Iterator[Charge]:
    """Yield the session's charges, less those of runs that resumed it, and those of a sender."""
    adopters = [task for task in tasks if any(each.id == session.id for each in task.sessions)]
    runs = [run for task in adopters for run in _runs_that_may_resume(task, session)]
    spans = [_span(registry, run) for run in runs]
    spans += (span for task in adopters for span in _times_away(task))
    for charge in charges_of(registry.home, session):
        if not any(start <= charge.at <= end for start, end in spans):
            yield charge


def _runs_that_may_resume(task: Task, session: GuardedSession) -> list[Run]:
    roles = {each.role for each in task.sessions if each.id == session.id}
    same_agent = (run for run in task.history.runs if run.spec.agent is session.agent)
    return [run for run in same_agent if run.spec.role in roles and not run.spec.is_review]


def _times_away(task: Task) -> Iterator[tuple[float, float]]:
    """Yield the times before each arrival, in which the task was somebody else's."""
    own = task.history.own
    for number, entry in enumerate(own):
        if isinstance(entry, Arrived):
            sent = last(own[:number], HandedOver, lambda each: each.stage is HandOverStage.SENDING)
            yield sent.at if sent else 0, entry.at


def _span(registry: Registry, run: Run) -> tuple[float, float]:
    now = run if run.end or run.start.sender else registry.run(run.id)
    return run.start.at, float("inf") if now.is_alive else now.updated


def _transcript(home: Home, session: GuardedSession) -> Path | None:
    return transcript_of(Session(session.agent, session.id, session.latest.transcript), home.env)
