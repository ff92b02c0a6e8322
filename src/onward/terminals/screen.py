"""What a terminal shows, and those who watch it."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass

from onward.model.terminal import Page
from onward.terminals import queries
from onward.terminals.backlog import Backlog
from onward.terminals.emulator import Emulator
from onward.terminals.escapes import split_unfinished
from onward.terminals.redraw import redraw_codes

_MOST_BEHIND = 1 << 20
_CURSOR_SHAPE = re.compile(rb"\x1b\[[0-6]? q")


@dataclass
class _Viewer:
    is_page: bool  # a page takes the terminal's size, which a person's own window cannot
    catching_up: asyncio.Task[None] | None = None


class Screen:
    def __init__(self, size: tuple[int, int], reply: Callable[[bytes], None]) -> None:
        """`reply` gets the answers to a program's queries, however many viewers there are."""
        self.size, self._reply = size, reply
        self._emulator = Emulator.blank(*size)
        self._emulator.on_reply(lambda it: reply(it) if queries.is_true_of_viewers(it) else None)
        self._unfinished = self._cursor_shape = b""
        self._backlog = Backlog(self._emulator)
        self._viewers: dict[asyncio.StreamWriter, _Viewer] = {}

    def feed(self, data: bytes) -> None:
        """Give output to the emulator and to every viewer.

        Only whole codes and letters are passed on, so nobody joins in the middle of one.
        """
        data, self._unfinished = split_unfinished(self._unfinished + data)
        if b"\x1b" in data:
            self._emulate(data)
            data = queries.without_queries(data) if self._viewers else b""
        else:
            self._backlog.add(data)
        for writer in self._viewers:
            self._show(writer, data)

    def resize(self, cols: int, rows: int) -> None:
        if self.size == (cols, rows):
            return
        self.up_to_date().resize(cols, rows)
        self.size = cols, rows
        # Emulators differ in how they rewrap the screen that lies beneath a full-screen program.
        must_redraw = self._emulator.is_on_alternate_screen
        for writer, viewer in self._viewers.items():
            if viewer.is_page:
                self._show(writer, self._state_for(viewer) if must_redraw else self._size_code())

    def up_to_date(self) -> Emulator:
        """Give the emulator the text that waits for it, and return it."""
        self._backlog.flush()
        return self._emulator

    def page(self) -> Page:
        text = "\n".join(self._rows())
        lines = text.count("\n") + bool(text)
        return Page(text, lines, 0, lines, truncated=False)

    @property
    def column(self) -> int:
        return self.up_to_date().cursor[0]

    def before_cursor(self) -> str:
        column, row = self.up_to_date().cursor
        return "".join(self._rows()[row : row + 1])[:column].rstrip()

    def admit(self, writer: asyncio.StreamWriter, *, is_page: bool) -> None:
        viewer = self._viewers[writer] = _Viewer(is_page)
        writer.write(self._state_for(viewer))

    def dismiss(self, writer: asyncio.StreamWriter) -> None:
        if (viewer := self._viewers.pop(writer, None)) and viewer.catching_up:
            viewer.catching_up.cancel()
            if not writer.is_closing():
                writer.write(self._state_for(viewer))
        writer.close()

    def dismiss_all(self) -> None:
        for writer in list(self._viewers):
            self.dismiss(writer)

    def _rows(self) -> list[str]:
        emulator = self.up_to_date()
        return emulator.rows()[emulator.history_rows :]

    def _emulate(self, data: bytes) -> None:
        emulator = self.up_to_date()
        for number, piece in enumerate(queries.LEFT_TO_US.split(data)):
            if number % 2:
                self._reply(queries.own_answer(piece, emulator.cursor, self.size))
            else:
                emulator.feed(piece)
        self._cursor_shape = (self._cursor_shape, *_CURSOR_SHAPE.findall(data))[-1]

    def _show(self, writer: asyncio.StreamWriter, data: bytes) -> None:
        """Send output to a viewer. One that falls behind misses some, and is then redrawn."""
        viewer = self._viewers[writer]
        if viewer.catching_up or writer.is_closing():
            return
        writer.write(data)
        if writer.transport.get_write_buffer_size() > _MOST_BEHIND:
            viewer.catching_up = asyncio.create_task(self._catch_up(writer))

    async def _catch_up(self, writer: asyncio.StreamWriter) -> None:
        try:
            await writer.drain()
        except OSError:
            return
        self.admit(writer, is_page=self._viewers[writer].is_page)

    def _state_for(self, viewer: _Viewer) -> bytes:
        reset = b"\x1bc" + self._size_code() if viewer.is_page else b""
        return reset + redraw_codes(self.up_to_date()) + self._cursor_shape

    def _size_code(self) -> bytes:
        return b"\x1b[8;%d;%dt" % (self.size[1], self.size[0])
