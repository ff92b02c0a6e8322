"""A task's timeline: its history, with what was said and done in each run."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

from onward.evidence.audits import audit_session
from onward.model.activity import Outcome
from onward.model.audit import Moment
from onward.model.board import RunReport, Stretch, TimelineLine
from onward.model.entries import Arrived, HandOverStage, SessionAdopted, VerdictGiven
from onward.model.errors import OnwardError
from onward.model.history import History, Run, last, only
from onward.model.report import LogEntry, moment
from onward.model.run import Event
from onward.model.task import Task
from onward.model.text import one_line
from onward.model.verdict import Judgement
from onward.runs.log_entries import log_entries
from onward.runs.reports import queued_messages
from onward.sessions.locating import transcript_of
from onward.sessions.reader import SessionReader
from onward.store.events import EventReader
from onward.store.registry import Registry
from onward.system.home import Home
from onward.system.wakeups import Wakeups
from onward.tasks.holds import accepted_holds

_KINDS = {"user": "asked", "agent": "said", "call": "call"}
_VERDICT_LEADS = tuple(f"{judgement}: " for judgement in Judgement)
# A run's own log, or a transcript, already has what the other kinds of history entry say.
_FROM_HISTORY = (
    "run question verdict review test_review hold acceptance conflict landing undo retry "
    "handover home closed reopened pull follow feedback feedback_answer base_failures follow_end"
).split()


def task_runs(home: Home, name: str) -> list[RunReport]:
    with Registry(home) as registry:
        task = registry.task(name)
        runs = registry.runs(task)
    return [_run_report(run, task.history) for run in runs]


def follow_timeline(
    home: Home, name: str, folder: Path | None = None
) -> Generator[Stretch | None, None, None]:
    """Yield all that there is, and then each change. With none, yield None once a second."""
    with Registry(home) as registry, Wakeups() as wakeups:
        wakeups.on_change(home.state)
        task_id = registry.task(name, folder).id
        reader, shown = _TimelineReader(registry, wakeups), None
        while True:
            registry.database.await_writer()
            task = registry.task_by_id(task_id)
            queued = queued_messages(task.history.waiting_messages(), registry.live_run(task))
            lines = reader.new_lines(task)
            stretch = Stretch(lines, [each.text for each in queued], queued)
            yield stretch if lines or queued != shown else None
            shown = queued
            wakeups.wait(1)


class _TimelineReader:
    def __init__(self, registry: Registry, wakeups: Wakeups) -> None:
        self._registry, self._wakeups = registry, wakeups
        self._logs: dict[str, EventReader] = {}
        self._finished: set[str] = set()  # runs whose every line has been given
        self._entries_seen = 0

    def new_lines(self, task: Task) -> list[TimelineLine]:
        """Return the lines that no earlier call has, in the order of their times."""
        lines = (
            list(self._of_history(task)) if len(task.history.entries) > self._entries_seen else []
        )
        for run in task.history.own_runs:
            if run.id not in self._finished:
                lines += self._of_run(self._registry.run(run.id) if run.end is None else run)
        return sorted(lines, key=lambda line: line.at)

    def _of_history(self, task: Task) -> Iterator[TimelineLine]:
        entries = task.history.entries
        new, self._entries_seen = entries[self._entries_seen :], len(entries)
        described = {each.id: each for each in log_entries(task.history, None)}
        has_logs = all(self._registry.home.run_dir(r.id).exists() for r in task.history.own_runs)
        for entry in new:
            if isinstance(entry, Arrived | SessionAdopted):
                yield from self._of_transcripts(task, entry)
            if (line := described.get(entry.id)) and _is_shown(line, has_logs=has_logs):
                kind = "asked" if line.kind == "message" else line.kind
                whose = f"{entry.sender}: " if entry.sender else ""
                asked = f"\nIn answer to: {line.question}" if kind == "answer" else ""
                yield TimelineLine(entry.at, kind, whose + line.text + asked)

    def _of_run(self, run: Run) -> list[TimelineLine]:
        folder = self._registry.home.run_dir(run.id)
        if run.state.is_live:
            self._wakeups.on_change(folder)
        events = self._logs.setdefault(run.id, EventReader(folder)).new_events()
        lines = [
            TimelineLine(e.at, e.kind, e.text)
            for e in events
            if e.kind not in ("state", "answer") and not self._repeats_a_verdict(run, e)
        ]
        if run.state.is_live:
            return lines
        self._finished.add(run.id)
        return [*lines, TimelineLine(run.updated, "end", run.state)]

    def _repeats_a_verdict(self, run: Run, event: Event) -> bool:
        """Return whether the event tells of a verdict that the history has too.

        The history is read anew, as the run may have added the verdict since the task was read.
        """
        if event.kind not in ("fail", "note") or not event.text.startswith(_VERDICT_LEADS):
            return False
        given = only(self._registry.task_of(run.id).history.own, VerdictGiven)
        verdicts = (each.verdict for each in given if each.run == run.id)
        return any(event.text == f"{v.judgement}: {one_line(v.reason, 300)}" for v in verdicts)

    def _of_transcripts(self, task: Task, since: Arrived | SessionAdopted) -> list[TimelineLine]:
        """Return what was said before the task was taken or adopted. Only transcripts have that."""
        earlier = [run.updated for run in task.history.own_runs if run.updated < since.at]
        lines: list[TimelineLine] = []
        for session in task.sessions:
            with suppress(OnwardError, OSError):
                is_wanted = isinstance(since, Arrived) or session.id == since.session
                if is_wanted and (path := transcript_of(session, self._registry.home.env)):
                    audit = audit_session(SessionReader(session.agent, path), with_timeline=True)
                    lines += map(_line, audit.timeline or ())
        start = max(earlier, default=0) if isinstance(since, Arrived) else 0
        return [each for each in lines if start <= each.at <= since.at]


def _is_shown(entry: LogEntry, *, has_logs: bool) -> bool:
    if entry.kind == "message":
        return not has_logs and entry.state == "delivered" and entry.sender is None
    return entry.kind in (*_FROM_HISTORY, "answer") and entry.state != HandOverStage.SENDING


def _line(told: Moment) -> TimelineLine:
    kind = "fail" if told.outcome is Outcome.FAILED else _KINDS.get(told.kind, "note")
    return TimelineLine(told.at.timestamp() if told.at else 0, kind, told.text)


def _run_report(run: Run, history: History) -> RunReport:
    """Return a run as it ended, with the verdict on its own last step."""
    facts, spec = run.facts, run.spec
    judged = last(history.own, VerdictGiven, lambda v: (v.run, v.step) == (run.id, facts.steps))
    judgement = None
    if judged:
        accepted = accepted_holds(history)
        holds = [hold for hold in judged.verdict.holds if hold.key not in accepted]
        judgement = judged.verdict.word(holds)
    return RunReport(
        run=run.id,
        started=moment(run.start.at),
        state=run.state,
        verdict=judgement,
        steps=facts.steps,
        cost_usd=facts.cost_usd,
        tokens=facts.tokens,
        purpose=spec.purpose,
        role=spec.role,
        agent=spec.agent,
    )
