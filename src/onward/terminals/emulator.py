"""Ghostty's emulator, through the C interface that pyghostty exports.

pyghostty's own `Terminal` gives only plain text, and only of the screen that is in use.
"""

import weakref
from collections.abc import Callable
from typing import Any

from pyghostty import GhosttyError, ffi, lib

HISTORY_ROWS = 5000
# The colours of the board's terminals, for programs that ask whether the background is dark.
_COLOURS = {"FOREGROUND": (220, 222, 228), "BACKGROUND": (12, 13, 16)}
_CELL_PIXELS = 8, 16


class Emulator:
    def __init__(self, handle: Any) -> None:
        self._handle, self._on_reply = handle, None
        weakref.finalize(self, lib.ghostty_terminal_free, handle)

    @classmethod
    def blank(cls, cols: int, rows: int, history: int = HISTORY_ROWS) -> "Emulator":
        handle = ffi.new("GhosttyTerminal*")
        _check(lib.ghostty_terminal_new(ffi.NULL, handle, cols, rows))
        emulator = cls(handle[0])
        emulator._set("SCROLLBACK_MAX_BYTES", ffi.NULL)  # only the rows are limited
        emulator._set("SCROLLBACK_MAX_LINES", ffi.new("size_t*", history))
        emulator._set("CONTINUATION_MAX_BYTES", ffi.new("size_t*", 1 << 16))  # `copy` needs it
        for name, colour in _COLOURS.items():
            emulator._set(f"COLOR_{name}", ffi.new("GhosttyColorRgb*", colour))
        return emulator

    def copy(self) -> "Emulator":
        saved = _bytes_from(lib.ghostty_snapshot_encode_alloc, self._handle)
        decoder, handle = ffi.new("GhosttySnapshotDecoder*"), ffi.new("GhosttyTerminal*")
        _check(lib.ghostty_snapshot_decoder_new_buf(ffi.NULL, decoder, saved, len(saved)))
        try:
            _check(lib.ghostty_snapshot_decoder_decode(decoder[0], handle))
        finally:
            lib.ghostty_snapshot_decoder_free(decoder[0])
        return Emulator(handle[0])

    def on_reply(self, reply: Callable[[bytes], None]) -> None:
        """Have `reply` called with the answer to each query that is fed."""
        self._on_reply = ffi.callback(
            "GhosttyTerminalWritePtyFn", lambda _, __, data, size: reply(ffi.buffer(data, size)[:])
        )
        self._set("WRITE_PTY", self._on_reply)

    def feed(self, data: bytes) -> None:
        lib.ghostty_terminal_vt_write(self._handle, data, len(data))

    def resize(self, cols: int, rows: int) -> None:
        _check(lib.ghostty_terminal_resize(self._handle, cols, rows, *_CELL_PIXELS))

    @property
    def size(self) -> tuple[int, int]:
        return self._number("COLS"), self._number("ROWS")

    @property
    def cursor(self) -> tuple[int, int]:
        """The cursor's column and row on the screen, both from 0."""
        return self._number("CURSOR_X"), self._number("CURSOR_Y")

    @property
    def history_rows(self) -> int:
        return self._number("SCROLLBACK_ROWS", "size_t")

    @property
    def is_on_alternate_screen(self) -> bool:
        return bool(self._number("ACTIVE_SCREEN", "GhosttyTerminalScreen"))

    def has_mode(self, number: int, *, private: bool = True) -> bool:
        mode = ffi.new("GhosttyTerminalModeConfig*", {"mode": number | (not private) << 15})
        _check(lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_MODE, mode))
        return bool(mode.value)

    def rows(self) -> list[str]:
        """Return the history and the screen as plain text, without the empty rows at the end."""
        text = self._format(emit=lib.GHOSTTY_FORMATTER_FORMAT_PLAIN, trim=True)
        return text.decode(errors="replace").split("\n")

    def drawing(self, *, unwrap: bool) -> bytes:
        """Return the same rows with their colours. With `unwrap`, a wrapped line stays one line."""
        return self._format(emit=lib.GHOSTTY_FORMATTER_FORMAT_VT, unwrap=unwrap)

    def cursor_codes(self) -> bytes:
        """Return the codes that restore the cursor, its colours, the margins and the keyboard."""
        screen = dict.fromkeys(("cursor", "style", "charsets", "kitty_keyboard"), True)
        extra = {"scrolling_region": True, "keyboard": True, "screen": screen}
        whole = self._format(emit=lib.GHOSTTY_FORMATTER_FORMAT_VT, extra=extra)
        return whole.removeprefix(self.drawing(unwrap=False))

    def _format(self, **settings: object) -> bytes:
        options = ffi.new("GhosttyFormatterTerminalOptions*", settings)[0]
        for part in (options, options.extra, options.extra.screen):
            part.size = ffi.sizeof(part)
        formatter = ffi.new("GhosttyFormatter*")
        _check(lib.ghostty_formatter_terminal_new(ffi.NULL, formatter, self._handle, options))
        try:
            return _bytes_from(lib.ghostty_formatter_format_alloc, formatter[0])
        finally:
            lib.ghostty_formatter_free(formatter[0])

    def _number(self, name: str, kind: str = "uint16_t") -> int:
        key, value = getattr(lib, f"GHOSTTY_TERMINAL_DATA_{name}"), ffi.new(f"{kind}*")
        _check(lib.ghostty_terminal_get(self._handle, key, value))
        return int(value[0])

    def _set(self, name: str, value: object) -> None:
        key = getattr(lib, f"GHOSTTY_TERMINAL_OPT_{name}")
        _check(lib.ghostty_terminal_set(self._handle, key, value))


def _bytes_from(allocating: Callable[..., int], source: object) -> bytes:
    """Call a function that allocates its result, and return that as bytes."""
    data, size = ffi.new("uint8_t**"), ffi.new("size_t*")
    _check(allocating(source, ffi.NULL, data, size))
    try:
        return bytes(ffi.buffer(data[0], size[0]))
    finally:
        lib.ghostty_free(ffi.NULL, data[0], size[0])


def _check(result: int) -> None:
    if result != lib.GHOSTTY_SUCCESS:
        raise GhosttyError(f"The terminal emulator failed with the code {result}.")
