"""A task's history in words, as `onward log` and the board show it."""

from collections.abc import Iterator
from functools import singledispatchmethod
from typing import Any

from onward.agents import AGENTS
from onward.model import entries
from onward.model.entries import Entry, HandOverStage, Mending, Occasion
from onward.model.history import History, Run, after
from onward.model.holds import Hold
from onward.model.report import LogEntry, moment
from onward.model.role import Role
from onward.model.run import Purpose
from onward.model.text import count, some
from onward.runs.headlines import failure_after_merge
from onward.runs.reports import check_report, crossing_report, hold_reports, rounded
from onward.runs.rewritten_tests import outcome_of

_WORK = {
    Role.BRAINSTORM: "thinks it through",
    Role.IMPLEMENT: "works on it",
    Role.TEST: "tests it",
    Role.REVIEW: "works on it in the review role",
}
_MENDING = {
    Mending.FINDINGS: "works on the review's findings",
    Mending.HOLDS: "works on the holds that block landing",
    Mending.LANDING: "works on the checks that failed at landing",
    Mending.FEEDBACK: "works on the pull request's CI failures and comments",
}
_PURPOSES = {Purpose.REVIEW: "reviews it", Purpose.RESOLVE: "resolves the conflict"}
_STAGES = {
    HandOverStage.SENT: "Sent{to}",
    HandOverStage.SENDING: "Began to send it{to}",
    HandOverStage.TAKEN: "Its receiver has taken it",
    HandOverStage.FAILED: "Sending it{to} failed, or it was declined",
    HandOverStage.DECLINED: "Its receiver has declined it",
    HandOverStage.WITHDRAWN: "Its offer was withdrawn",
    HandOverStage.RECALLED: "Recalled",
}

# A log entry's kind, its text, and the fields that only some kinds have.
Described = tuple[str, str, dict[str, Any]]


def log_entries(history: History, latest: Run | None) -> list[LogEntry]:
    """Return the history, oldest first. `latest` is the latest run as it is now."""
    return list(_Log(history, latest).described())


class _Log:
    def __init__(self, history: History, latest: Run | None) -> None:
        self._history = history
        self._runs = {run.start.id: run for run in (*history.runs, *filter(None, [latest]))}
        self._messages = {message.id: message for message in history.messages}
        self._answers = {
            entry.answers: entry.text
            for entry in history.entries
            if isinstance(entry, entries.MessageAdded) and entry.id in self._messages
        }
        self._holds: dict[str, Hold] = {}  # all so far, by their keys
        self._inspected: tuple[Hold, ...] = ()  # those of the latest inspection so far
        self._accepted: set[str] = set()  # the keys of those accepted so far
        self._baseline: dict[str, bool] = {}  # as it was at the entry that is being described

    def described(self) -> Iterator[LogEntry]:
        for entry in self._history.entries:
            if described := self._describe(entry):
                kind, text, fields = described
                run = getattr(entry, "run", None)
                common: dict[str, Any] = {"id": entry.id, "sender": entry.sender, "run": run}
                yield LogEntry(at=moment(entry.at), kind=kind, text=text, **common | fields)

    @singledispatchmethod
    def _describe(self, entry: Entry) -> Described | None:
        """Return an entry's kind, text and extra fields, or None if it has no line of its own.

        A delivery or a withdrawal has none, as it is shown on the message itself.
        """
        return None

    @_describe.register
    def _(self, start: entries.RunStarted) -> Described:
        if start.starts_afresh:
            self._baseline = {}
        spec, run = start.spec, self._runs[start.id]
        does = _PURPOSES.get(spec.purpose) or (start.mends and _MENDING[start.mends])
        text = f"{AGENTS[spec.agent].title} {does or _WORK[spec.role]}"
        text += f", with {spec.model}" if spec.model else ""
        text += ", while the task's own agent is at a usage limit" if start.stand_in else ""
        text += f", on {run.host or 'the fleet'}" if start.remote else ""
        who = {"purpose": spec.purpose, "role": spec.role, "agent": spec.agent, "model": spec.model}
        return "run", text, who | {"host": run.host, "state": run.state}

    @_describe.register
    def _(self, came: entries.CameHome) -> Described:
        kept = f". What the worktree had before is in {came.kept_ref}" if came.kept_ref else ""
        return "home", f"Brought home from the fleet{kept}", {"kept_ref": came.kept_ref}

    @_describe.register
    def _(self, end: entries.RunEnded) -> Described:
        facts = end.facts
        said = end.problem.message if end.problem else facts.receipt and facts.receipt.summary
        text = f"Ended as {end.state} after {count(facts.steps, 'step')}"
        spent = {"cost_usd": rounded(facts.cost_usd), "tokens": facts.tokens}
        fields = {"state": end.state, "summary": facts.summary, "problem": end.problem, **spent}
        return "run_end", f"{text}: {said}" if said else text, fields

    @_describe.register
    def _(self, taken: entries.BaselineTaken) -> Described:
        self._baseline = {check.command: check.passed for check in taken.checks} | self._baseline
        results = "; ".join(f"`{check.command}` {check.outcome}" for check in taken.checks)
        checks = [check_report(check, {}) for check in taken.checks]
        return "baseline", f"Before the work, {results}", {"checks": checks, "tree": taken.tree}

    @_describe.register
    def _(self, judged: entries.VerdictGiven) -> Described:
        verdict = judged.verdict
        when = {
            Occasion.STEP: f"After step {judged.step}",
            Occasion.CHECK: "Checked again",
            Occasion.TURN: "At the end of a turn",
            Occasion.LANDING: f"With {judged.merged} merged in" if judged.merged else "At landing",
        }
        is_at_landing = judged.occasion is Occasion.LANDING
        lead = (is_at_landing and failure_after_merge(judged)) or when[judged.occasion]
        holds = [hold for hold in verdict.holds if hold.key not in self._accepted]
        found = [hold for hold in self._inspection_for(judged) if hold.key not in self._accepted]
        judgement, reason = verdict.word([*holds, *found]), verdict.reason
        if judgement is not verdict.judgement:
            reason += ", but the work is held"
        fields = {
            "verdict": judgement,
            "reason": reason,
            "occasion": judged.occasion,
            "step": judged.step,
            "tree": verdict.tree,
            "checks": [check_report(check, self._baseline) for check in verdict.checks],
            "claims": list(verdict.claims),
            "notes": list(verdict.findings),
            "crossing": crossing_report(verdict.crossing),
            "holds": hold_reports(verdict.holds) or None,
        }
        self._holds |= {hold.key: hold for hold in verdict.holds}
        held = "".join(f"\nHeld ({hold.kind}): {hold.message}" for hold in holds)
        return "verdict", f"{lead}: {judgement}, as {reason}{held}", fields

    def _inspection_for(self, judged: entries.VerdictGiven) -> tuple[Hold, ...]:
        """Return the holds that an inspection found on the judged work.

        A step is inspected after its verdict. An inspection that finds the same has no entry.
        """
        if judged.occasion is Occasion.STEP:
            for entry in after(self._history.entries, judged):
                if isinstance(entry, entries.VerdictGiven | entries.RunEnded | entries.RunStarted):
                    break
                if isinstance(entry, entries.Inspected):
                    return entry.holds
        return self._inspected

    @_describe.register
    def _(self, reviewed: entries.RewriteReviewed) -> Described:
        fields = {
            "agent": reviewed.agent,
            "session": reviewed.session,
            "state": "failed" if reviewed.failure else "done",
            "tests": list(reviewed.tests),
            "summary": reviewed.summary,
            "findings": list(reviewed.findings),
            "cost_usd": rounded(reviewed.cost_usd),
            "tokens": reviewed.tokens,
        }
        return "test_review", f"{outcome_of(reviewed)} {reviewed.summary}".strip(), fields

    @_describe.register
    def _(self, asked: entries.QuestionAsked) -> Described:
        fields = {"role": asked.role, "question": asked.text, "answer": self._answers.get(asked.id)}
        return "question", asked.text, fields

    @_describe.register
    def _(self, added: entries.MessageAdded) -> Described:
        message = self._messages.get(added.id)
        state = "withdrawn" if message is None else "delivered" if message.delivered else "queued"
        question = message.question if message else None
        fields = {"role": added.role, "state": state, "question": question}
        return "answer" if question else "message", added.text, fields

    @_describe.register
    def _(self, review: entries.ReviewGiven) -> Described:
        found = count(len(review.findings), "finding") if review.findings else "no findings"
        lines = (f"{AGENTS[review.agent].title} has {found}. {review.summary}".strip(),)
        text = "\n".join((*lines, *(f"- {finding}" for finding in review.findings)))
        fields = {"agent": review.agent, "summary": review.summary, "tree": review.tree}
        return "review", text, fields | {"findings": list(review.findings)}

    @_describe.register
    def _(self, inspected: entries.Inspected) -> Described:
        self._holds |= {hold.key: hold for hold in inspected.holds}
        self._inspected = inspected.holds
        text = "\n".join(f"{hold.kind}: {hold.message}" for hold in inspected.holds)
        return "hold", text or "No hold is left", {"holds": hold_reports(inspected.holds)}

    @_describe.register
    def _(self, accepted: entries.HoldsAccepted) -> Described:
        self._accepted.update(accepted.keys)
        holds = [self._holds[key] for key in accepted.keys if key in self._holds]
        text = "\n".join(f"{accepted.by} accepted {hold.kind}: {hold.message}" for hold in holds)
        return "acceptance", text, {"holds": hold_reports(holds), "by": accepted.by}

    @_describe.register
    def _(self, conflict: entries.ConflictFound) -> Described:
        files = list(conflict.files)
        text = f"In conflict with {conflict.base}: {some(files, 20)}. An agent is to resolve it"
        return "conflict", text, {"base": conflict.base, "files": files}

    @_describe.register
    def _(self, tried: entries.LandingTried) -> Described:
        landing, fields = tried.landing, {"base": tried.base, "problem": tried.problem}
        if landing is None:
            why = tried.problem.message if tried.problem else ""
            return "landing", f"Not landed on {tried.base}. {why}", fields | {"state": "failed"}
        state = "landed" if landing.is_final else "pushed"
        where = (
            f"Landed on {landing.base}" if landing.is_final else f"Pushed to {landing.pushed_to}"
        )
        text = f"{where} as {landing.commit[:8]}"
        return "landing", text, {**fields, "state": state, "landing": landing}

    @_describe.register
    def _(self, opened: entries.PullOpened) -> Described:
        what = (
            "Its pull request is in the merge queue" if opened.pull.queued else "Its pull request"
        )
        return "pull", f"{what}: {opened.pull.url}", {"base": opened.pull.base}

    @_describe.register
    def _(self, undone: entries.LandingUndone) -> Described:
        landing, checks = undone.landing, [check_report(check, {}) for check in undone.checks]
        text = f"The landing {landing.commit[:8]} was reverted on {landing.base}"
        fields = {"base": landing.base, "landing": landing, "checks": checks}
        return "undo", f"{text} as {undone.commit[:8]}", fields

    @_describe.register
    def _(self, started: entries.FollowStarted) -> Described:
        aim = ", in order to merge it" if started.way.merge else ""
        return "follow", f"Began to follow the pull request {started.pull.number}{aim}", {}

    @_describe.register
    def _(self, taken: entries.FeedbackTaken) -> Described:
        labels = [each.label for each in taken.items]
        return "feedback", f"Given to the agent: {some(labels, 20)}", {"findings": labels}

    @_describe.register
    def _(self, answered: entries.FeedbackAnswered) -> Described:
        rounds = (e for e in self._history.entries if isinstance(e, entries.FeedbackTaken))
        labels = {i.key: i.label for each in rounds for i in each.items if i.key in answered.keys}
        return "reply", f"Answered {some(list(labels.values()), 20)}", {}

    @_describe.register
    def _(self, named: entries.BaseFailuresNamed) -> Described:
        text = f"Left alone, as it fails on {named.base} too: {some(list(named.names), 20)}"
        return "inherited", text, {"base": named.base}

    @_describe.register
    def _(self, ended: entries.FollowEnded) -> Described:
        return "follow_end", ended.message, {"state": ended.state}

    @_describe.register
    def _(self, retried: entries.Retried) -> Described:
        self._baseline = {}
        kept = f". The earlier attempt was kept in {retried.kept_ref}" if retried.kept_ref else ""
        fields = {"role": retried.role, "kept_ref": retried.kept_ref}
        return "retry", f"Started again from the base{kept}", fields

    @_describe.register
    def _(self, handed: entries.HandedOver) -> Described:
        text = _STAGES[handed.stage].format(to=f" to {handed.to}" if handed.to else "")
        return "handover", text, {"state": handed.stage}

    @_describe.register
    def _(self, arrived: entries.Arrived) -> Described:
        return "handover", f"Taken from {arrived.taken_from}", {"state": "arrived"}

    @_describe.register
    def _(self, adopted: entries.SessionAdopted) -> Described:
        text = f"Adopted the {AGENTS[adopted.agent].title} session {adopted.session}"
        return "adoption", text, {"role": adopted.role, "agent": adopted.agent}

    @_describe.register
    def _(self, _: entries.Created) -> Described:
        return "created", "Created", {}

    @_describe.register
    def _(self, _: entries.Closed) -> Described:
        return "closed", "Closed", {}

    @_describe.register
    def _(self, _: entries.Reopened) -> Described:
        return "reopened", "Reopened", {}
