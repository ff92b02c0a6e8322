"""A plan's file as text, and errors that point to one of its lines."""

import codecs
import re
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.system.files import UnfitFileError, read_bounded

MAX_BYTES = 5_000_000
MAX_LINES = 100_000

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_SAVE_AS_UTF8 = "Save the plan as plain text, in UTF-8."


def read_content(path: Path) -> bytes:
    """Return the bytes of a plan's file, or refuse one that is missing or too large."""
    try:
        return read_bounded(path, MAX_BYTES)
    except UnfitFileError as error:
        reason = str(error)
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
    raise OnwardError(
        ErrorKind.BAD_PLAN,
        f"The plan {path} cannot be read: {reason}.",
        f"Name a Markdown file or a prd.json of up to {MAX_BYTES // 1_000_000} MB.",
    )


class Source:
    """The text of a plan's file. Lines are counted from 0, and shown counted from 1."""

    def __init__(self, content: bytes, path: Path) -> None:
        self.path = path
        self._mark = next(filter(content.startswith, _BYTE_ORDER_MARKS), b"")
        self._encoding = _BYTE_ORDER_MARKS.get(self._mark, "utf-8")
        pieces = _LINE_END.split(self._decoded(content[len(self._mark) :]), MAX_LINES + 1)
        self.lines, self._line_ends = pieces[::2], [*pieces[1::2], ""]
        if len(self.lines) - (not self.lines[-1]) > MAX_LINES:
            message = f"A plan may have up to {MAX_LINES:,} lines."
            raise self.error(MAX_LINES, message, "Split it into several plans.")
        self.text = "\n".join(self.lines)
        if "\0" in self.text:
            line = self.text.count("\n", 0, self.text.index("\0"))
            raise self.error(line, "This is not plain text: it has a NUL byte.", _SAVE_AS_UTF8)

    def error(self, line: int, message: str, advice: str) -> OnwardError:
        return OnwardError(ErrorKind.BAD_PLAN, f"{self.path}, line {line + 1}: {message}", advice)

    def start(self, lines: int) -> "Source":
        """Return a file that has only this one's first lines."""
        return Source("\n".join(self.lines[:lines]).encode(), self.path)

    def between(self, start: int, end: int) -> str:
        return "\n".join(self.lines[start:end]).strip("\n").rstrip()

    def encoded(self, lines: list[str]) -> bytes:
        """Return edited lines as bytes, with this file's encoding and line ends."""
        text = "".join(line + end for line, end in zip(lines, self._line_ends, strict=True))
        return self._mark + text.encode(self._encoding)

    def _decoded(self, content: bytes) -> str:
        try:
            return content.decode(self._encoding)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start)
            message = f"The text is not valid {self._encoding.upper()}."
            raise self.error(line, message, _SAVE_AS_UTF8) from None
