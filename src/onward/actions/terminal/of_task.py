"""Reading a task's terminal and skipping its waits, for whoever supervises the task."""

from contextlib import suppress

from msgspec.structs import replace

from onward.actions.task._caller import caller_of
from onward.actions.task._caller_limits import CallerLimits
from onward.actions.task._leases import require_no_other_owner
from onward.actions.terminal.term import Terminals
from onward.model import terminal as model
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions
from onward.model.remedies import Remedy
from onward.model.run import Limits
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.home import Home
from onward.terminals import client
from onward.terminals.client import NoHostError
from onward.terminals.messages import Request, unknown_terminal
from onward.terminals.owners import owners_for

_UNLIMITED = CallerLimits(Permissions.FULL, Limits())


class TaskTerminals:
    """One task's terminals, or with `uuid` one of them. Nothing here types into a terminal."""

    def __init__(self, home: Home, task_id: str, limits: CallerLimits, uuid: str = "") -> None:
        with Registry(home) as registry:
            self._task = registry.task_by_id(task_id)
            self._run = registry.live_run(self._task)
        limits.require_task(self._task)
        self._home, self._limits, self._owners = home, limits, owners_for(self._task)
        self._open = [each for each in _listed(home, self._owners) if each.uuid.startswith(uuid)]

    def current(self) -> model.Listed:
        """Return the terminal with the newest wait, or else the newest terminal."""
        if not self._open:
            raise OnwardError(
                ErrorKind.UNKNOWN_TERMINAL,
                f"The task {self._task.name} has no open terminal.",
                "",
                Remedy.onward("See what it is doing", "status", self._task.handle),
            )
        return max(reversed(self._open), key=lambda each: each.waiting.since if each.waiting else 0)

    def read(self, asked: model.Read) -> model.Page:
        asked = replace(asked, uuid=self.current().uuid)
        try:
            return client.ask(self._home, Request("read", asked, self._owners), model.Page)
        except NoHostError:
            raise unknown_terminal(asked.uuid) from None

    def require_may_steer(self, owner: str) -> None:
        """Refuse a note from a client that lacks the agent's permissions or the task's lease."""
        self._require_permissions()
        with Registry(self._home) as registry:
            require_no_other_owner(registry, self._task, owner)

    def _require_permissions(self) -> None:
        held = self._run.spec.permissions if self._run else self._task.options.permissions
        self._limits.require(held, f"A note to the task {self._task.name}")

    def skip(self, asked: model.Skip) -> model.Skipped:
        """End every wait. A note steers the agent, so it needs the permissions that it has."""
        if asked.note.strip():
            self._require_permissions()
        skipped = 0
        for terminal in filter(lambda each: each.waiting, self._open):
            request = Request("skip", replace(asked, uuid=terminal.uuid), self._owners)
            with suppress(NoHostError):
                skipped += client.ask(self._home, request, model.Skipped).skipped
        return model.Skipped(ok=True, skipped=skipped)


def terminals_named(home: Home, name: str) -> Terminals | TaskTerminals:
    """Return what reads and skips for `name`, which is a task or the start of a terminal's id.

    If it could be both, it means the task, provided that this has a terminal. A session outside
    any run may also give the id of a task's terminal, as a report names that.
    """
    start, everyones = name.strip().lower(), _listed(home, None)
    fitting = [each for each in everyones if start and each.uuid.startswith(start)]
    with Registry(home) as registry:
        caller = caller_of(registry)
        limits = _UNLIMITED.for_caller(caller)
        if not fitting or any(_owns(each, everyones) for each in registry.tasks_named(name)):
            task = registry.find_task(name)
            return TaskTerminals(home, task.id, limits) if task else Terminals(home)
        if len(fitting) == 1 and caller.sessions and not caller.run:
            if task := next((each for each in registry.tasks() if _owns(each, fitting)), None):
                return TaskTerminals(home, task.id, limits, fitting[0].uuid)
    return Terminals(home)


def _owns(task: Task, terminals: list[model.Listed]) -> bool:
    return not {each.owner for each in terminals}.isdisjoint(owners_for(task))


def _listed(home: Home, owners: list[str] | None) -> list[model.Listed]:
    with suppress(NoHostError):
        return client.ask(home, Request("list", owners=owners), list[model.Listed])
    return []
