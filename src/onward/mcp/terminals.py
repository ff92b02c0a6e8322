"""The eight terminal tools."""

from msgspec import Struct

from onward.actions.terminal.term import Terminals
from onward.mcp.tools import READS, RUNS_ANYTHING, Call, Tool, acts
from onward.model import terminal as model

INSTRUCTIONS = (
    "Use a terminal for a dev server, a REPL or a long build, and `terminal_wait_for` instead of "
    "sleeping or polling. The user sees your waits and may skip one. Terminals outlive this "
    "connection: look in `terminal_list` before you start a server, and close those you have used."
)
_SKIPPED = "The user ended this wait. Read the terminal before you go on."


class Listing(Struct):
    terminals: list[model.Listed]


def create(call: Call, asked: model.Create) -> model.Created:
    """Open a bash shell in your folder, outside your sandbox, and type `command` into it. The
    shell stays when the command ends."""
    return _terminals(call).create(asked)


def listing(call: Call, asked: model.Asked) -> Listing:
    """List your terminals, those from before you were resumed too."""
    return Listing(_terminals(call).listed())


def send(call: Call, asked: model.Send) -> model.Typed:
    """Type into a terminal: a command or an answer, with `submit`, or keys, without."""
    return _terminals(call).send(asked)


def read(call: Call, asked: model.Read) -> model.Page:
    """Read a terminal's output as plain text. `offset` -50 gives the last 50 lines."""
    return _terminals(call).read(asked)


def wait_for(call: Call, asked: model.WaitFor) -> model.Waited:
    """Wait until the output since your last send has the needle. What you typed does not count.
    Name success and failure both, as in `ready|error`, or set `until_exit`."""
    waited = _terminals(call).wait_for(asked, call.on_abandoning)
    if waited.kind == "skipped":
        waited.note = f"{_SKIPPED} Their note: {waited.note}" if waited.note else _SKIPPED
    return waited


def resize(call: Call, asked: model.Resize) -> model.Resized:
    """Change a terminal's size from 80x24, when a program needs more room."""
    return _terminals(call).resize(asked)


def signal(call: Call, asked: model.Signal) -> model.Signalled:
    """Signal the command in the foreground. SIGINT is Ctrl-C."""
    return _terminals(call).signal(asked)


def close(call: Call, asked: model.About) -> model.Closed:
    """End a terminal and every process that was started in it."""
    return _terminals(call).close(asked)


def _terminals(call: Call) -> Terminals:
    return Terminals(call.home, unnamed_agent=True)


TOOLS = (
    Tool("terminal_create", create, RUNS_ANYTHING),
    Tool("terminal_list", listing, READS),
    Tool("terminal_send", send, RUNS_ANYTHING),
    Tool("terminal_read", read, READS),
    Tool("terminal_wait_for", wait_for, READS),
    Tool("terminal_resize", resize, acts(destructive=False, idempotent=True, open_world=False)),
    Tool("terminal_signal", signal, acts(destructive=True, idempotent=False, open_world=False)),
    Tool("terminal_close", close, acts(destructive=True, idempotent=True, open_world=False)),
)
