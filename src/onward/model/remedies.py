"""What can be done about an error, as data that the CLI, MCP and the board each show their way."""

import os
import shlex
from collections.abc import Iterator, Mapping

from msgspec import Struct


class Placeholder(Struct, frozen=True):
    """An argument's value that the user must supply, such as `Placeholder("LOGIN")`."""

    placeholder: str


Value = bool | int | str | tuple[str, ...] | Placeholder

# An argument `dry_run` is the flag `--dry-run` on the command line, but for the following.
_POSITIONAL = ("issue", "offer", "session", "uuid", "prompt")
_FLAGS = {"folder": "-C", "checks": "--check", "hidden_checks": "--hidden-check", "keys": "--key"}
_VERBS_WITH_TASK_FLAG = ("run", "task adopt", "term create", "issue new")


class Remedy(Struct, frozen=True, omit_defaults=True):
    """One way to put an error right. Make it with `onward`, `retry` or `outside`.

    `does` is a short imperative with no full stop, fit to label a button: "Stop the run".
    """

    does: str
    verb: str | None = None
    task: str | Placeholder | None = None
    arguments: dict[str, Value] = {}
    command: tuple[str, ...] = ()
    folder: str | None = None

    @classmethod
    def onward(
        cls, does: str, verb: str, /, task: str | Placeholder | None = None, **given: Value
    ) -> "Remedy":
        """Return another request to Onward.

        `verb` is spelled as on the command line: "task close".
        """
        return cls(does, verb, task, given)

    @classmethod
    def retry(cls, does: str = "Try again", /, **given: Value) -> "Remedy":
        """Return the failed request, to be made again with these arguments added or replaced."""
        return cls(does, arguments=given)

    @classmethod
    def outside(cls, does: str, /, *argv: object, folder: object = None) -> "Remedy":
        """Return a command of another program, to be run in `folder` if that matters."""
        return cls(does, command=tuple(map(str, argv)), folder=str(folder) if folder else None)

    @property
    def is_retry(self) -> bool:
        return not (self.verb or self.command)

    def command_line(self) -> str:
        """Return the text to paste into a shell. For a retry, that is only the arguments to add."""
        if self.command:
            go_there = f"cd {quoted(self.folder)} && " if self.folder else ""
            return go_there + shell_line(*self.command)
        start = ["onward", *self.verb.split()] if self.verb else []
        return shell_line(*start, *self._words())

    def for_shell(self) -> str:
        """Return its line in a hint. The command comes last, so that it is easy to copy."""
        line = self.command_line()
        if not self.is_retry:
            return f"{self.does}: {line}"
        return f"{self.does}: run it again with {line}" if line else f"{self.does}."

    def _words(self) -> list[str]:
        named = dict(self.arguments)
        positional = [
            text for name in _POSITIONAL if name in named for text in _texts(named.pop(name))
        ]
        if self.task and self.verb in _VERBS_WITH_TASK_FLAG:
            named = {"task": self.task} | named
        elif self.task:
            positional[:0] = _texts(self.task)
        if any(text.startswith("-") for text in positional):
            return [*_flags(named), "--", *positional]
        return [*positional, *_flags(named)]


def shell_line(*words: str) -> str:
    """Return a command that can be pasted into a shell, with each word quoted."""
    return " ".join(map(quoted, words))


def quoted(word: str) -> str:
    """Quote one word for a shell, on one line of printable characters.

    shlex keeps newlines, escape codes and undecodable bytes as they are, and those do not survive
    being printed and pasted. A word that has any is spelled as bytes in `$'…'` instead.
    """
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(map(_escaped, word)) + "'"


def _escaped(letter: str) -> str:
    if letter.isprintable() and letter not in "'\\!":
        return letter
    try:
        data = os.fsencode(letter)
    except UnicodeEncodeError:  # a lone surrogate that stands for no byte
        data = b"?"
    return "".join(f"\\{byte:03o}" for byte in data)


def _flags(named: Mapping[str, Value]) -> Iterator[str]:
    for name, value in named.items():
        flag = _FLAGS.get(name) or f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        if isinstance(value, bool):
            yield flag
        else:
            for text in _texts(value):
                yield from (flag, text)


def _texts(value: Value) -> tuple[str, ...]:
    if isinstance(value, Placeholder):
        return (value.placeholder,)
    return value if isinstance(value, tuple) else (str(value),)
