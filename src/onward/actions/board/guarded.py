"""Guarded sessions on the board: a card for each, and the verdicts on its page."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.actions.guard._current_verdict import current_verdict
from onward.agents import AGENTS
from onward.model.activity import Said
from onward.model.board import Card, GuardedWork
from onward.model.errors import ErrorKind, OnwardError
from onward.model.guard import GuardedSession
from onward.model.history import History
from onward.model.issue import Column
from onward.model.remedies import Remedy
from onward.model.report import LogEntry
from onward.model.session_digest import typed_by_user
from onward.model.task import Task
from onward.model.text import encodable, one_line
from onward.redaction.labels import safe_name, safe_title
from onward.runs.log_entries import log_entries
from onward.sessions.reader import SessionReader
from onward.store.guarded import guarded_session
from onward.store.registry import Registry
from onward.system.guard_names import SUBJECT_PREFIX
from onward.system.home import Home
from onward.tasks.observing import FolderReader
from onward.worktrees.checkouts import project_name

_DAY = 86400
# How long after its last verdict a session is in progress, and how long it is on the board.
ACTIVE_SECONDS, SHOWN_SECONDS = _DAY, 7 * _DAY
_LAST_TURNS = """
    SELECT subject, max(number) FROM history WHERE subject GLOB ? AND at > ? GROUP BY subject"""


class _Known(NamedTuple):
    """The parts of a session's card that are slow to find out. Only a new turn changes them."""

    session: GuardedSession
    request: str
    suggested_name: str
    project: str


class SessionCards:
    """Makes the cards of recent sessions. A history is read again only once it has grown."""

    def __init__(self, registry: Registry, read_folder: FolderReader) -> None:
        self._registry, self._read_folder = registry, read_folder
        self._known: dict[tuple[str, int], _Known | None] = {}

    def read(self, tasks: list[Task]) -> Iterator[Card]:
        """Yield the cards. An adopted session has one only if it has gone on outside its task."""
        now, earlier = time.time(), self._known
        rows = self._registry.database.query(_LAST_TURNS, f"{SUBJECT_PREFIX}*", now - SHOWN_SECONDS)
        self._known = {(s, n): earlier.get((s, n)) or self._look_up(s) for s, n in rows}
        adopters = {session.id: task for task in tasks for session in task.sessions}
        for known in filter(None, self._known.values()):
            task, updated = adopters.get(known.session.id), known.session.latest.at
            if not (task and any(entry.at >= updated for entry in task.history.own[-1:])):
                yield _card(known, task, self._read_folder, now)

    def _look_up(self, subject: str) -> _Known | None:
        session = guarded_session(self._registry, subject.removeprefix(SUBJECT_PREFIX))
        if session is None:
            return None
        request = safe_title(_first_request(session), ())
        return _Known(session, request, safe_name(request, ()), project_name(Path(session.folder)))


def session_log(home: Home, session: str) -> list[LogEntry]:
    """Return the guard's verdicts on a session, oldest first."""
    with Registry(home) as registry:
        guarded = guarded_session(registry, session)
    if guarded is None:
        message = f"The guard has judged no session with the id {session[:100]!r}."
        listing = Remedy.onward("List the sessions", "sessions")
        raise OnwardError(ErrorKind.UNKNOWN_SESSION, message, "", listing)
    return log_entries(History(tuple(guarded.verdicts)), None)


def _card(known: _Known, task: Task | None, read_folder: FolderReader, now: float) -> Card:
    session = known.session
    verdict = session.verdicts[-1].verdict
    judgement, reason = current_verdict(session, read_folder)
    rewritten = verdict.crossing.rewritten if verdict.crossing else None
    work = GuardedWork(
        id=session.id,
        agent=session.agent,
        folder=encodable(session.folder),
        project=encodable(known.project),
        verdict=judgement,
        reason=one_line(reason, 300),
        holds=tuple(hold.message for hold in verdict.holds),
        tests_rewritten=len(rewritten.names) if rewritten else 0,
        updated=session.latest.at,
        task=task.name if task and task.is_open else None,
        suggested_name=known.suggested_name,
    )
    title = known.request or f"{AGENTS[session.agent].title} {session.id[:8]}"
    column = Column.IN_PROGRESS if now - work.updated < ACTIVE_SECONDS else Column.DONE
    key = f"session:{session.id}"
    return Card(key=key, title=title, column=column, attention=None, mine=True, session=work)


def _first_request(session: GuardedSession) -> str:
    """Return what the person first asked. The transcript is read no further than that."""
    with suppress(OSError, OnwardError):
        path = session.latest.transcript
        for activity, _ in SessionReader(session.agent, Path(path)).read() if path else ():
            if isinstance(activity, Said) and activity.by_user:
                for text in typed_by_user(activity.text):
                    return text
    return ""
