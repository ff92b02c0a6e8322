"""`term`, and the terminal tools. An agent sees its own terminals, and a person sees them all."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from onward.actions.task._caller import OWNER_VARIABLE, Caller, caller_of
from onward.actions.task._folders import usable_folder
from onward.agents import fresh_environment
from onward.model import terminal as model
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.remedies import Remedy
from onward.store.registry import Registry
from onward.system.home import Home
from onward.terminals import client
from onward.terminals.client import NoHostError, OnWaiting
from onward.terminals.messages import Origin, Request, Verb, unknown_terminal
from onward.terminals.owners import owners_for, session_owner
from onward.terminals.unattended import without_pager_or_editor
from onward.worktrees.environment import task_environment

Result = TypeVar("Result")


class Terminals:
    def __init__(self, home: Home, *, unnamed_agent: bool = False) -> None:
        """Find out which terminals the caller may see.

        With `unnamed_agent`, a caller that names no session is known by its working folder.
        """
        self._home = home
        with Registry(home) as registry:
            self._caller = caller_of(registry)
        self._owners = _owners(self._caller) or (
            [f"folder:{Path.cwd()}"] if unnamed_agent else None
        )

    def create(
        self,
        asked: model.Create,
        folder: Path | None = None,
        task: str | None = None,
        env: dict[str, str] | None = None,
    ) -> model.Created:
        self._require_shell_access()
        request = Request("create", asked, origin=self._origin(folder, task, env))
        with suppress(NoHostError):  # the host was just exiting, so try again
            return client.ask(self._home, request, model.Created)
        return client.ask(self._home, request, model.Created)

    def listed(self) -> list[model.Listed]:
        with suppress(NoHostError):
            return client.ask(self._home, Request("list", owners=self._owners), list[model.Listed])
        return []

    def send(self, asked: model.Send) -> model.Typed:
        self._require_shell_access()
        if len(asked.text.encode()) > model.MAX_TEXT:
            message = f"The text is longer than {model.MAX_TEXT:,} bytes."
            raise OnwardError(
                ErrorKind.TEXT_TOO_LONG, message, "Nothing was sent. Put it in a file."
            )
        return self._ask("send", asked, model.Typed)

    def read(self, asked: model.Read) -> model.Page:
        return self._ask("read", asked, model.Page)

    def wait_for(self, asked: model.WaitFor, on_waiting: OnWaiting | None = None) -> model.Waited:
        request, patience = Request("wait", asked, self._owners), asked.timeout_ms / 1000 + 60
        try:
            return client.ask(
                self._home, request, model.Waited, on_waiting=on_waiting, patience=patience
            )
        except NoHostError:
            raise unknown_terminal(asked.uuid) from None

    def resize(self, asked: model.Resize) -> model.Resized:
        return self._ask("resize", asked, model.Resized)

    def signal(self, asked: model.Signal) -> model.Signalled:
        return self._ask("signal", asked, model.Signalled)

    def skip(self, asked: model.Skip) -> model.Skipped:
        with suppress(NoHostError):
            return client.ask(self._home, Request("skip", asked, self._owners), model.Skipped)
        return model.Skipped(ok=True, skipped=0)

    def close(self, asked: model.About) -> model.Closed:
        try:
            return self._ask("close", asked, model.Closed)
        except OnwardError as error:
            if error.problem.kind != ErrorKind.UNKNOWN_TERMINAL:
                raise
            return model.Closed(asked.uuid, closed=False)

    def attach(self, asked: model.About, *, is_page: bool = False) -> socket.socket:
        """Return a socket that gives the terminal's output, and takes a line of JSON for each
        `Keys`.

        The output starts with the terminal's present state. A page is also told each change of
        size, and may look at a terminal that has exited.
        """
        self._require_shell_access()
        self.read(model.Read(asked.uuid, count=1))  # raises if there is no such terminal
        connection = client.connect(self._home)
        viewer = {"uuid": asked.uuid, "is_page": is_page}
        client.exchange(connection, Request("attach", viewer, self._owners))
        return connection

    def _ask(self, verb: Verb, asked: model.About, kind: type[Result]) -> Result:
        try:
            return client.ask(self._home, Request(verb, asked, self._owners), kind)
        except NoHostError:
            raise unknown_terminal(asked.uuid) from None

    def _origin(self, folder: Path | None, name: str | None, env: dict[str, str] | None) -> Origin:
        owner = self._owners[0] if self._owners else None
        env = env or fresh_environment(self._home.env)
        task = self._caller.task
        if name:
            with Registry(self._home) as registry:
                task = registry.task(name, folder)
            owner, env = owners_for(task)[0], task_environment(self._home.env, task)
            folder = folder or Path(task.folder)
        if task and task.state is not TaskState.ACTIVE:
            message = f"The task {task.name} is {task.state}."
            kind = ErrorKind.TASK_SENT if task.state is TaskState.SENT else ErrorKind.TASK_CLOSED
            raise OnwardError(
                kind, message, "", Remedy.onward("See what to do next", "status", task.handle)
            )
        folder = usable_folder(folder or Path.cwd())
        if owner:
            env = without_pager_or_editor(env, self._home.state) | {OWNER_VARIABLE: owner}
        pairs = [(os.fsencode(k), os.fsencode(v)) for k, v in (env | {"PWD": str(folder)}).items()]
        return Origin(owner, os.fsencode(folder), pairs)

    def _require_shell_access(self) -> None:
        run, task = self._caller.run, self._caller.task
        if run and task and not run.spec.permissions.has_shell:
            message = (
                f"A terminal is a shell, and the task {task.name} runs at `{run.spec.permissions}`."
            )
            raise OnwardError(
                ErrorKind.NOT_ALLOWED,
                message,
                "Only the user can grant more.",
                Remedy.outside(
                    "Grant a shell, once the run has ended",
                    "onward",
                    "continue",
                    task.handle,
                    "--permissions",
                    "shell",
                ),
            )


def _owners(caller: Caller) -> list[str]:
    """Return the owners whose terminals the caller may use. A new terminal belongs to the first."""
    of_task = owners_for(caller.task) if caller.task else []
    return [*of_task, *map(session_owner, caller.sessions)]
