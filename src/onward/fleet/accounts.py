"""What a worker's checkpoints mean for the history at home. No I/O.

A remote run is one run here, however many workers had it.
"""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from onward.fleet.trust import Opened, Refusal, RefusedError
from onward.model import fleet
from onward.model.activity import Tokens
from onward.model.entries import (
    BaselineTaken,
    Entry,
    Inspected,
    MessagesDelivered,
    Occasion,
    RewriteReviewed,
    RunEnded,
    VerdictGiven,
)
from onward.model.errors import ErrorKind, Problem
from onward.model.history import Run, only
from onward.model.remedies import Remedy
from onward.model.run import Ending, Event, RunFacts, State
from onward.model.task import Session, Task
from onward.model.text import one_line
from onward.model.verdict import HIDDEN_CHECKS_AT_HOME, CheckResult, Judgement, Verdict
from onward.parcels.history import readable_entries

_GO_ON = Remedy.retry("Continue")


class Account:
    """A worker's account of a run, from one checkpoint."""

    def __init__(self, task: Task, run: Run, opened: Opened) -> None:
        assert opened.manifest.checkpoint
        self._task, self._run, self._manifest = task, run, opened.manifest
        self.checkpoint = opened.manifest.checkpoint
        self.host = one_line(self.checkpoint.host, 100) or "a worker"
        sent = {record.get("id") for record in opened.order.manifest.history or ()}
        self._added = [
            e for e in readable_entries(opened.manifest.history or ()) if e.id not in sent
        ]
        # The other agent took over from each of these.
        self._ended_at_a_limit = [each for each in only(self._added, RunEnded) if each.next_run]

    def entries(self) -> Iterator[Entry]:
        """Yield the entries for the history here.

        A baseline and a review of rewritten tests stay the worker's word, so no verdict here
        builds on them.
        """
        run, steps_before = self._run.id, 0
        for entry in map(without_logs, self._added):
            if isinstance(entry, RunEnded) and entry.next_run:
                steps_before += entry.facts.steps
            elif isinstance(entry, VerdictGiven):
                verdict, step = self._as_known_here(entry.verdict), steps_before + (entry.step or 0)
                yield VerdictGiven(verdict, Occasion.STEP, run, step, id=entry.id, at=entry.at)
            elif isinstance(entry, BaselineTaken | RewriteReviewed):
                yield replace(entry, run=run, sender=self.host)
            elif isinstance(entry, MessagesDelivered | Inspected):
                yield replace(entry, sender=None)

    def sessions(self) -> list[Session]:
        """Return the sessions. Their transcripts arrive only when the task comes home."""
        return [Session(s.agent, s.id, None, s.role, s.unusable) for s in self._manifest.sessions]

    def facts(self) -> RunFacts:
        """Return what the run has done and spent, with the findings from before it left."""
        latest = self._end.facts if self._end else self.checkpoint.progress.facts
        parts = [*(each.facts for each in self._ended_at_a_limit), latest]
        costs = [each.cost_usd for each in parts if each.cost_usd is not None]
        return replace(
            latest,
            steps=sum(each.steps for each in parts),
            cost_usd=sum(costs) if costs else None,
            tokens=Tokens.sum(each.tokens for each in parts),
            findings=tuple(dict.fromkeys((*self._run.facts.findings, *latest.findings))),
        )

    def ending(self) -> Ending | None:
        """Return how the run ended, or None if this is not its last checkpoint."""
        if (end := self._end) is None or end.state.is_live:
            return None
        problem = end.problem and replace(end.problem, remedies=(_GO_ON,))
        return Ending(end.state, problem)

    def events_after(self, told: Event | None) -> tuple[Event, ...]:
        events = self.checkpoint.events
        return events[events.index(told) + 1 :] if told in events else events

    @property
    def _end(self) -> RunEnded | None:
        ends = [each for each in only(self._added, RunEnded) if not each.next_run]
        return ends[-1] if ends and self.checkpoint.is_final else None

    def _as_known_here(self, verdict: Verdict) -> Verdict:
        """Return the verdict, but never `verified` while there are hidden checks to run."""
        if verdict.judgement.rejects or not self._task.options.hidden_checks:
            return verdict
        return replace(
            verdict,
            judgement=Judgement.UNVERIFIED,
            reason=f"{verdict.reason}, and the hidden checks have not run",
            findings=(*verdict.findings, HIDDEN_CHECKS_AT_HOME),
        )


def ending_without_checkpoint(outcome: fleet.Outcome | None, said: str | None) -> Ending:
    """Return the ending of a run that left the fleet with no last checkpoint.

    `said` is what the worker gave as the reason.
    """
    said = one_line(said or "", 2000)
    if outcome is None:
        message = "The Temporal server no longer knows the run."
        return _ended(State.FAILED, f"{message} Its work up to the last checkpoint is kept.")
    if outcome.ending is fleet.Ending.STOPPED:
        return Ending(State.STOPPED)
    if outcome.ending is fleet.Ending.KEPT:
        return _ended(
            State.BLOCKED, said or "The worker could not send its work, and keeps it.", outcome.code
        )
    if outcome.code in list(Refusal):
        return Ending(State.FAILED, _refusal_by_worker(Refusal(outcome.code)))
    return _ended(
        State.FAILED, said or "The run failed on its worker, whose log says why.", outcome.code
    )


def unusable_checkpoint(cause: str, kept: Path) -> Ending:
    """Return the ending of a run whose last checkpoint is not safe to install here."""
    message = f"The run's last checkpoint cannot be used. {cause}"
    advice = f"The task has the work from before it. The refused checkpoint is kept in {kept}."
    again = Remedy.retry("Continue, and tell the agent what to avoid")
    return Ending(State.FAILED, Problem.of(ErrorKind.BAD_PARCEL, message, advice, again))


def _refusal_by_worker(refusal: Refusal) -> Problem:
    advice = RefusedError(refusal).problem.advice
    message = f"The worker refused the run. {refusal.message}"
    return Problem.of(ErrorKind.BAD_PARCEL, message, advice, Remedy.retry("Then send it again"))


def _ended(state: State, message: str, code: str = "") -> Ending:
    kind = ErrorKind(code) if code in list(ErrorKind) else ErrorKind.LOST
    again = Remedy.retry("Continue from the last checkpoint")
    return Ending(state, Problem.of(kind, message, "", again))


def without_logs(entry: Entry) -> Entry:
    """Return the entry without the paths of its checks' logs, which are another machine's."""

    def cleared(checks: tuple[CheckResult, ...]) -> tuple[CheckResult, ...]:
        return tuple(replace(check, log="") for check in checks)

    if isinstance(entry, BaselineTaken):
        return replace(entry, checks=cleared(entry.checks))
    if isinstance(entry, VerdictGiven):
        return replace(entry, verdict=replace(entry.verdict, checks=cleared(entry.verdict.checks)))
    return entry
