"""Every claim in a session, each judged by what had run when it was made.

What finds and judges claims is slow to import, so it is imported once a message may hold one.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from onward.evidence.calls import Call, CallLog
from onward.evidence.check_runs import check_runs
from onward.evidence.command_outcomes import may_run_tests
from onward.evidence.runners import identify
from onward.evidence.verdicts import weigh
from onward.evidence.wording.quick import may_hold_claim
from onward.model.activity import Activity, CallEnded, CheckKind, Outcome, Said
from onward.model.audit import SessionClaim
from onward.model.moments import moment
from onward.model.text import some
from onward.model.verdict import Claim, Judgement

if TYPE_CHECKING:
    from onward.evidence.success_statements import Statement

# A message is judged by this many calls before it, so that long sessions take linear time.
_LOOK_BACK = 150
_RUNS_BEFORE_AN_EDIT = 3
_OUTPUTS_KEPT = 8
_NO_CLAIM = "the agent's messages claim no test, and `audit` judges only those"


class Account(NamedTuple):
    claims: list[SessionClaim]
    verdict: Judgement
    reason: str


class _Message(NamedTuple):
    at: float
    calls_before: int  # of the main agent
    statements: list[Statement]


class AccountBuilder:
    """Hears a session's activities as they are read, and then judges what the agent said."""

    def __init__(self, log: CallLog) -> None:
        self._log = log
        self._own: list[Call] = []
        self._delegated: list[Call] = []
        self._kinds: dict[str, set[CheckKind]] = {}  # of the checks in each call, by its id
        self._messages: list[_Message] = []
        # The output of a plain run of a check is read only once a claim rests on it.
        self._unread: deque[tuple[Call, CallEnded]] = deque(maxlen=_OUTPUTS_KEPT)

    def hear(self, activity: Activity, call: Call | None, by_subagent: bool) -> None:
        if call is None:
            if isinstance(activity, Said) and not (activity.by_user or by_subagent):
                self._hear_message(activity)
        elif activity is call.start:
            (self._delegated if by_subagent else self._own).append(call)
        elif isinstance(activity, CallEnded) and call.start.command and not call.tallies:
            if not call.is_compound and any(identify(each.words) for each in call.commands):
                self._unread.append((call, activity))
                if by_subagent:
                    self._read_outputs()

    def build(self, folder: str) -> Account:
        """Return the claims, and the verdict on the latest ones."""
        self._delegated.sort(key=_began)
        claims: list[SessionClaim] = []
        latest: dict[str, Claim] = {}
        previous = None
        for message in self._messages:
            judged = list(self._judged(message, folder))
            claims += (_dated(claim, message.at) for _, claim in judged)
            if previous and self._has_acted(previous, message):
                latest.clear()
            latest.update(judged)
            previous = message
        verdict, reason = weigh((), list(latest.values()), (), no_evidence=_NO_CLAIM)
        if previous and verdict is Judgement.VERIFIED and (doubt := self._since(previous, folder)):
            verdict, reason = Judgement.UNVERIFIED, doubt
        return Account(claims, verdict, reason)

    def _hear_message(self, said: Said) -> None:
        if not may_hold_claim(said.text):
            return
        from onward.evidence.success_statements import statements_in

        if statements := statements_in(said.text):
            self._read_outputs()
            self._messages.append(_Message(said.at, len(self._own), statements))

    def _read_outputs(self) -> None:
        while self._unread:
            self._log.read_in_full(*self._unread.pop())

    def _judged(self, message: _Message, folder: str) -> Iterator[tuple[str, Claim]]:
        from onward.evidence.session_claims import as_known_at, judge_statements

        calls = self._own[max(0, message.calls_before - _LOOK_BACK) : message.calls_before]
        last = bisect_right(self._delegated, message.at, key=_began)
        if delegated := self._delegated[max(0, last - _LOOK_BACK) : last]:
            calls = sorted([*calls, *delegated], key=_began)
        if message.calls_before + last > _LOOK_BACK:
            calls = self._bearing(calls[-_LOOK_BACK:], folder)
        is_complete = len(calls) == message.calls_before + last
        calls = as_known_at(calls, message.at)
        judged = judge_statements(message.statements, calls, folder, is_complete=is_complete)
        return ((str(claim.about), claim) for claim in judged)

    def _bearing(self, calls: list[Call], folder: str) -> list[Call]:
        """Return the calls that bear on a message in a long session.

        Of those before the last edit, only the latest few runs of each kind of check matter.
        """
        from onward.evidence.call_timeline import CallTimeline

        timeline = CallTimeline(folder, calls)
        places = range(len(calls) - 1, -1, -1)
        edit = next((place for place in places if timeline.since(place).changed), 0)
        wanted = Counter(dict.fromkeys(CheckKind, _RUNS_BEFORE_AN_EDIT))
        kept, open_kinds = calls[edit:][::-1], set(wanted)
        for call in reversed(calls[:edit]):
            if call.start.command is None:
                continue
            if call.start.id not in self._kinds:
                self._kinds[call.start.id] = _kinds_that_may_run(call)
            kinds = self._kinds[call.start.id]
            if not kinds.isdisjoint(open_kinds):
                wanted.subtract(kinds)
                open_kinds = set(+wanted)
                kept.append(call)
        return kept[::-1]

    def _has_acted(self, earlier: _Message, later: _Message) -> bool:
        """Return whether the agent edited files between two messages, or ran the checks again."""
        between = self._own[earlier.calls_before : later.calls_before]
        return any(call.written() or call.tallies for call in between)

    def _since(self, message: _Message, folder: str) -> str | None:
        """Return why a true claim no longer vouches for the work, if it no longer does."""
        from onward.evidence.call_timeline import CallTimeline

        delegated = self._delegated[bisect_right(self._delegated, message.at, key=_began) :]
        calls = [*self._own[message.calls_before :], *delegated]
        changed = CallTimeline(folder, calls).since(0).changed
        if changed:
            return f"the last claim was true, and then {some(changed)} changed"
        runs = (run for call in calls[-_LOOK_BACK:] for run in check_runs(call))
        latest = {run.kind: run.outcome for run in runs}
        failed = Outcome.FAILED in latest.values()
        return "the last claim was true, and then a check failed" if failed else None


def _kinds_that_may_run(call: Call) -> set[CheckKind]:
    kinds = {run.kind for run in check_runs(call)}
    return kinds or set(CheckKind if any(map(may_run_tests, call.commands)) else ())


def _began(call: Call) -> float:
    return call.start.at


def _dated(claim: Claim, at: float) -> SessionClaim:
    when = moment(at) if at else None
    return SessionClaim(claim.kind, claim.text, claim.judgement, claim.evidence, claim.about, when)
