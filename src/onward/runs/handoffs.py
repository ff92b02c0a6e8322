"""Completing the agent's handoff after a step, with the facts, the verdict and the transcripts."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.evidence.session_digest import digest_session
from onward.handoff.checkout import Checkout
from onward.handoff.markdown import read_text
from onward.handoff.writing import Material, compose, with_state_replaced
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

# How the lines start that a later verdict replaces.
_ABOUT_A_VERDICT = ("The verdict is ", "The check `", "It is held (", "There is no verdict:")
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


def with_current_verdict(handoff: str, task: Task, now: Standing) -> str:
    """Return the handoff with the task's verdict as it is now, as after a `check` or an edit.

    Nothing else changes, so a reader can still tell what has happened since it was written.
    """
    if not (verdict := now.verdict):
        return handoff
    if now.tree_changed and verdict.judgement is Judgement.VERIFIED:
        verdict = Verdict(Judgement.STALE, "the files have changed since the last checks", None)
    lines = [*_about_verdict(verdict, now.holds), *_about_holds(now.holds)]
    if lines[0].partition(":")[0] + ":" in handoff:
        return handoff
    return with_state_replaced(handoff, _ABOUT_A_VERDICT, lines, known_to(task))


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
        yield from _about_verdict(verdict, outcome.holds)
        yield "The verdict may have changed since this was written. See `onward status`."
        yield from (finding.message for finding in verdict.findings)
    else:
        yield "There is no verdict: nothing here has been checked."
    yield from _about_holds(outcome.holds)
    yield from (f"A review found: {finding}" for finding in outcome.open_findings)
    if ending and ending.state is not State.DONE:
        yield f"The run ended as {ending.state}. {ending.problem.message if ending.problem else ''}"


def _about_verdict(verdict: Verdict, holds: tuple[Hold, ...]) -> Iterator[str]:
    word = verdict.word(holds)
    because_held = "" if word is verdict.judgement else " while it is held"
    yield f"The verdict is {word}{because_held}: {verdict.reason}."
    yield from (f"The check `{check.command}` {check.outcome}." for check in verdict.checks)


def _about_holds(holds: tuple[Hold, ...]) -> Iterator[str]:
    return (f"It is held ({hold.kind}): {hold.message}" for hold in holds)
