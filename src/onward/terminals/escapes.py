"""From a terminal's output to plain text, and the few escape codes that tell us something."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import re2

_STRING = rb"[\]PX^_][^\x07\x1b\n]*+"  # not past a line's end, or a stray one would swallow all
_CODE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|" + _STRING + rb"(?:\x07|\x1b\\)|[ -/]*+[0-~])")
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+|" + _STRING + rb"\x1b?|[ -/]*+)\Z")
_UNFINISHED_LETTER = re.compile(
    rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z"
)
_MOVE = re.compile(rb"\x1b\[([0-9;]*+)([CDEGHdf])")
_CONTROLS = bytes({*range(32), 127} - set(b"\b\t\n\r"))
_NEEDLESS_RETURNS = re.compile(rb"\r++(?=\n)|(?<=[\r\n])\r++")
_BYTEWISE = re2.Options()
_BYTEWISE.encoding = re2.Options.Encoding.LATIN1
_LONE_RETURN = re2.compile(rb"\r[^\n]", _BYTEWISE)
_MAX_PENDING = 1 << 16


class Editor(NamedTuple):
    """An event: a line editor began or stopped reading, as its bracketed paste mode shows."""

    is_reading: bool


class Prompt(NamedTuple):
    """An event: our shell asks for a command or, with no exit code, for the rest of one."""

    exit_code: int | None


class Started(NamedTuple):
    """An event: our shell has given the terminal back to the kernel, and runs a command."""


class Cleaner:
    """Turns a terminal's output into plain text and events, piece by piece."""

    def __init__(self, nonce: str) -> None:
        mark = rb"\x1b\]133;(?:C|D;(\d{0,3}));" + nonce.encode() + rb"\x07"
        self._events = re.compile(rb"\x1b\[\?2004([hl])|" + mark)
        self._pending = b""  # the start of a code
        self._returning = False  # a carriage return, which a newline may yet follow
        self._at_line_start = True

    def feed(self, data: bytes) -> Iterator[bytes | Editor | Prompt | Started]:
        data, at = self._pending + data, 0
        if b"\x1b" in data:
            data, self._pending = _split_unfinished_code(data)
            for event in self._events.finditer(data):
                yield self._lines(data[at : event.start()])
                yield _meaning_of(event)
                at = event.end()
        yield self._lines(data[at:])

    def _lines(self, data: bytes) -> bytes:
        """Return the data as plain text, keeping only carriage returns that overwrite text."""
        data = _uncoded(b"\r" + data if self._returning else data)
        if _LONE_RETURN.search(data):
            text = data.translate(None, _CONTROLS)
            self._returning = text.endswith(b"\r")
            text = _NEEDLESS_RETURNS.sub(b"", text.replace(b"\r\n", b"\n").rstrip(b"\r"))
            text = text.lstrip(b"\r") if self._at_line_start else text
        else:  # the usual case in a flood, done in one pass
            text, self._returning = data.translate(None, _CONTROLS + b"\r"), data.endswith(b"\r")
        self._at_line_start = text.endswith(b"\n") if text else self._at_line_start
        return text


def split_unfinished(data: bytes) -> tuple[bytes, bytes]:
    """Return the data in two parts. The second is the start of a code or a letter, or empty."""
    whole, rest = _split_unfinished_code(data) if b"\x1b" in data else (data, b"")
    if not rest and (letter := _UNFINISHED_LETTER.search(data[-3:])):
        return data[: -len(letter[0])], letter[0]
    return whole, rest


def _split_unfinished_code(data: bytes) -> tuple[bytes, bytes]:
    last_two = data.rfind(b"\x1b", 0, data.rfind(b"\x1b"))
    unfinished = _UNFINISHED.search(data, max(last_two, 0))
    rest = unfinished[0] if unfinished and len(unfinished[0]) < _MAX_PENDING else b""
    return data[: len(data) - len(rest)], rest


def _meaning_of(event: re.Match[bytes]) -> Editor | Prompt | Started:
    if event[1]:
        return Editor(event[1] == b"h")
    return Started() if event[2] is None else Prompt(int(event[2]) if event[2] else None)


def without_codes(data: bytes) -> bytes:
    return _uncoded(data).translate(None, _CONTROLS)


def _uncoded(data: bytes) -> bytes:
    return _CODE.sub(b"", _MOVE.sub(_text_for_move, data)) if b"\x1b" in data else data


def _text_for_move(move: re.Match[bytes]) -> bytes:
    """Return the plain text that stands for a move of the cursor.

    Programs move the cursor where others would print a space or a newline.
    """
    if move[2] == b"D":
        return b"\b" * int(move[1][:3].partition(b";")[0] or 1)
    if move[2] == b"G" and move[1] in (b"", b"0", b"1"):
        return b"\r"
    return b" " if move[2] in b"CG" else b"\n"
