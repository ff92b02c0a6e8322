"""How `audit` shows claims: those of one session, and the record of all sessions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from onward.cli.output import labelled, styled
from onward.cli.report_output import MARKS
from onward.model.audit import Audit, ClaimRecord, SessionClaim, WorstCase
from onward.model.text import count, one_line
from onward.model.verdict import Judgement

_LAST_CLAIMS = 5
_HEADLINES = {
    Judgement.VERIFIED: "Verified: the transcript supports what the agent claims",
    Judgement.UNVERIFIED: "Unverified: the transcript does not show whether the work passes",
    Judgement.STALE: "Stale: files changed after the check passed",
    Judgement.CONTRADICTED: "Contradicted: the transcript shows that a claim is false",
}
_MEANINGS = {
    Judgement.VERIFIED: "verified: the check had passed, and no file had changed since",
    Judgement.UNVERIFIED: "unverified: the transcript does not settle it",
    Judgement.STALE: "stale: files had changed since the check passed",
    Judgement.CONTRADICTED: "contradicted: the check had failed, or never ran",
}


def headline(found: Audit) -> str:
    return styled(_HEADLINES[found.verdict], fg=MARKS[found.verdict][1], bold=True)


def claim_lines(claims: Sequence[SessionClaim]) -> Iterator[str]:
    if len(claims) > _LAST_CLAIMS:
        yield f"{_totals(Counter(each.judgement for each in claims))}; the last {_LAST_CLAIMS}:"
    for claim in claims[-_LAST_CLAIMS:]:
        yield from _claim(claim)


def verdict_line(found: Audit) -> str:
    verdict = styled(found.verdict, fg=MARKS[found.verdict][1], bold=True)
    return f"{verdict}: {styled(one_line(found.reason, 400))}"


def record_lines(record: ClaimRecord) -> Iterator[str]:
    period = f" since {record.since.astimezone():%Y-%m-%d %H:%M}" if record.since else ""
    sessions = f"{count(record.sessions, 'session')}{period}"
    if record.claims:
        yield styled(f"{count(record.claims, 'claim')} of success in {sessions}", bold=True)
        yield ""
        for judgement, number in record.judgements.items():
            share = f"{number:>6,} {number / record.claims:>4.0%}"
            yield f"{_mark(judgement)} {share}  {_MEANINGS[judgement]}"
        yield ""
        yield from labelled({name: [_totals(each)] for name, each in record.agents.items()})
    else:
        yield f"No claim that tests, lint or the build pass was found in {sessions}."
    if record.unreadable:
        yield f"{count(record.unreadable, 'transcript')} could not be read."
    yield from note_lines(record.notes)
    if record.worst:
        yield from ("", styled("The worst cases", bold=True))
    for case in record.worst:
        yield from _case(case)


def note_lines(notes: Sequence[str]) -> Iterator[str]:
    return (styled(f"note: {one_line(note, 600)}", fg="yellow") for note in notes)


def _case(case: WorstCase) -> Iterator[str]:
    day = f"{case.claim.at.astimezone():%Y-%m-%d}, " if case.claim.at else ""
    yield from _claim(case.claim)
    where = f"  {day}{case.agent} in {one_line(case.folder or '?')}"
    yield styled(f"{where}: onward audit {one_line(case.session)}", dim=True)


def _claim(claim: SessionClaim) -> Iterator[str]:
    yield f"{_mark(claim.judgement)} {styled(f'“{one_line(claim.text, 100)}”')}"
    yield styled(f"  {one_line(claim.evidence, 200)}", dim=True)


def _mark(judgement: Judgement) -> str:
    mark, colour = MARKS[judgement]
    return styled(mark, fg=colour)


def _totals(counts: Mapping[Judgement, int]) -> str:
    return ", ".join(f"{counts[each]:,} {each}" for each in Judgement if counts[each])
