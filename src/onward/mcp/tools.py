"""What a tool is, and what it is given for one call."""

import inspect
import os
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import anyio.lowlevel
import msgspec
from mcp import types

from onward.actions.task._caller import caller_of
from onward.actions.task._caller_limits import CallerLimits
from onward.model.errors import ErrorKind, OnwardError
from onward.model.text import one_line
from onward.store.clients import is_client
from onward.store.names import choose, current_folder
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.home import Home
from onward.system.wsl import from_windows

READS = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
READS_A_REMOTE = types.ToolAnnotations(read_only_hint=True, open_world_hint=True)


def acts(*, destructive: bool, idempotent: bool, open_world: bool) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        read_only_hint=False,
        destructive_hint=destructive,
        idempotent_hint=idempotent,
        open_world_hint=open_world,
    )


RUNS_ANYTHING = acts(destructive=True, idempotent=False, open_world=True)


class AbandonedError(Exception):
    """The client no longer waits for the answer."""


class Call:
    """What a tool needs during one call: the caller's limits, and ways to report to the client.

    Tools run in threads, as actions are synchronous.
    """

    def __init__(
        self,
        home: Home,
        caller_limits: CallerLimits,
        report: Callable[[str], None],
        reword: Callable[[object], None],
        delegated: set[str],
        client: str,
    ) -> None:
        self._client = client  # the lease owner that stands for this client
        self.delegated = delegated  # the ids of the tasks that this client has delegated
        self.home, self._caller_limits, self.report = home, caller_limits, report
        # The server rewords the reports that a tool returns. A tool that returns text calls this
        # itself.
        self.reword_reports = reword
        self.once_delivered: list[Callable[[], None]] = []
        self._abandoned = threading.Event()
        self._give_up: Callable[[], None] = lambda: None

    @cached_property
    def caller_limits(self) -> CallerLimits:
        with Registry(self.home) as registry:
            return self._caller_limits.for_caller(caller_of(registry))

    def owner(self, named: str = "") -> str:
        """Return the lease owner that the call or `ONWARD_OWNER` names, or else the client's own.

        A client cannot take the name that was made up for another.
        """
        owner = one_line(named.strip() or self.home.env.get("ONWARD_OWNER", ""))
        return owner if owner and not is_client(owner) else self._client

    def path(self, given: str | None) -> Path:
        """Return the given path, or the server's own folder for None, if the caller may use it.

        A given path must be absolute, as the client's current folder may not be ours.
        """
        text = os.path.expanduser(from_windows(given.strip())) if given is not None else "."  # noqa: PTH111
        if given is not None and not text.startswith("/"):
            message = f"{given[:200]!r} is not an absolute path."
            raise OnwardError(
                ErrorKind.USAGE, message, "Give the whole path. Ask the user if you lack it."
            )
        self.caller_limits.require_inside(text)
        return typed_path(text)

    def task(self, name: str) -> str:
        """Return the id of the task that the caller means by a name or an id, if it may use it.

        Of tasks with one name, those that it has delegated come first, wherever they are.
        """
        with Registry(self.home) as registry:
            namesakes = registry.tasks_named(name) or [registry.task(name)]
        allowed = list(filter(self.caller_limits.allows_task, namesakes))
        if not allowed:
            self.caller_limits.require_task(namesakes[0])
        if its_own := [task for task in allowed if task.id in self.delegated]:
            return choose(its_own, None).id
        return choose(allowed, current_folder()).id

    def task_ids(self) -> set[str]:
        with Registry(self.home) as registry:
            return {task.id for task in registry.tasks() if self.caller_limits.allows_task(task)}

    def tell(self, kind: str, text: str) -> None:
        self.report(text)

    async def deliver(self) -> None:
        """Record what the reply delivers, unless the call was cancelled."""
        await anyio.lowlevel.checkpoint()
        for note in self.once_delivered:
            note()

    def on_abandoning(self, give_up: Callable[[], None]) -> None:
        self._give_up = give_up
        self.require_wanted()

    def abandon(self) -> None:
        self._abandoned.set()
        self._give_up()

    def require_wanted(self, *_: object) -> None:
        if self._abandoned.is_set():
            raise AbandonedError


class Tool(NamedTuple):
    """An MCP tool. Its function's docstring is its description, and its types are its schemas."""

    name: str
    function: Callable[[Call, Any], object]
    annotations: types.ToolAnnotations

    def parse(self, arguments: dict[str, Any] | None) -> object:
        """Convert the arguments to the tool's type, leniently.

        Models send null for what they mean to leave out, and numbers as text.
        """
        given = {name: value for name, value in (arguments or {}).items() if value is not None}
        try:
            return msgspec.convert(given, get_type_hints(self.function)["asked"], strict=False)
        except msgspec.ValidationError as error:
            message = f"{self.name} cannot take that: {str(error)[:300]}."
            raise OnwardError(ErrorKind.USAGE, message, "See the tool's input schema.") from error

    def argument_names(self) -> set[str]:
        return set(_schema(get_type_hints(self.function)["asked"])["properties"])

    def described(self) -> types.Tool:
        hints = get_type_hints(self.function)
        return types.Tool(
            name=self.name,
            description=" ".join((inspect.getdoc(self.function) or "").split()),
            input_schema=_schema(hints["asked"]),
            output_schema=None if hints["return"] is str else _schema(hints["return"]),
            annotations=self.annotations,
        )


def _schema(kind: type) -> dict[str, Any]:
    """Return a type's JSON schema, with no references and without Python's patterns.

    Not every client follows references. To save tokens, defaults that are empty, false or null
    are left out too.
    """
    (root,), definitions = msgspec.json.schema_components([kind], ref_template="{name}")

    def inlined(node: dict[str, Any]) -> dict[str, Any]:
        named = definitions.get(node.get("$ref", ""), {})
        merged = {k: v for k, v in named.items() if k not in ("title", "description")} | node
        for key, value in merged.items():
            if key == "properties":
                merged[key] = {name: inlined(each) for name, each in value.items()}
            elif key in ("anyOf", "prefixItems"):
                merged[key] = list(map(inlined, value))
            elif key in ("items", "additionalProperties") and isinstance(value, dict):
                merged[key] = inlined(value)
        if "enum" in merged and "type" not in merged:
            merged["type"] = "string" if isinstance(merged["enum"][0], str) else "integer"
        for key in ("default", "required"):
            if not merged.get(key):
                merged.pop(key, None)
        return {key: value for key, value in merged.items() if key not in ("$ref", "pattern")}

    return inlined(root)
