"""What a task's history says about its hand-over. No I/O."""

from onward.model.entries import HandedOver, HandOverStage
from onward.model.history import History, last
from onward.model.transfer import Transit


def transit_of(history: History, *, is_delivering: bool) -> Transit | None:
    """Return how far the task's hand-over has come.

    A failed send that was undone counts as not delivered until anything else happens to the task.
    """
    if (sent := history.sent) is None:
        latest = last(history.own[-1:], HandedOver)
        return Transit.NOT_DELIVERED if latest and latest.stage is HandOverStage.FAILED else None
    if sent.acknowledged:
        return Transit.TAKEN
    if sent.declined:
        return Transit.DECLINED
    if sent.delivered:
        return Transit.OFFERED
    return Transit.SENDING if is_delivering else Transit.NOT_DELIVERED
