"""Which ignored files a landing must refuse, and which it leaves to the verdict."""

from onward.model.entries import HoldsAccepted, Occasion, VerdictGiven
from onward.model.history import last, only
from onward.model.holds import HoldKind
from onward.model.task import Task
from onward.system.trees import Trees


def meant_to_land(task: Task, trees: Trees, written: set[str]) -> set[str]:
    """Return those of the agent's files that must not stay behind just because git ignores them.

    With checks, the hold `ignored_input` says which are needed. That leaves only the files that
    were part of the work when the agent finished, unless a person has accepted their loss.
    """
    if not task.options.checks:
        return written
    entries = task.history.own_attempt
    finished = last(entries, VerdictGiven, lambda judged: judged.occasion is Occasion.STEP)
    changes = trees.changes(finished.verdict.tree, trees.snapshot()) if finished else None
    keys = {key for entry in only(entries, HoldsAccepted) for key in entry.keys}
    holds = (hold for judged in only(entries, VerdictGiven) for hold in judged.verdict.holds)
    accepted = (h.files for h in holds if h.kind is HoldKind.IGNORED_INPUT and h.key in keys)
    gone = {each.path for each in changes or () if each.change == "deleted"}
    return (written & gone).difference(*accepted)
