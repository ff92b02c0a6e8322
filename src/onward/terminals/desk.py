"""The host's terminals, and the answer to each request about them."""

import asyncio
import os
import signal
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from msgspec import convert

from onward.model import terminal as model
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.text import one_line
from onward.terminals.messages import Request, unknown_terminal
from onward.terminals.presence import run_keepers, signal_change
from onward.terminals.terminal import Terminal
from onward.terminals.waits import Waits, ending

MAX_TERMINALS = 200


class Entry(NamedTuple):
    uuid: str
    title: str
    command: str
    owner: str | None
    terminal: Terminal
    waits: Waits

    def listed(self) -> model.Listed:
        exited, waiting = self.terminal.exit_status is not None, self.waits.newest
        return model.Listed(*self[:3], exited, *ending(self.terminal), waiting, self.owner)


class Desk:
    """The host's open terminals. It answers each request about them."""

    def __init__(self, state: Path) -> None:
        self._state, self._list_changed = state, partial(signal_change, state)
        self._entries: dict[str, Entry] = {}

    @property
    def has_terminals(self) -> bool:
        return bool(self._entries)

    async def answer(self, request: Request) -> object:
        match request.verb:
            case "create":
                return await self._create(request)
            case "list":
                return [entry.listed() for entry in self._seen_by(request)]
            case "clear":
                return await self._clear(request)
        return await self._answer_about(self.find(request), request)

    def find(self, request: Request) -> Entry:
        """Return the terminal that the request names, by its id or a unique start of it."""
        given = str(request.asked["uuid"]).strip().lower()
        fitting = [entry for entry in self._seen_by(request) if entry.uuid.startswith(given)]
        if len(fitting) > 1 and given:
            raise OnwardError(
                ErrorKind.USAGE, f"{given} matches several terminals.", "Give more of the id."
            )
        if not (fitting and given):
            raise unknown_terminal(given)
        return fitting[0]

    async def _answer_about(self, entry: Entry, request: Request) -> object:
        terminal = entry.terminal
        match request.verb:
            case "send":
                send = convert(request.asked, model.Send)
                return model.Typed(entry.uuid, await terminal.send(send.text, submit=send.submit))
            case "read":
                return _page(terminal, convert(request.asked, model.Read))
            case "wait":
                return await entry.waits.wait_for(convert(request.asked, model.WaitFor))
            case "skip":
                return model.Skipped(
                    True, entry.waits.skip(convert(request.asked, model.Skip).note)
                )
            case "resize":
                size = convert(request.asked, model.Resize)
                terminal.resize(size.cols, size.rows)
                return model.Resized(entry.uuid, size.cols, size.rows)
            case "signal":
                number = _signal_named(convert(request.asked, model.Signal).signal)
                terminal.require_running()
                terminal.pty.signal_foreground(number)
                return model.Signalled(entry.uuid, number.name)
        return await self._close(entry)

    def _seen_by(self, request: Request) -> list[Entry]:
        owners = request.owners
        return [each for each in self._entries.values() if owners is None or each.owner in owners]

    async def _create(self, request: Request) -> model.Created:
        asked, origin = convert(request.asked, model.Create), request.origin
        assert origin
        if len(self._entries) >= MAX_TERMINALS:
            message = f"There are {MAX_TERMINALS} terminals already."
            raise OnwardError(
                ErrorKind.TOO_MANY_TERMINALS,
                message,
                "Close some.",
                Remedy.onward("List the terminals", "term list"),
            )
        env = {os.fsdecode(name): os.fsdecode(value) for name, value in origin.env}
        terminal = Terminal(os.fsdecode(origin.folder), env, self._list_changed)
        title = one_line(asked.title, 200) or one_line(asked.command, 40) or "shell"
        entry = Entry(str(uuid4()), title, asked.command, origin.owner, terminal, Waits(terminal))
        self._entries[entry.uuid] = entry
        self._list_changed()
        try:
            await terminal.start()
            if asked.command.strip():
                await terminal.send(asked.command, submit=True)
        except OnwardError:
            await self._close(entry)
            raise
        return model.Created(entry.uuid, title)

    async def _clear(self, request: Request) -> list[model.Closed]:
        """Close the request's terminals, except for the one in which the caller itself runs."""
        others = [
            entry
            for entry in self._seen_by(request)
            if all(each.pid != request.caller for each in entry.terminal.pty.processes())
        ]
        return await asyncio.gather(*map(self._close, others))

    async def _close(self, entry: Entry) -> model.Closed:
        if is_open := self._entries.pop(entry.uuid, None) is not None:
            self._list_changed()
            await entry.terminal.close(spare=run_keepers(self._state))
        return model.Closed(entry.uuid, is_open)


def _page(terminal: Terminal, asked: model.Read) -> model.Page:
    if asked.screen:
        return terminal.screen.page()
    return terminal.scrollback.page(asked.offset, asked.count, terminal.screen.size[0])


def _signal_named(given: str) -> signal.Signals:
    name = f"SIG{given.strip().upper().removeprefix('SIG')}"
    if name not in model.SIGNALS:
        message = f"{one_line(given)!r} is not a signal that can be sent."
        raise OnwardError(ErrorKind.BAD_SIGNAL, message, f"Give one of {', '.join(model.SIGNALS)}.")
    return signal.Signals[name]
