"""The terminal host's process. It serves one user, and exits when it has no terminals.

python -m onward.terminals.host STATE_DIR SOCKET_FD [--after-crash]
"""

import asyncio
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from onward.model.errors import ErrorKind, OnwardError, Problem, explain
from onward.model.terminal import MAX_TEXT
from onward.system import processes
from onward.terminals.messages import Keys, Reply, Request
from onward.terminals.presence import PROTOCOL, Host, announce_host, run_keepers


class Server:
    def __init__(self, state: Path) -> None:
        from onward.terminals.desk import Desk  # slow, so imported after the host is announced

        self._desk, self._unneeded = Desk(state), asyncio.Event()
        self._connections: set[asyncio.Task[None]] = set()

    async def serve(self, listener: socket.socket) -> None:
        # JSON may use six bytes to spell one byte of text.
        server = await asyncio.start_unix_server(self._connected, sock=listener, limit=8 * MAX_TEXT)
        while True:
            await self._unneeded.wait()
            self._unneeded.clear()
            if not (self._connections or self._desk.has_terminals):
                server.close()
                return

    def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Start the connection's task. Python 3.11 logs an error if the exit cancels its own."""
        connection = asyncio.create_task(self._converse(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._disconnected)

    def _disconnected(self, connection: asyncio.Task[None]) -> None:
        self._connections.remove(connection)
        self._unneeded.set()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, ValueError):  # the client has gone, or is none of ours
                if line := await reader.readline():
                    await self._answer(line, reader, writer)
        finally:
            writer.close()

    async def _answer(
        self, line: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        try:
            request = msgspec.json.decode(line, type=Request)
            if request.verb == "attach":
                await self._attach(request, reader, writer)
                return
            reply = Reply(await self._while_connected(request, reader))
        except msgspec.ValidationError as error:
            advice = (
                "If Onward was upgraded, close all terminals, so that their host process restarts."
            )
            reply = Reply(
                problem=Problem.of(
                    ErrorKind.USAGE, f"The terminal host refuses it: {error}.", advice
                )
            )
        except (OnwardError, OSError) as error:
            reply = Reply(problem=explain(error).encodable())
        writer.write(msgspec.json.encode(reply) + b"\n")
        await writer.drain()

    async def _while_connected(self, request: Request, reader: asyncio.StreamReader) -> object:
        """Answer the request, cancelling a wait if its client goes.

        Other requests are never left half done.
        """
        if request.verb != "wait":
            return await self._desk.answer(request)
        answer = asyncio.create_task(self._desk.answer(request))
        gone = asyncio.create_task(_end_of(reader))
        gone.add_done_callback(lambda _: answer.cancel())
        try:
            return await answer
        except asyncio.CancelledError:
            raise ConnectionResetError from None
        finally:
            gone.cancel()

    async def _attach(
        self, request: Request, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        terminal = self._desk.find(request).terminal
        if not (is_page := bool(request.asked.get("is_page"))):
            terminal.require_running()
        writer.write(msgspec.json.encode(Reply()) + b"\n")
        terminal.screen.admit(writer, is_page=is_page)
        if terminal.exit_status is not None:
            terminal.screen.dismiss(writer)
        try:
            async for line in reader:
                await terminal.press(msgspec.json.decode(line, type=Keys).data)
        finally:
            terminal.screen.dismiss(writer)


async def _end_of(reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        await reader.read(1)


def main(state: str, descriptor: str, *flags: str) -> None:
    keeper, own = map(processes.identify, (os.getppid(), os.getpid()))
    if not (keeper and own and os.getpgid(keeper.pid) == os.getpgrp()):
        return  # the keeper has died, and our new parent is not ours
    if "--after-crash" in flags:  # what ran in the terminals is now the keeper's
        processes.end_family([keeper], grace=1, spare=run_keepers(Path(state)), keep=[keeper, own])
        return
    announce_host(Path(state), Host(keeper, own, PROTOCOL))
    asyncio.run(_serve(Path(state), socket.socket(fileno=int(descriptor))))


async def _serve(state: Path, listener: socket.socket) -> None:
    await Server(state).serve(listener)


if __name__ == "__main__":
    main(*sys.argv[1:])
