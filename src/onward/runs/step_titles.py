"""The line with which a step begins in the run's log."""

from onward.model.entries import Mending, RunStarted
from onward.model.run import Purpose
from onward.runs.decisions import Request

_STEP_REASONS = {
    None: "",
    Request.MEND: ": sent back with the evidence",
    Request.LIFT_HOLDS: ": sent back to fix its holds",
    Request.GO_ON: ": going on",
    Request.CLARIFY: ": asked what blocks it",
    Request.RECEIPT: ": asked for its receipt",
}
_MENDING = {
    None: "",
    Mending.FINDINGS: ": given the review's findings",
    Mending.HOLDS: ": given the holds that block landing",
    Mending.LANDING: ": given the checks that failed at landing",
    Mending.FEEDBACK: ": given the pull request's CI failures and comments",
}


def step_title(number: int, request: Request | None, start: RunStarted) -> str:
    why = _STEP_REASONS[request] if request or number > 1 else _opening(start)
    return f"Step {number}{why}"


def _opening(start: RunStarted) -> str:
    """Say what a run's first step is for, if Onward has asked for it."""
    if start.spec.purpose is Purpose.RESOLVE:
        return ": resolving the conflict"
    return _MENDING[start.mends]
