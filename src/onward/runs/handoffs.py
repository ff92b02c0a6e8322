"""Completing the agent's handoff after a step, with the facts, the verdict and the transcripts."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from onward.handoff.checkout import Checkout
from onward.handoff.markdown import read_text
from onward.handoff.writing import Material, compose
from onward.model.errors import OnwardError
from onward.model.handoff import Progress
from onward.model.receipt import Status
from onward.model.run import Ending, Run, State
from onward.model.session_digest import SessionDigest
from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Role, Task
from onward.model.text import today
from onward.runs import handoff_dir
from onward.system.files import write_atomically

_PROGRESS = {
    State.DONE: Progress.COMPLETE,
    State.NEEDS_INPUT: Progress.BLOCKED,
    State.BLOCKED: Progress.BLOCKED,
    State.STOPPED: Progress.PAUSED,
}


def complete_handoff(task: Task, run: Run, story: SessionDigest, ending: Ending | None) -> None:
    """Raises OnwardError, leaving the file alone, if the agent's text cannot be read."""
    handoff_dir.prepare(task)
    text = handoff_text(task, run, story, ending)
    write_atomically(Path(task.handoff_dir, HANDOFF_FILE), text.encode())


def handoff_text(task: Task, run: Run, story: SessionDigest, ending: Ending | None) -> str:
    file, receipt = Path(task.handoff_dir, HANDOFF_FILE), run.receipt
    if file.is_symlink():
        raise OnwardError("bad_handoff", f"{file} is a link.", "Remove it.")
    question = (
        [f"Get the user's answer to: {receipt.question}"] if receipt and receipt.question else []
    )
    if run.is_verified:
        story = replace(story, failing_command=None)  # it would only mislead
    material = Material(
        authored=read_text(file) if file.exists() else "",
        story=story,
        transcripts=[each.transcript for each in task.sessions if each.transcript],
        title=f"Handoff: {task.name}",
        status=_progress(task, ending),
        steps_first=receipt is None or bool(question),
        state=tuple(_state(run, ending)),
        steps=(*question, *(receipt.next_suggestions if receipt else ())),
        files=tuple(
            str(Path(task.folder, path)) for path in (receipt.artifacts if receipt else ())
        ),
    )
    checkout = Checkout(Path(task.folder), unseen=(file, file.with_name(RECEIPT_FILE)))
    return compose(material, checkout, today())


def _progress(task: Task, ending: Ending | None) -> Progress | None:
    """That a plan or a review is done says nothing of the work, so the status stays."""
    state = ending.state if ending else State.WORKING
    if state is State.DONE and task.role is not Role.IMPLEMENT:
        return None
    return _PROGRESS.get(state, Progress.IN_PROGRESS)


def _state(run: Run, ending: Ending | None) -> Iterator[str]:
    receipt, verdict = run.receipt, run.verdict
    if receipt and receipt.status is not Status.UNKNOWN:
        yield f"The agent reported {receipt.status}: {receipt.summary}"
        yield from (f"It noted: {issue}" for issue in receipt.issues[:10])
    if verdict:
        yield f"The verdict is {verdict.judgement}: {verdict.reason}."
        yield from (f"The check `{check.command}` {check.outcome}." for check in verdict.checks)
        yield from (finding.message for finding in verdict.findings)
    else:
        yield "There is no verdict: nothing here has been checked."
    if ending and ending.state is not State.DONE:
        yield f"The run ended as {ending.state}. {ending.problem.message if ending.problem else ''}"
