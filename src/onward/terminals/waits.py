"""The waits on one terminal. They sleep until it changes."""

import asyncio
import signal
import time
from dataclasses import dataclass

from msgspec import UNSET

from onward.model.terminal import Waited, WaitFor, Waiting
from onward.model.text import shorten
from onward.terminals.needles import Needle, Search
from onward.terminals.terminal import Terminal


@dataclass(eq=False)
class _Wait:
    asked: WaitFor
    search: Search
    began: float
    skipped: bool = False
    note: str = ""  # from whoever skipped it


class Waits:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._shown: dict[_Wait, Waiting] = {}

    @property
    def newest(self) -> Waiting | None:
        return next(reversed(self._shown.values()), None)

    def skip(self, note: str) -> int:
        waits, self._shown = self._shown, {}
        for wait in waits:
            wait.skipped, wait.note = True, note.strip()
        self._terminal.announce_change()
        self._terminal.list_changed()
        return len(waits)

    async def wait_for(self, asked: WaitFor) -> Waited:
        terminal, needle = self._terminal, Needle(asked.needle, asked.mode)
        start = 0 if asked.from_start else terminal.sent_at
        wait = _Wait(
            asked, Search(needle, terminal.scrollback, terminal.echo, start), time.monotonic()
        )
        try:
            # Existing output is searched whatever the timeout, and before the wait is shown to
            # anyone.
            end = terminal.echo.decided
            while not (outcome := self._look(wait)) and wait.search.reached < end:
                await asyncio.sleep(0)
            async with asyncio.timeout(asked.timeout_ms / 1000):
                return outcome or await self._sleep(wait)
        except TimeoutError:
            lines = terminal.scrollback.total_lines
            waited = Waited("timeout", asked.needle, timeout_ms=asked.timeout_ms, total_lines=lines)
            if terminal.turn.wants_more:
                waited.note = "The shell waits for the rest of a command, as after an open quote."
            return waited
        finally:
            if self._shown.pop(wait, None):
                terminal.list_changed()

    async def _sleep(self, wait: _Wait) -> Waited:
        self._shown[wait] = Waiting(wait.asked.needle, int(time.time() * 1000))
        self._terminal.list_changed()
        while True:
            await (asyncio.sleep(0) if wait.search.is_behind else self._terminal.change())
            if outcome := self._look(wait):
                return outcome

    def _look(self, wait: _Wait) -> Waited | None:
        terminal, needle = self._terminal, wait.asked.needle
        if wait.skipped:
            return Waited("skipped", needle, note=wait.note or UNSET)
        if span := wait.search.advance():
            line, column = terminal.scrollback.position(span[0])
            match = shorten(terminal.scrollback.between(*span).decode(errors="replace"), 2000)
            return Waited(
                "found", needle, line, column, match, int((time.monotonic() - wait.began) * 1000)
            )
        if wait.search.is_behind:
            return None
        if terminal.exit_status is not None:
            code, name = ending(terminal)
            return Waited("exited", needle, exit_code=code, exit_signal=name)
        if wait.asked.until_exit and terminal.turn.has_ended:
            return Waited("finished", needle, exit_code=terminal.turn.exit_code)
        return None


def ending(terminal: Terminal) -> tuple[int | None, str | None]:
    """Return the shell's exit code and the name of the signal that ended it. At most one is set."""
    status = terminal.exit_status
    if status is None or status >= 0:
        return status, None
    return None, next((each.name for each in signal.Signals if each == -status), str(-status))
