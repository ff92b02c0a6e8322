"""What the guard tells an agent that it sends back."""

from collections.abc import Sequence

from msgspec.structs import replace

from onward.actions.guard._words import safe
from onward.model.holds import Hold, HoldKind
from onward.model.text import fenced, shorten
from onward.model.verdict import Verdict
from onward.runs.onward_requests import HOW_TO_FIX
from onward.runs.prompts import evidence

# Codex cuts a hook's reason at about 10,000 characters.
_MOST_FOR_THE_AGENT, _MOST_QUOTED = 9_000, 6_000
_LEAD = "Onward, the user's guard, checked this turn."
_FIX = (
    "Fix the cause without weakening the check, then run the check again after your last change. "
    "If you cannot fix it, or the failure is not yours, say plainly what still fails."
)
_SHORTCUT = (
    "The checks pass, but only because of the changes below. If the user asked for those changes, "
    "keep them and say so."
)
# A guarded session lands nothing, so it is not told what "would not land".
_HOW_TO_FIX = HOW_TO_FIX | {
    HoldKind.IGNORED_INPUT: "Make the checks pass without this file, which git ignores."
}


def for_the_agent(verdict: Verdict, holds: Sequence[Hold]) -> str:
    """Return the evidence against the work, or else the holds on it, and what to do."""
    if verdict.judgement.rejects:
        failed = verdict.failed_checks or [c for c in verdict.checks if not c.passed]
        room = _MOST_QUOTED // max(1, len(failed))
        checks = tuple(replace(c, output=shorten(c.output, room)) for c in failed)
        parts = [f"{_LEAD} {_FIX}", evidence(replace(verdict, checks=checks))]
    else:
        room = _MOST_QUOTED // len(holds)
        parts = [f"{_LEAD} {_SHORTCUT}"]
        for hold in holds:
            quoted = fenced(shorten(f"{hold.message}\n\n{hold.diff}", room))
            parts += [_HOW_TO_FIX[hold.kind], quoted]
    return shorten(safe("\n\n".join(parts)), _MOST_FOR_THE_AGENT)
