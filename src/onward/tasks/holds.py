"""What a task's history says about its holds. No I/O."""

from onward.model.entries import HoldsAccepted, HoldsSentBack, Inspected, VerdictGiven
from onward.model.history import History, last, only
from onward.model.holds import Hold


def accepted_holds(history: History) -> set[str]:
    """Return the keys of the holds that a person has accepted on this machine."""
    return {key for entry in only(history.own, HoldsAccepted) for key in entry.keys}


def open_holds(history: History) -> tuple[Hold, ...]:
    """Return the holds of the last inspection and the last verdict that nobody has accepted."""
    inspected, judged = last(history.entries, Inspected), last(history.attempt, VerdictGiven)
    found = (*(inspected.holds if inspected else ()), *(judged.verdict.holds if judged else ()))
    accepted = accepted_holds(history)
    return tuple(hold for hold in found if hold.key not in accepted)


def holds_to_send_back(history: History, holds: tuple[Hold, ...]) -> tuple[Hold, ...]:
    """Return those of the holds that the agent can fix, and has not been asked to."""
    ours = (entry for entry in only(history.attempt, HoldsSentBack) if entry.sender is None)
    sent = {key for entry in ours for key in entry.keys}
    mendable = (hold for hold in holds if hold.kind.is_for_the_agent and not hold.is_from_base)
    return tuple(hold for hold in mendable if hold.key not in sent)
