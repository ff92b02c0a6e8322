"""The three things that are pushed: the board, a task's timeline, and a terminal."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Generator
from contextlib import closing, suppress
from functools import partial

import anyio
import msgspec
from anyio import from_thread, to_thread
from starlette.websockets import WebSocket, WebSocketDisconnect

from onward.actions.board._site import Site
from onward.actions.board.timeline import follow_timeline
from onward.actions.task.reveal import revealed
from onward.actions.terminal.term import Terminals
from onward.model.errors import OnwardError, explain
from onward.model.terminal import About
from onward.terminals.messages import Keys
from onward.web.feed import follow_board

# What is raised when either end goes away. Starlette raises RuntimeError for a send after that.
_GONE = (WebSocketDisconnect, ConnectionError, RuntimeError)


async def feed(socket: WebSocket) -> None:
    await _push(socket, follow_board(socket.app.state.site, socket.app.state.feed_cache))


async def timeline(socket: WebSocket) -> None:
    home, folder = socket.app.state.site
    await _push(socket, follow_timeline(home, socket.path_params["name"], folder))


async def terminal(socket: WebSocket) -> None:
    """Stream a terminal's output to the page, and the page's keys to the terminal.

    Connecting never starts anything.
    """
    site: Site = socket.app.state.site
    uuid = socket.path_params["uuid"]
    try:
        terminals = await to_thread.run_sync(Terminals, site.home)
        connection = await to_thread.run_sync(partial(terminals.attach, About(uuid), is_page=True))
    except OnwardError:
        await socket.close()
        return
    with connection, suppress(*_GONE):
        await socket.accept()
        await _relay(socket, *await asyncio.open_unix_connection(sock=connection.dup()))
        await socket.close()


async def _relay(
    socket: WebSocket, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def show() -> None:
        while output := await reader.read(1 << 16):
            await socket.send_bytes(output)

    async def press() -> None:
        while (message := await socket.receive())["type"] == "websocket.receive":
            keys = message.get("bytes") or (message.get("text") or "").encode()
            writer.write(msgspec.json.encode(Keys(keys)) + b"\n")
            await writer.drain()

    with closing(writer):
        await _until_one_ends(show, press)


async def _push(socket: WebSocket, source: Generator[object, None, None]) -> None:
    """Send each value of `source` to the page as JSON, until either ends.

    The source runs in its own thread, which ends at its first value after the page has left.
    """
    has_left = threading.Event()

    def send(value: object) -> None:
        value = revealed(socket.app.state.site.home, value)
        from_thread.run(socket.send_text, msgspec.json.encode(value).decode())

    def forward() -> None:
        with suppress(*_GONE), closing(source):
            try:
                for value in source:
                    if has_left.is_set():
                        return
                    if value is not None:
                        send(value)
            except (OnwardError, OSError) as error:
                send({"error": explain(error)})

    async def listen() -> None:
        while (await socket.receive())["type"] == "websocket.receive":
            pass

    async def speak() -> None:
        await to_thread.run_sync(forward, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))

    await socket.accept()
    try:
        await _until_one_ends(listen, speak)
    finally:
        has_left.set()


async def _until_one_ends(*sides: Callable[[], Awaitable[None]]) -> None:
    async def run(side: Callable[[], Awaitable[None]]) -> None:
        with suppress(*_GONE):
            await side()
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        for side in sides:
            group.start_soon(run, side)
