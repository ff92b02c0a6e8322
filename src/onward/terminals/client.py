"""Reaching the terminal host, and starting one if there is none."""

import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.system import locks
from onward.system.home import Home
from onward.system.keeping import start_kept
from onward.system.socket_paths import short_address
from onward.terminals.messages import Reply, Request
from onward.terminals.presence import folder_of, is_host_outdated

Result = TypeVar("Result")
# Is given a function that cancels the request, which another thread may then call.
OnWaiting = Callable[[Callable[[], None]], None]

_SOCKET = "host.sock"
_HOST_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "PYTHONPATH")
# The timeout of every request but a wait, so that a suspended host does not hang its callers.
_PATIENCE = 60


class NoHostError(OnwardError):
    def __init__(self) -> None:
        super().__init__(
            ErrorKind.NO_HOST,
            "The terminal host is not running.",
            "Its terminals have ended with it.",
            Remedy.onward("Open a new terminal", "term create"),
        )


def ask(
    home: Home,
    request: Request,
    kind: type[Result],
    *,
    on_waiting: OnWaiting | None = None,
    patience: float | None = _PATIENCE,
) -> Result:
    with connect(home, start=request.verb == "create") as connection:
        _require_notes_are_understood(home, request)
        connection.settimeout(patience)
        if on_waiting:
            on_waiting(lambda: _give_up(connection))
        return msgspec.convert(exchange(connection, request), kind)


def _require_notes_are_understood(home: Home, request: Request) -> None:
    """Refuse a skip's note for an outdated host, which would end the wait and drop the note."""
    if request.verb == "skip" and request.asked.note.strip() and is_host_outdated(home.state):
        raise OnwardError(
            ErrorKind.USAGE,
            "These terminals still run on the earlier version of Onward, which takes no note.",
            "Skip without a note. Terminals that you open after closing all of these take one.",
        )


def exchange(connection: socket.socket, request: Request) -> object:
    """Send a request, and return the result or raise the host's error.

    Nothing past the reply is read: after `attach`, that is the terminal's output.
    """
    try:
        connection.sendall(msgspec.json.encode(request) + b"\n")
        with connection.makefile("rb", buffering=0 if request.verb == "attach" else -1) as file:
            line = file.readline()
    except ConnectionError:
        raise NoHostError from None
    if not line.endswith(b"\n"):
        raise NoHostError
    reply = msgspec.json.decode(line, type=Reply)
    if problem := reply.problem:
        raise OnwardError.from_problem(problem)
    return reply.result


def connect(home: Home, *, start: bool = False) -> socket.socket:
    folder = folder_of(home.state)
    if not start:
        return _connect(folder)
    home.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    with locks.locked(folder / "start.lock"):
        with suppress(NoHostError):
            return _connect(folder)
        return _start_host(home, folder)


def _connect(folder: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with short_address(folder / _SOCKET) as address:
            connection.connect(address)
    except OSError as error:
        connection.close()
        raise (
            NoHostError if isinstance(error, FileNotFoundError | ConnectionError) else error
        ) from None
    return connection


def _start_host(home: Home, folder: Path) -> socket.socket:
    """Start the host, and return a connection to it.

    The host is given a socket to which we have already connected, so there is no readiness to poll.
    """
    with socket.socket(socket.AF_UNIX) as listener, short_address(folder / _SOCKET) as address:
        Path(address).unlink(missing_ok=True)
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        connection = _connect(folder)
        host = [sys.executable, "-P", "-m", "onward.terminals.host", str(home.state)]
        env = {name: home.env[name] for name in _HOST_VARIABLES if name in home.env}
        start_kept(host, [listener.fileno()], folder / "host.log", env)
    return connection


def _give_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
