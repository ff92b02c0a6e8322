"""Summing up a session: what was really done, whatever was said."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from onward.evidence.calls import Call, CallLog
from onward.evidence.check_runs import kind_of, true_outcome
from onward.evidence.runner_totals import Reading
from onward.evidence.session_account import AccountBuilder
from onward.model.activity import Activity, Compacted, Notice, Outcome, Said, SkillLoaded
from onward.model.audit import Audit, CommandAudit, DenialAudit, Moment
from onward.model.moments import moment
from onward.model.session_digest import typed_by_user
from onward.model.text import one_line
from onward.sessions.reader import SessionReader

_SHOWN = 300


class _Summary(Struct, gc=False):
    """What the audit says of one call."""

    reading: Reading  # of its output. A later claim may have that read in full
    written: list[str]
    command: CommandAudit | None


def audit_session(reader: SessionReader, *, with_timeline: bool) -> Audit:
    log = CallLog(reader, every_tally=False)
    builder = AccountBuilder(log)
    request, compactions = None, 0
    timeline: list[tuple[float, Call | Moment]] = []
    ended: dict[str, _Summary] = {}
    for activity, call, by_subagent in log.update(to_the_end=True):
        builder.hear(activity, call, by_subagent)
        if call is not None:
            if with_timeline and activity is call.start:
                timeline.append((call.start.at, call))
            elif activity is not call.start:  # now, while another core may still be parsing
                ended[call.start.id] = _summary(call)
            continue
        if isinstance(activity, Said):
            request = request or (_users_words(activity.text) if activity.by_user else None)
        elif isinstance(activity, Compacted):
            compactions += 1
        if with_timeline and (told := moment_of(activity, by_subagent=by_subagent)):
            timeline.append((told.at.timestamp() if told.at else 0, told))
    calls = log.calls
    summaries = [_summary(call, ended.get(call.start.id)) for call in calls]
    tools = tools_used(calls)
    account = builder.build(reader.main.folder or "/")
    return Audit(
        agent=reader.agent,
        session=reader.main.session or reader.path.stem,
        transcript=str(reader.path),
        folder=reader.main.folder,
        request=request or None,
        tools=tools,
        mcp_calls={name: number for name, number in tools.items() if name.startswith("mcp__")},
        skills=log.skills(),
        files_read=_distinct(
            p for c in calls if c.outcome is Outcome.PASSED for p in c.start.reads
        ),
        files_written=_distinct(path for each in summaries for path in each.written),
        commands=[each.command for each in summaries if each.command],
        denials=[DenialAudit(c.denial.tool, c.denial.detail) for c in calls if c.denial],
        claims=account.claims,
        verdict=account.verdict,
        reason=account.reason,
        tokens=reader.tokens,
        compactions=compactions,
        damaged_lines=reader.damaged_lines,
        timeline=_in_order(timeline, merge=len(reader.paths) > 1) if with_timeline else None,
    )


def tools_used(calls: Iterable[Call]) -> dict[str, int]:
    return dict(Counter(call.start.tool for call in calls).most_common())


def moment_of(activity: Activity, *, by_subagent: bool) -> Moment | None:
    """Return the timeline's entry for an activity, or None for a call: see `call_moment`."""
    match activity:
        case Said(text, at, by_user=False):
            kind = "agent"
        case Said(prompt, at):
            typed = _users_words(prompt)
            kind, text = ("user", typed) if typed else ("notice", "Onward prompted the agent.")
        case SkillLoaded(text, at):
            kind = "skill"
        case Notice(text, at):
            kind = "notice"
        case Compacted(at):
            kind, text = "compaction", "The conversation was compacted."
        case _:
            return None
    return Moment(moment(at) if at else None, kind, one_line(text, _SHOWN), by_subagent)


def _users_words(prompt: str) -> str:
    return one_line(" ".join(typed_by_user(prompt)), _SHOWN)


def call_moment(call: Call) -> Moment:
    at, text = call.start.at, one_line(f"{call.start.tool} {call.start.detail}", _SHOWN)
    outcome = true_outcome(call)
    return Moment(
        moment(at) if at else None, "call", text, call.by_subagent, outcome, _notes(call, outcome)
    )


def _in_order(timeline: list[tuple[float, Call | Moment]], *, merge: bool) -> list[Moment]:
    """Return the timeline's moments. One file is in order already; several are merged by time."""
    ordered = sorted(timeline, key=lambda entry: entry[0]) if merge else timeline
    return [call_moment(each) if isinstance(each, Call) else each for _, each in ordered]


def _summary(call: Call, earlier: _Summary | None = None) -> _Summary:
    if earlier and earlier.reading is call.reading:
        return earlier
    command = None if call.start.command is None else _command(call)
    return _Summary(call.reading, call.written(), command)


def _command(call: Call) -> CommandAudit:
    outcome = true_outcome(call)
    return CommandAudit(
        call.start.command or "", outcome, call.exit_code, _notes(call, outcome), kind_of(call)
    )


def _notes(call: Call, outcome: Outcome) -> tuple[str, ...]:
    applying = (
        call.denial and "denied",
        call.timed_out and "timed_out",
        call.background and "background",
        call.by_subagent and "subagent",
        outcome is not call.outcome and "exit_code_hidden",
    )
    return tuple(note for note in applying if isinstance(note, str))


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
