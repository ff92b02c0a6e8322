"""Reading the histories of guarded sessions, which have no task."""

import msgspec

from onward.model.entries import Entry, TurnJudged
from onward.model.guard import GuardedSession
from onward.model.history import History
from onward.store.registry import Registry
from onward.system.guard_names import SUBJECT_PREFIX, subject_of

_ENTRY = msgspec.json.Decoder(Entry)


def guarded_session(registry: Registry, session: str) -> GuardedSession | None:
    """Return the session with that id, if the guard has judged a turn of it."""
    return next(iter(_sessions(registry, "subject = ?", subject_of(session))), None)


def guarded_sessions(registry: Registry, since: float = 0) -> list[GuardedSession]:
    """Return the sessions with a turn that was judged after `since`, the latest first."""
    recent = "subject IN (SELECT subject FROM history WHERE subject GLOB ? AND at > ?)"
    found = _sessions(registry, recent, f"{SUBJECT_PREFIX}*", since)
    return sorted(found, key=lambda session: -session.latest.at)


def turns_on(registry: Registry, tree: str) -> list[TurnJudged]:
    """Return every session's turns that ended on exactly these files, the oldest first."""
    on_tree = "subject GLOB ? AND json_extract(record, '$.verdict.tree') = ?"
    found = _sessions(registry, on_tree, f"{SUBJECT_PREFIX}*", tree)
    return sorted((turn for each in found for turn in each.turns), key=lambda turn: turn.at)


def _sessions(registry: Registry, condition: str, *values: object) -> list[GuardedSession]:
    sql = f"SELECT subject, record FROM history WHERE {condition} ORDER BY number"
    entries: dict[str, list[Entry]] = {}
    with registry.database.explained():
        for subject, record in registry.database.query(sql, *values):
            entries.setdefault(subject, []).append(_ENTRY.decode(record))
    return [GuardedSession(History(tuple(each))) for each in entries.values()]
