"""A task's whole history: its runs with their cost, and what was said and done in them."""

from collections.abc import Generator
from contextlib import suppress

from onward.evidence.audits import audit_session
from onward.model.activity import Outcome
from onward.model.audit import Moment
from onward.model.board import Entry, RunReport, Stretch
from onward.model.errors import OnwardError
from onward.model.report import moment
from onward.model.run import Run
from onward.model.task import Task
from onward.sessions.locating import transcript_of
from onward.sessions.reader import SessionReader
from onward.store.events import EventReader
from onward.store.registry import Registry
from onward.system.home import Home
from onward.system.wakeups import Wakeups

_KINDS = {"user": "asked", "agent": "said", "call": "call"}


def task_runs(home: Home, name: str) -> list[RunReport]:
    with Registry(home) as registry:
        runs = registry.runs(registry.task(name))
    return [_run_report(run) for run in runs if run.has_agent]


def follow_timeline(home: Home, name: str) -> Generator[Stretch | None, None, None]:
    """All that there is, and then each change. None at least once a second, if there is none."""
    with Registry(home) as registry, Wakeups() as wakeups:
        wakeups.on_change(home.state)
        task = registry.task(name)
        reader = _TimelineReader(registry, task, wakeups)
        queued = None
        while True:
            registry.database.await_writer()
            waiting = [each.text for each in registry.waiting_messages(task)]
            entries = reader.new_entries()
            yield Stretch(entries, waiting) if entries or waiting != queued else None
            queued = waiting
            wakeups.wait(1)


class _TimelineReader:
    def __init__(self, registry: Registry, task: Task, wakeups: Wakeups) -> None:
        self._registry, self._task, self._wakeups = registry, task, wakeups
        self._logs: dict[str, EventReader] = {}
        self._finished: set[str] = set()

    def new_entries(self) -> list[Entry]:
        entries, earlier_end = list[Entry](), 0.0
        for run in self._registry.runs(self._task):
            if run.id not in self._finished:
                entries += self._of_run(run) if run.has_agent else self._before(run, earlier_end)
            if not run.state.is_live:
                self._finished.add(run.id)
            earlier_end = run.ended or run.started
        return entries

    def _of_run(self, run: Run) -> list[Entry]:
        folder = self._registry.home.run_dir(run.id)
        if run.state.is_live:
            self._wakeups.on_change(folder)
        events = self._logs.setdefault(run.id, EventReader(folder)).new_events()
        entries = [Entry(each.at, each.kind, each.text) for each in events if each.kind != "state"]
        ending = [] if run.state.is_live else [Entry(run.ended or run.updated, "end", run.state)]
        return entries + ending

    def _before(self, arrival: Run, since: float) -> list[Entry]:
        """A task that was adopted or taken has a past, which only its transcripts know."""
        entries: list[Entry] = []
        for session in self._registry.task(self._task.name).sessions:
            with suppress(OnwardError, OSError):
                if path := transcript_of(session, self._registry.home.env):
                    audit = audit_session(SessionReader(session.agent, path), with_timeline=True)
                    entries += map(_entry, audit.timeline or ())
        return [each for each in entries if since <= each.at <= arrival.started]


def _entry(told: Moment) -> Entry:
    kind = "fail" if told.outcome is Outcome.FAILED else _KINDS.get(told.kind, "note")
    return Entry(told.at.timestamp() if told.at else 0, kind, told.text)


def _run_report(run: Run) -> RunReport:
    verdict = run.verdict.judgement if run.verdict else None
    started = moment(run.started)
    return RunReport(run.id, started, run.state, verdict, run.steps, run.cost_usd, run.tokens)
