"""What a terminal shows, and those who watch it. Nothing else knows which emulator this is."""

import asyncio
import re
from collections.abc import Callable

import pyghostty

from onward.model.terminal import Page

# The modes that change what keys send or what is shown: cursor keys, cursor, bracketed paste.
_MODES = (1, 25, 2004)
_MOUSE_MODES = (1000, 1002, 1003, 1006)  # only ever turned on: turning one off turns off all
_ALTERNATE_SCREEN = 1049
_MOST_BEHIND = 1 << 20
_NO_COLOUR = re.compile(rb"\x1b(?!\[[0-9;]*+[mK])")


class Screen:
    def __init__(self, size: tuple[int, int], reply: Callable[[bytes], None]) -> None:
        """`reply` answers a program's queries to the terminal, unless a viewer's terminal does."""
        self.size = size
        self._emulator = pyghostty.Terminal(*size, scrollback=0)
        self._emulator.on_reply(lambda answer: None if self._viewers else reply(answer))
        self._viewers: dict[asyncio.StreamWriter, asyncio.Task[None] | None] = {}

    def feed(self, data: bytes) -> None:
        """Give output to the emulator and to every viewer.

        A viewer that falls behind misses output, and is shown the screen when it catches up.
        """
        self._emulator.feed(_abridged(data, rows=self.size[1]))
        for viewer, catching_up in self._viewers.items():
            if catching_up or viewer.is_closing():
                continue
            viewer.write(data)
            if viewer.transport.get_write_buffer_size() > _MOST_BEHIND:
                self._viewers[viewer] = asyncio.create_task(self._catch_up(viewer))

    def resize(self, cols: int, rows: int) -> None:
        self.size = cols, rows
        self._emulator.resize(cols, rows)

    def page(self) -> Page:
        text = self._emulator.text()
        lines = text.count("\n") + bool(text)
        return Page(text, lines, 0, lines, truncated=False)

    @property
    def column(self) -> int:
        return int(self._emulator.cursor[0])

    def before_cursor(self) -> str:
        column, row = self._emulator.cursor
        return str("".join(self._emulator.text().split("\n")[row : row + 1])[:column].rstrip())

    def admit(self, viewer: asyncio.StreamWriter) -> None:
        self._viewers[viewer] = None
        viewer.write(self._redraw_codes())

    def dismiss(self, viewer: asyncio.StreamWriter) -> None:
        if catching_up := self._viewers.pop(viewer, None):
            catching_up.cancel()
        viewer.close()

    def dismiss_all(self) -> None:
        for viewer in list(self._viewers):
            self.dismiss(viewer)

    async def _catch_up(self, viewer: asyncio.StreamWriter) -> None:
        try:
            await viewer.drain()
        except OSError:
            return
        self.admit(viewer)

    def _redraw_codes(self) -> bytes:
        """Return the codes that redraw the screen. Colours come back only as the program draws."""
        emulator, (column, row) = self._emulator, self._emulator.cursor
        screen = "\x1b[?1049h" if emulator.mode(_ALTERNATE_SCREEN) else ""
        modes = "".join(f"\x1b[?{mode}{'h' if emulator.mode(mode) else 'l'}" for mode in _MODES)
        modes += "".join(f"\x1b[?{mode}h" for mode in _MOUSE_MODES if emulator.mode(mode))
        text = emulator.text().replace("\n", "\r\n")
        return f"{screen}\x1b[m\x1b[H\x1b[2J{text}\x1b[{row + 1};{column + 1}H{modes}".encode()


def _abridged(data: bytes, rows: int) -> bytes:
    """Drop the lines that would only scroll through the screen.

    In a flood, emulating them is most of the work. Enough stay to bring the cursor to the bottom,
    and then to fill the screen.
    """
    if b"\x1b" in data and _NO_COLOUR.search(data):
        return data
    earlier, *last = data.rsplit(b"\r\n", 2 * rows + 1)
    return (
        b"\r\n".join((earlier[: earlier.find(b"\n") + 1 or None], *last))
        if len(last) > 2 * rows
        else data
    )
