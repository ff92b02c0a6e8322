"""Completing the agent's handoff after a step, with the facts, the verdict and the transcripts."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.evidence.session_digest import digest_session
from onward.handoff.checkout import Checkout
from onward.handoff.markdown import read_text
from onward.handoff.writing import Material, compose
from onward.model.errors import ErrorKind, OnwardError
from onward.model.handoff import Progress
from onward.model.holds import Hold
from onward.model.receipt import Receipt, Status
from onward.model.role import Role
from onward.model.run import Ending, State
from onward.model.session_digest import SessionDigest
from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Task
from onward.model.text import today
from onward.model.verdict import Judgement, Verdict
from onward.redaction.known_values import Known, known_to
from onward.runs import handoff_dir
from onward.runs.briefing import sessions_of_attempt, with_answers
from onward.sessions.locating import transcript_of
from onward.sessions.reader import SessionReader
from onward.system.files import write_atomically
from onward.tasks.next_run import work_role
from onward.tasks.standing import Standing

_VERDICT_IS = "The verdict is "
_PROGRESS = {
    State.DONE: Progress.COMPLETE,
    State.NEEDS_INPUT: Progress.BLOCKED,
    State.BLOCKED: Progress.BLOCKED,
    State.STOPPED: Progress.PAUSED,
}


class StepOutcome(Struct, frozen=True):
    """What a handoff says of the latest step."""

    role: Role
    receipt: Receipt | None
    verdict: Verdict | None
    ending: Ending | None = None  # None while the run goes on
    open_findings: tuple[str, ...] = ()  # of a review
    holds: tuple[Hold, ...] = ()
    differing: list[bytes] | None = None  # the files that differ from git's index, if just seen


def outcome_now(task: Task, now: Standing) -> StepOutcome:
    """Return what a handoff would say if it were written now, outside a run."""
    verdict, receipt = now.verdict, now.work.facts.receipt if now.work else None
    if verdict and now.tree_changed and verdict.judgement is Judgement.VERIFIED:
        verdict = Verdict(Judgement.STALE, "the files have changed since the last checks", None)
    ending = Ending(now.work_state) if now.work and not now.is_live else None
    return StepOutcome(work_role(task), receipt, verdict, ending, now.open_findings, now.holds)


def has_another_verdict(handoff: str, outcome: StepOutcome) -> bool:
    """Return whether the handoff gives a verdict that no longer holds, as after a `check`."""
    if outcome.verdict is None or _VERDICT_IS not in handoff:
        return False
    return f"{_VERDICT_IS}{_verdict_word(outcome.verdict, outcome.holds)}:" not in handoff


def digest_of_work(task: Task, env: Mapping[str, str]) -> SessionDigest:
    """Return the digest of the session that did the work, for the handoff after a review."""
    session = task.last_session(work_role(task))
    with suppress(OSError):
        if session and (path := transcript_of(session, env)):
            return digest_session(SessionReader(session.agent, path))
    return SessionDigest()


def complete_handoff(task: Task, outcome: StepOutcome, digest: SessionDigest, known: Known) -> None:
    """Add Onward's facts to the agent's handoff. One that cannot be read is left alone."""
    handoff_dir.prepare(task)
    text = handoff_text(task, outcome, digest, known)
    write_atomically(Path(task.handoff_dir, HANDOFF_FILE), text.encode())


def handoff_text(
    task: Task, outcome: StepOutcome, digest: SessionDigest, known: Known | None = None
) -> str:
    file, receipt = Path(task.handoff_dir, HANDOFF_FILE), outcome.receipt
    if file.is_symlink():
        raise OnwardError(ErrorKind.BAD_HANDOFF, f"{file} is a link.", "Remove it.")
    question = (
        [f"Get the user's answer to: {receipt.question}"] if receipt and receipt.question else []
    )
    if outcome.verdict and outcome.verdict.judgement is Judgement.VERIFIED:
        # an old failure would mislead once the work is verified
        digest = replace(digest, failing_command=None)
    known = known_to(task) if known is None else known
    transcripts = [each.transcript for each in sessions_of_attempt(task) if each.transcript]
    # A session that was returned to is listed once, in its latest place.
    transcripts = [*dict.fromkeys(reversed([*task.earlier_transcripts, *transcripts]))][::-1]
    material = Material(
        known=known,
        authored=read_text(file) if file.exists() else "",
        session=with_answers(digest, task.history, known),
        transcripts=transcripts,
        title=f"Handoff: {task.name}",
        status=_progress(outcome),
        steps_first=receipt is None or bool(question),
        state=tuple(_state(outcome)),
        steps=(*question, *(receipt.next_suggestions if receipt else ())),
        files=tuple(
            str(Path(task.folder, path)) for path in (receipt.artifacts if receipt else ())
        ),
    )
    unseen = (file, file.with_name(RECEIPT_FILE), *map(Path, task.pinned_files))
    return compose(material, Checkout(Path(task.folder), unseen, outcome.differing), today())


def _progress(outcome: StepOutcome) -> Progress | None:
    """Return the handoff's new status. A review or a finished plan says nothing of the work."""
    state = outcome.ending.state if outcome.ending else State.WORKING
    if outcome.role is Role.REVIEW or (state is State.DONE and outcome.role is not Role.IMPLEMENT):
        return None
    return _PROGRESS.get(state, Progress.IN_PROGRESS)


def _state(outcome: StepOutcome) -> Iterator[str]:
    receipt, verdict, ending = outcome.receipt, outcome.verdict, outcome.ending
    if receipt and receipt.status is not Status.UNKNOWN:
        yield f"The agent reported {receipt.status}: {receipt.summary}"
        yield from (f"It noted: {issue}" for issue in receipt.issues[:10])
    if verdict:
        yield f"{_VERDICT_IS}{_verdict_word(verdict, outcome.holds)}: {verdict.reason}."
        yield "That was when this was written. `onward status` has the current verdict."
        yield from (f"The check `{check.command}` {check.outcome}." for check in verdict.checks)
        yield from (finding.message for finding in verdict.findings)
    else:
        yield "There is no verdict: nothing here has been checked."
    yield from (f"It is held ({hold.kind}): {hold.message}" for hold in outcome.holds)
    yield from (f"A review found: {finding}" for finding in outcome.open_findings)
    if ending and ending.state is not State.DONE:
        yield f"The run ended as {ending.state}. {ending.problem.message if ending.problem else ''}"


def _verdict_word(verdict: Verdict, holds: tuple[Hold, ...]) -> str:
    is_held = holds and verdict.judgement is Judgement.VERIFIED
    return f"{Judgement.UNVERIFIED} while it is held" if is_held else verdict.judgement
