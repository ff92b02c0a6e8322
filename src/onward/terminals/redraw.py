"""The escape codes that bring a viewer's terminal into the state of ours."""

from onward.terminals.emulator import HISTORY_ROWS, Emulator

# Cursor keys, reverse video, wrapping, the cursor, reverse wrapping, the keypad, focus, paste.
_MODES = (1, 5, 7, 25, 45, 66, 1004, 2004)
_MOUSE_MODES = (9, 1000, 1002, 1003, 1006)
_ALTERNATE_SCREENS = (1049, 1047, 47)
_INSERT_MODE = 4
# No margins, colours or line-drawing letters; long lines wrap, and text overwrites.
_PLAIN = b"\x1b[r\x1b[m\x1b(B\x0f\x1b[?7h\x1b[4l\x1b[H"
_CLEAR = b"\x1b[?1047l\x1b[?9;1000;1002;1003;1006l" + _PLAIN + b"\x1b[2J"


def redraw_codes(emulator: Emulator) -> bytes:
    """Return the codes that draw the history and the screen, and set the cursor and the modes.

    A full-screen program is drawn over the shell's screen, which comes back when it ends.
    """
    return _CLEAR + _screen_beneath(emulator) + _screen(emulator) + _modes(emulator)


def _screen_beneath(emulator: Emulator) -> bytes:
    if not emulator.is_on_alternate_screen:
        return b""
    mode, beneath = next(filter(emulator.has_mode, _ALTERNATE_SCREENS), 1049), emulator.copy()
    beneath.feed(b"\x18\x1b[?%dl" % mode)  # the first byte cancels any unfinished code
    if mode != 1049:  # with the older modes, the program restores the cursor itself
        beneath.feed(b"\x1b8")
    return _screen(beneath) + b"\x1b7\x1b[?%dh" % mode + _PLAIN + b"\x1b[2J"


def _screen(emulator: Emulator) -> bytes:
    """Return the codes for the screen that is in use, with its history and its cursor.

    Wrapped lines are sent whole, so that they are copied whole. If that would move a row, as after
    a program has erased part of such a line, each row is sent on its own.
    """
    drawing, by_rows = emulator.drawing(unwrap=True), emulator.drawing(unwrap=False)
    if drawing != by_rows and _rows_after(drawing, emulator.size) != emulator.rows():
        drawing = by_rows
    empty_rows = emulator.history_rows + emulator.size[1] - 1 - by_rows.count(b"\n")
    return drawing + b"\x1b[m" + b"\r\n" * empty_rows + emulator.cursor_codes()


def _rows_after(drawing: bytes, size: tuple[int, int]) -> list[str]:
    trial = Emulator.blank(*size, history=4 * HISTORY_ROWS)
    trial.feed(drawing)
    return trial.rows()


def _modes(emulator: Emulator) -> bytes:
    codes = [f"?{mode}{'h' if emulator.has_mode(mode) else 'l'}" for mode in _MODES]
    # These are only ever turned on, as turning one off turns off all.
    codes += [f"?{mode}h" for mode in _MOUSE_MODES if emulator.has_mode(mode)]
    codes += ["4h"] if emulator.has_mode(_INSERT_MODE, private=False) else []
    return "".join(f"\x1b[{code}" for code in codes).encode()
