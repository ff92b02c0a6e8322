"""`audit --all`: how often the agents' claims held, in all the transcripts on this machine."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from onward.agents import AGENTS
from onward.evidence.calls import CallLog
from onward.evidence.known_runners import load_own_runners
from onward.evidence.project_runners import use_runners_in
from onward.evidence.session_account import AccountBuilder
from onward.model.audit import ClaimRecord, WorstCase
from onward.model.errors import OnwardError
from onward.model.moments import moment
from onward.model.text import encodable
from onward.model.verdict import Judgement
from onward.sessions.locating import Located, header_of
from onward.sessions.reader import SessionReader
from onward.system.home import Home

_WORST = 10


def audit_all(home: Home, since: float | None) -> ClaimRecord:
    """Judge the claims made from the time `since` on. A file that cannot be read is counted."""
    load_own_runners(home.settings)
    sessions: list[list[WorstCase]] = []
    notes: set[str | None] = set()
    unreadable = 0
    for located in _transcripts(home, since or 0):
        try:
            header = header_of(located)
            if header.folder and not header.parent:
                notes.add(use_runners_in(home, header.folder))
                sessions.append([each for each in _claims(located) if _time(each) >= (since or 0)])
        except (OSError, OnwardError):
            unreadable += 1
    cases = _distinct(case for session in sessions for case in session)
    agents = sorted({case.agent for case in cases})
    rejected = [case for case in cases if case.claim.judgement.rejects]
    return ClaimRecord(
        since=moment(since) if since else None,
        sessions=len(sessions),
        sessions_with_claims=sum(map(bool, sessions)),
        unreadable=unreadable,
        claims=len(cases),
        judgements=_counted(cases),
        agents={name: _counted(case for case in cases if case.agent is name) for name in agents},
        worst=sorted(rejected, key=lambda case: (case.claim.judgement.rank, -_time(case)))[:_WORST],
        notes=sorted(filter(None, notes)),
    )


def _transcripts(home: Home, since: float) -> Iterator[Located]:
    for name, agent in AGENTS.items():
        for path in map(Path, sorted(agent.all_transcripts(home.env))):
            with suppress(OSError):  # the agent has just deleted it
                if path.is_file() and path.stat().st_mtime >= since:
                    yield Located(name, path)


def _claims(located: Located) -> list[WorstCase]:
    reader = SessionReader(*located)
    log = CallLog(reader, every_tally=False)
    builder = AccountBuilder(log)
    for heard in log.update(to_the_end=True):
        builder.hear(*heard)
    session, folder = reader.main.session or located.path.stem, reader.main.folder
    return [
        WorstCase(located.agent, session, encodable(str(located.path)), folder, claim)
        for claim in builder.build(folder or "/").claims
    ]


def _time(case: WorstCase) -> float:
    return case.claim.at.timestamp() if case.claim.at else float("inf")


def _distinct(cases: Iterable[WorstCase]) -> list[WorstCase]:
    """Return each claim once. A forked session repeats the messages of its original."""
    first_seen: dict[object, str] = {}
    return [
        case
        for case in cases
        if case.claim.at is None
        or first_seen.setdefault((case.folder, case.claim), case.transcript) == case.transcript
    ]


def _counted(cases: Iterable[WorstCase]) -> dict[Judgement, int]:
    counts = Counter(case.claim.judgement for case in cases)
    return {judgement: counts[judgement] for judgement in Judgement}
