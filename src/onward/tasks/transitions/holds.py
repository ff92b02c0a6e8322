"""Recording what an inspection finds, and what the agent and a person do about it."""

from collections.abc import Iterable

from msgspec.structs import replace

from onward.model.entries import HoldsAccepted, HoldsSentBack, Inspected, RewriteReviewed
from onward.model.history import last, only
from onward.model.holds import Hold, HoldKind, Stash
from onward.model.task import Task
from onward.store.registry import Registry
from onward.tasks.holds import accepted_holds
from onward.tasks.transitions._change import change


def record_inspection(
    registry: Registry, task: Task, holds: tuple[Hold, ...], stashes: tuple[Stash, ...]
) -> Task:
    """Record the holds on the work. If they are the same as before, there is no new entry."""
    earlier = last(task.history.entries, Inspected)
    is_same = (earlier.holds == holds and not earlier.sender) if earlier else not holds
    if is_same and stashes == task.tracked.stashes:
        return task
    entries = [] if is_same else [Inspected(holds)]
    return change(registry, task, *entries, tracked=replace(task.tracked, stashes=stashes))


def record_wrong_code(registry: Registry, task: Task, holds: Iterable[Hold]) -> Task:
    """Replace the holds about wrong code, which are known before any work. The others stay."""
    earlier = last(task.history.entries, Inspected)
    known = earlier.holds if earlier else ()
    found = (*(hold for hold in known if hold.kind is not HoldKind.WRONG_CODE), *holds)
    return task if set(found) == set(known) else change(registry, task, Inspected(found))


def record_rewrite_review(registry: Registry, task: Task, reviewed: RewriteReviewed) -> Task:
    return change(registry, task, reviewed)


def send_back(registry: Registry, task: Task, holds: Iterable[Hold]) -> Task:
    """Record that the agent is asked to mend these holds. It is asked only once."""
    return change(registry, task, HoldsSentBack(tuple(hold.key for hold in holds)))


def accept(registry: Registry, task: Task, holds: Iterable[Hold], by: str) -> Task:
    return change(registry, task, HoldsAccepted(tuple(hold.key for hold in holds), by))


def accept_as_in(registry: Registry, task: Task, others: Iterable[Task]) -> Task:
    """Record what a person has accepted for other tasks, whose work this one carries."""
    known = accepted_holds(task.history)
    theirs = (entry for other in others for entry in only(other.history.own, HoldsAccepted))
    new = [HoldsAccepted(each.keys, each.by) for each in theirs if not known.issuperset(each.keys)]
    return change(registry, task, *new) if new else task
