"""One terminal in the host: its output as it comes, and what is typed into it."""

import asyncio
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.run import ProcessId
from onward.model.terminal import MAX_TEXT
from onward.system.pty import Pty
from onward.terminals.echo import Echo
from onward.terminals.escapes import Cleaner, Editor, Prompt, Started
from onward.terminals.screen import Screen
from onward.terminals.scrollback import Scrollback
from onward.terminals.shell import Turn, shell_command, shell_environment

_FIRST_SIZE = 80, 24
# Output has settled after this much quiet or, if it never pauses, after this long.
_QUIET, _PATIENCE = 0.1, 2
_START_SECONDS = 20
_LONGEST_LINE = 4095 if sys.platform == "linux" else 1023  # the kernel silently drops the rest
_REPL_PROMPT = re.compile(r".{0,60}(?:[>$#❯›]|\D%|\]:)|\(\w+\)| *\.\.\.:?|\|")
_KEYS = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]")


class Terminal:
    def __init__(
        self, folder: str, env: Mapping[str, str], list_changed: Callable[[], None]
    ) -> None:
        self.list_changed = list_changed
        nonce, self._loop = os.urandom(8).hex(), asyncio.get_running_loop()
        self.pty = Pty(shell_command(env), folder, shell_environment(env, nonce), _FIRST_SIZE)
        self.screen, self.scrollback = Screen(_FIRST_SIZE, self._write), Scrollback()
        self.echo, self.turn, self._cleaner = Echo(self.scrollback), Turn(), Cleaner(nonce)
        self.sent_at = 0  # where the scrollback ended at the last send
        self.exit_status: int | None = None
        self._unwritten = bytearray()
        self._changed = asyncio.Event()
        self._active_at = 0.0
        self._settling: asyncio.TimerHandle | None = None
        self._loop.add_reader(self.pty.master, self._read)
        self._loop.add_reader(self.pty.report, lambda: self._exit(self.pty.exit_status()))

    async def change(self) -> None:
        await self._changed.wait()

    def announce_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def start(self) -> None:
        await self._until(lambda: self.turn.at_prompt, _START_SECONDS)

    async def send(self, text: str, *, submit: bool) -> int:
        """Type the text, and return its size in bytes.

        Several lines are pasted if they can be: that keeps tabs, and makes them one command.
        """
        await self._until(self._is_in_a_settled_mode, _PATIENCE)
        self.require_running()
        self._read()
        data = text.replace("\r\n", "\n").encode()
        data = data.removesuffix(b"\n") if submit else data
        self._require_room(data)
        is_block = (b"\n" in data or b"\t" in data) and not _KEYS.search(data)
        pasted = submit and is_block and self.echo.editor_is_reading
        quoted = submit and is_block and not pasted and self.turn.at_prompt and self.pty.is_raw
        keys = b"\x1b[200~%b\x1b[201~" % data if pasted else data.replace(b"\n", b"\r")
        keys += b"\r" * submit
        self.sent_at = self.scrollback.end
        self.turn.is_accepting = (
            self.turn.at_prompt and self.echo.editor_is_reading and b"\r" in keys
        )
        self.turn.sent(data, keys.count(b"\r"))
        if quoted:
            self._type_quoted(data)
        else:
            self._type(keys, pasted=pasted)
        return len(text.encode()) + submit

    async def press(self, keys: bytes) -> None:
        """Type a person's keys.

        Unlike `send`, this does not move where waits start to search. A long paste waits for room.
        """
        while self.exit_status is None and len(self._unwritten) > MAX_TEXT:
            await self.change()
        if self.exit_status is None:
            self._read()
            self.turn.typed(keys.count(b"\r"))
            self._type(keys, pasted=False)

    def resize(self, cols: int, rows: int) -> None:
        self.screen.resize(cols, rows)
        if self.exit_status is None:
            self.pty.resize(cols, rows)

    def require_running(self) -> None:
        if self.exit_status is not None:
            advice = "Its output can still be read."
            raise OnwardError(
                ErrorKind.TERMINAL_EXITED,
                "The terminal's shell has exited.",
                advice,
                Remedy.onward("Open a new terminal", "term create"),
            )

    async def close(self, spare: Collection[ProcessId]) -> None:
        self._exit(-signal.SIGHUP)
        self._loop.remove_reader(self.pty.master)
        await asyncio.to_thread(self.pty.end, spare)

    async def _until(self, condition: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.exit_status is None and not condition():
                    await self.change()

    def _is_in_a_settled_mode(self) -> bool:
        """Return whether the terminal has finished switching between the shell and a program.

        An Enter that arrives just as the shell's editor leaves is no newline to the next program.
        """
        return self.pty.is_raw if self.turn.at_prompt else not self.turn.is_accepting

    def _require_room(self, data: bytes) -> None:
        longest = max(map(len, data.splitlines()), default=0)
        if len(data) + len(self._unwritten) > MAX_TEXT:
            message = f"A terminal holds up to {MAX_TEXT:,} bytes that its program has not read."
        elif longest > _LONGEST_LINE and not self.pty.is_raw:
            message = f"This program can be given lines of up to {_LONGEST_LINE:,} bytes."
        else:
            return
        raise OnwardError(
            ErrorKind.TEXT_TOO_LONG, message, "Nothing was sent. Put the text in a file."
        )

    def _type(self, keys: bytes, *, pasted: bool) -> None:
        echoes = self.pty.echoes
        silently = not (echoes or self.pty.is_raw)  # as a password is
        self.echo.typed(keys, pasted=pasted, by_kernel=echoes, silently=silently)
        self._write(keys)
        self._note_activity()

    def _type_quoted(self, block: bytes) -> None:
        """Type a block as one command into a bash that has no bracketed paste, such as a Mac's.

        Ctrl-V makes the editor insert the next key, where a tab would complete a name.
        """
        drawn = (b" " * self.screen.column + block).expandtabs()[self.screen.column :]
        lines = b"\r".join(line.strip() for line in drawn.split(b"\n"))
        self.echo.typed(lines + b"\r", pasted=True, by_kernel=False, silently=False)
        self._write(re.sub(rb"[\t\n]", b"\x16\\g<0>", block) + b"\r")
        self._note_activity()

    def _write(self, keys: bytes = b"") -> None:
        if self.exit_status is not None:
            return
        if len(self._unwritten) <= MAX_TEXT:
            self._unwritten += keys
        with suppress(BlockingIOError):
            del self._unwritten[: os.write(self.pty.master, self._unwritten)]
        if self._unwritten:
            self._loop.add_writer(self.pty.master, self._write)
        elif self._loop.remove_writer(self.pty.master):
            self.announce_change()

    def _read(self) -> None:
        if data := b"".join(map(self._take_in, self.pty.read())):
            self.screen.feed(data)
            self._note_activity()
            self.announce_change()

    def _take_in(self, data: bytes) -> bytes:
        for piece in self._cleaner.feed(data):
            match piece:
                case Editor(is_reading):
                    self.echo.editor_turned(is_reading=is_reading)
                    if not is_reading:
                        self.turn.left_prompt()
                case Prompt(exit_code):
                    self.turn.prompted(exit_code)
                case Started():
                    self.turn.is_accepting = False
                case bytes():
                    self.scrollback.add(piece)
                    self.echo.printed()
        return data

    def _note_activity(self) -> None:
        """Note that there was activity, and set the timer that notices when it has settled.

        One timer serves any amount of output, and an idle terminal has none.
        """
        self._active_at = time.monotonic()
        if self._settling is None and self.exit_status is None:
            self._settling = self._loop.call_later(
                _QUIET, self._settle, self._active_at + _PATIENCE
            )

    def _settle(self, deadline: float) -> None:
        unread = bool(self._unwritten) or self.pty.has_unread_input
        self._read()
        is_raw, now = self.pty.is_raw, time.monotonic()
        # A line editor that is yet to start, or has input, is about to draw.
        will_draw = unread and is_raw if not self.turn.at_prompt else unread or not is_raw
        if (will_draw or now < self._active_at + _QUIET) and now < deadline:
            self._settling = self._loop.call_later(_QUIET, self._settle, deadline)
            return
        self._settling = None
        self.screen.up_to_date()  # an idle terminal keeps no waiting text in memory
        if will_draw and self.turn.at_prompt and self.echo.editor_is_reading:
            self._note_activity()  # our shell is slow, or has much to read
            return
        self.echo.settle(at_our_prompt=self.turn.at_prompt, all_was_read=not unread)
        if is_raw and not unread:
            self._notice_prompt()
        self.announce_change()

    def _notice_prompt(self) -> None:
        if self.turn.at_prompt:
            self.turn.shell_is_idle()
        elif self.scrollback.end > self.sent_at and _REPL_PROMPT.fullmatch(
            self.screen.before_cursor()
        ):
            self.turn.program_prompts()

    def _exit(self, status: int) -> None:
        if self.exit_status is not None:
            return
        self._read()
        self.exit_status = status
        self._loop.remove_reader(self.pty.report)
        self._loop.remove_writer(self.pty.master)
        if self._settling:
            self._settling.cancel()
        self.echo.settle(at_our_prompt=False, all_was_read=True)
        self.screen.dismiss_all()
        self.list_changed()
        self.announce_change()
