"""`accept`: a person lifts holds, for the content that they were shown and for no other."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._caller import caller_of
from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import follow_move
from onward.actions.task._inspect import report_on
from onward.actions.task._known_failures import list_as_known
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._task_lock import task_lock
from onward.actions.task.find import find_tasks
from onward.evidence.holds.inspection import inspect
from onward.evidence.old_failures import unlisted_failures
from onward.model.errors import ErrorKind, OnwardError
from onward.model.holds import Hold, HoldKind
from onward.model.remedies import Remedy, shell_line
from onward.model.report import Report
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.settings.files import PROJECT_FILE, find_project_file
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import accept, record_inspection
from onward.tasks.transitions.lifecycle import configure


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


def accept_holds(
    home: Home, name: str, keys: Collection[str], owner: str | None, *, list_failures: bool = False
) -> Report:
    """Lift the holds with these keys. One whose content has changed since stays.

    `list_failures` also adds old failures to `known_failures` in the project's settings.
    """
    standing = {hold.key: hold for hold in holds_to_accept(home, name, owner)}
    if not keys or not standing.keys() >= set(keys):
        [task] = find_tasks(home, [name])
        message = f"The task {task.name} has no such hold."
        message = message if standing else f"Nothing holds {task.name}."
        raise OnwardError(
            ErrorKind.NO_HOLD,
            message,
            "",
            Remedy.onward("See the task's status", "status", task.handle),
        )
    holds = [standing[key] for key in dict.fromkeys(keys)]
    with Registry(home) as registry:
        task = accept(registry, registry.task(name), holds, owner_or_default(home, owner))
        findings = [Finding("accepted", f"Accepted: {h.message}") for h in holds]
        if any(hold.kind is HoldKind.OLD_FAILURES for hold in holds):
            findings += _about_old_failures(registry, task, list_them=list_failures)
        return report_on(registry, task, findings)


def list_old_failures(home: Home, name: str, owner: str | None) -> Report:
    """List the old failures that a person has already accepted as `known_failures`."""
    with Registry(home) as registry:
        _require_a_person(registry)
        task = registry.task(name)
        require_available(registry, task, owner)
        if not (findings := _about_old_failures(registry, task, list_them=True)):
            message = f"The task {task.name} has no old failures to list."
            see = Remedy.onward("See the task's status", "status", task.handle)
            raise OnwardError(ErrorKind.NO_HOLD, message, "", see)
        return report_on(registry, registry.task(name), findings)


def _about_old_failures(registry: Registry, task: Task, *, list_them: bool) -> list[Finding]:
    """List the verdict's old failures in the project's settings, or say how to."""
    verdict = standing_of(registry, task).verdict
    excused = [check for check in verdict.checks if check.excuse] if verdict else []
    if not (tests := unlisted_failures(excused, task.options.known_failures)):
        return []
    if not list_them:
        command = shell_line("onward", "accept", task.handle, "--known-failures")
        return [Finding("old_failures", f"To list them as `known_failures`: {command}")]
    folder = Path(task.worktree.folder_in_main if task.worktree else task.folder)
    with task_lock(registry, task.id, "being inspected") as (_, task):
        listed = list_as_known(registry, find_project_file(folder) or folder / PROJECT_FILE, tests)
        known = (*task.options.known_failures, *tests)
        taken = (task.settings_taken or {}) | {"known_failures": known}
        options = replace(task.options, known_failures=known)
        configure(registry, replace(task, options=options, settings_taken=taken))
    return [listed]


def _require_a_person(registry: Registry) -> None:
    caller = caller_of(registry)
    if caller.run or caller.task or caller.sessions:
        raise OnwardError(
            ErrorKind.NOT_ALLOWED,
            "Only a person can accept a hold, and this was called from an agent's session.",
            "Tell the user. They can accept it in their own shell, or on the board.",
        )
