"""A glance at what a transcript has gained since the prompt, without parsing it."""

import os
import re
from contextlib import suppress

_MOST_BYTES = 1_000_000
_CALLS = (b'"tool_use"', b'"function_call"', b'"custom_tool_call"')
# Commands that no call announces: one that ends in the background, or that the person runs.
_OTHER_COMMANDS = (
    b"task-notification",
    b"exec_command_end",
    b"CommandExecution",
    b"bash-input",
    b"user_shell_command",
)
_BROKEN_OFF = (
    b"[Request interrupted",
    b"turn_aborted",
    b'"isApiErrorMessage":true',
    b'"task_complete"',
)
# A count of failures, or a runner's mark of one, in a command's output.
_FAILED = rb"fail(?:(?<=[1-9] fail)|(?<=[1-9]0 fail)|\w*:? [1-9])"
_FAILED_MARKS = (b"\\nFAIL", b"--- FAIL", b"\\nnot ok ")


class Added:
    """The text after `offset`, or the end of it if it is long. A missing file has none."""

    def __init__(self, path: str, offset: int) -> None:
        self._text = b""
        if (size := size_of(path)) > offset:
            with suppress(OSError), open(path, "rb") as file:
                file.seek(max(offset, size - _MOST_BYTES))
                self._text = file.read(_MOST_BYTES)

    @property
    def has_a_call(self) -> bool:
        return len(self._text) == _MOST_BYTES or any(each in self._text for each in _CALLS)

    @property
    def is_only_talk(self) -> bool:
        """True if no tool was called, and no command has begun or ended."""
        return not (self.has_a_call or any(mark in self._text for mark in _OTHER_COMMANDS))

    @property
    def was_broken_off(self) -> bool:
        """True if Esc or an error has ended the turn."""
        return any(mark in self._text for mark in _BROKEN_OFF)

    @property
    def has_failed_tests(self) -> bool:
        """True if a call seems to have printed failures. Only the judge can tell for certain."""
        is_marked = any(mark in self._text for mark in _FAILED_MARKS)
        return self.has_a_call and (is_marked or bool(re.search(_FAILED, self._text)))


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except (OSError, ValueError):
        return 0
