"""`accept`: a person lifts holds, for the content that they were shown and for no other."""

from collections.abc import Collection

from onward.actions.task._caller import caller_of
from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import follow_move
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._task_lock import task_lock
from onward.actions.task.find import find_tasks
from onward.evidence.holds.inspection import inspect
from onward.model.errors import ErrorKind, OnwardError
from onward.model.holds import Hold
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.verdict import Finding
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import accept, record_inspection


def holds_to_accept(home: Home, name: str, owner: str | None) -> list[Hold]:
    """Inspect the work as it is now, and return the holds that stand."""
    with Registry(home) as registry:
        _require_a_person(registry)
        with task_lock(registry, name, "being inspected") as (_, task):
            require_available(registry, task, owner)
            found = inspect(home, follow_move(task, Choices()))
            task = record_inspection(registry, task, found.holds, found.stashes)
        return list(standing_of(registry, task).holds)


def reported_holds(home: Home, name: str) -> list[Hold]:
    """Return the holds that the last inspection found, without inspecting again."""
    with Registry(home) as registry:
        return list(standing_of(registry, registry.task(name)).holds)


def accept_holds(home: Home, name: str, keys: Collection[str], owner: str | None) -> Report:
    """Lift the holds with these keys. One whose content has changed since stays."""
    standing = {hold.key: hold for hold in holds_to_accept(home, name, owner)}
    if not keys or not standing.keys() >= set(keys):
        [task] = find_tasks(home, [name])
        message = f"The task {task.name} has no such hold."
        message = message if standing else f"Nothing holds {task.name}."
        raise OnwardError(
            ErrorKind.NO_HOLD, message, "", Remedy.onward("See where it is", "status", task.handle)
        )
    holds = [standing[key] for key in dict.fromkeys(keys)]
    with Registry(home) as registry:
        task = accept(registry, registry.task(name), holds, owner_or_default(home, owner))
        return report_on(
            registry, task, [Finding("accepted", f"Accepted: {h.message}") for h in holds]
        )


def _require_a_person(registry: Registry) -> None:
    caller = caller_of(registry)
    if caller.run or caller.task or caller.sessions:
        raise OnwardError(
            ErrorKind.NOT_ALLOWED,
            "Only a person can accept a hold, and this was called from an agent's session.",
            "Tell the user. They can accept it in their own shell, or on the board.",
        )
