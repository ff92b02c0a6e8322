"""Splitting a command's arguments into options, their values and operands."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple


class Syntax(NamedTuple):
    """Which of a program's options have a value."""

    short: str = ""  # letters whose value is the rest of the word, or else the next word
    long: tuple[str, ...] = ()  # names whose value follows `=`, or else is the next word
    attached: str = ""  # letters whose value is the rest of the word, even if that is empty
    options_come_first: bool = False  # after the first operand, every word is an operand


class Arguments(NamedTuple):
    options: dict[str, str]  # by name, without dashes. A repeated one has its last value
    operands: list[str]

    def value(self, *names: str) -> str | None:
        """Return the value of the option that has these names, or None if it was not given."""
        return next((self.options[name] for name in names if name in self.options), None)


def split_arguments(words: Iterable[str], syntax: Syntax) -> Arguments:
    found, left = Arguments({}, []), deque(words)
    while left and (word := left.popleft()) != "--":
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            found.options[name] = _next(left) if name in syntax.long and not equals else value
        elif word.startswith("-") and word != "-":
            found.options.update(_short_options(word[1:], left, syntax))
        else:
            found.operands.append(word)
            if syntax.options_come_first:
                break
    found.operands.extend(left)
    return found


def _short_options(letters: str, left: deque[str], syntax: Syntax) -> Iterable[tuple[str, str]]:
    """Yield each option of a word such as `-ne`, with its value."""
    for end, letter in enumerate(letters, 1):
        if letter in syntax.short + syntax.attached:
            yield letter, letters[end:] or (_next(left) if letter in syntax.short else "")
            return
        yield letter, ""


def _next(left: deque[str]) -> str:
    return left.popleft() if left else ""
