"""The tool with which an orchestrator reads a run's terminal, and skips its wait."""

from typing import Annotated

from msgspec import Meta, Struct

from onward.actions.terminal.of_task import TaskTerminals
from onward.mcp.arguments import Owned
from onward.mcp.tools import Call, Tool, acts
from onward.model import terminal as model
from onward.model.errors import ErrorKind, OnwardError

_UNDELIVERED = "Nothing was waiting, so the note was not delivered. Send it with `continue`."


class Asked(Owned):
    lines: Annotated[int, Meta(ge=1, le=model.MAX_LINES)] = 50
    skip: bool = False
    note: model.Note = ""


class Seen(Struct, omit_defaults=True):
    title: str
    text: str
    skipped: int
    warning: str = ""


def terminal(call: Call, asked: Asked) -> Seen:
    """Read the last lines of the terminal that a run waits on. `skip` ends the wait, and gives
    the agent your `note`."""
    if asked.note and not asked.skip:
        raise OnwardError(ErrorKind.USAGE, "A `note` needs `skip`.", "Set `skip` to true.")
    terminals = TaskTerminals(call.home, call.task(asked.task), call.caller_limits)
    if has_note := bool(asked.note.strip()):
        terminals.require_may_steer(call.owner(asked.owner))
    shown = terminals.current()
    page = terminals.read(model.Read(shown.uuid, offset=-asked.lines))
    skipped = terminals.skip(model.Skip(shown.uuid, asked.note)).skipped if asked.skip else 0
    return Seen(shown.title, page.text, skipped, _UNDELIVERED if has_note and not skipped else "")


TOOL = Tool("terminal", terminal, acts(destructive=False, idempotent=False, open_world=False))
