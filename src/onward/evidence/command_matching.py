"""Comparing commands as parsed shell."""

import os
from enum import Enum, auto
from pathlib import Path

from onward.evidence.runners import SCRIPT, recognise
from onward.system.programs import Words, program_name, runner_of, unwrap
from onward.system.shell import Command, commands

# These only prepare for a command, or present its result.
_INCIDENTAL = frozenset(
    {"cd", "pushd", "popd", "set", "export", "source", ".", "echo", "exit", "true"}
)


class Likeness(Enum):
    SAME = auto()
    SIMILAR = auto()  # the same program, with other arguments or in another folder
    OTHER = auto()


def main_commands(line: str, folder: Path, *, pipefail: bool = False) -> list[Command]:
    """Return the commands that a line is about: in `cd app && pytest -q | tail`, pytest."""
    found = [each for each in commands(line, str(folder), pipefail=pipefail) or [] if each.words]
    return [
        each
        for each in found
        if recognise(each.words) or not (each.piped or each.words[0] in _INCIDENTAL)
    ] or found[-1:]


def likeness(named: Command, ran: Command, folder: Path) -> Likeness:
    """Compare a claimed command with one that ran.

    A command that names no folder of its own may have been run in any.
    """
    first, second = _identity(named), _identity(ran)
    if first[0] != second[0]:
        return Likeness.OTHER
    in_place = named.cwd == str(folder) or _real(named.cwd) == _real(ran.cwd)
    return (
        Likeness.SAME if in_place and first == second and _as_wide(ran, named) else Likeness.SIMILAR
    )


def covers(wide: Command, narrow: Command) -> bool:
    """Return whether `wide` runs the tests of `narrow`: the same ones, or all of them."""
    test, (program, chosen) = recognise(wide.words), _identity(wide)
    other_program, other_chosen = _identity(narrow)
    if not test or test.idle or program != other_program or _real(wide.cwd) != _real(narrow.cwd):
        return False
    # A flag such as `-m slow` may choose tests that are otherwise left out. `-k` only narrows.
    flags = {word for word in other_chosen if word.startswith("-") or "=" in word} - {"-k"}
    return _as_wide(wide, narrow) and (chosen == other_chosen or not (chosen or flags))


def _as_wide(ran: Command, named: Command) -> bool:
    """Return whether `ran` has every variable and argument with which `named` adds tests.

    Examples are RUN_SLOW=1 and `./...`.
    """
    tests = recognise(ran.words), recognise(named.words)
    given, wanted = (test.breadth if test else frozenset[str]() for test in tests)
    return wanted <= given and set(named.assignments) <= {*ran.assignments, *ran.exported}


def _identity(command: Command) -> tuple[Words, frozenset[str] | Words]:
    """Return the program that a command runs, and those of its arguments that matter."""
    if test := recognise(command.words):
        # Variables such as PYTEST_ADDOPTS count as arguments.
        given = (*command.exported, *command.assignments, *command.words)
        hidden = set(filter(_passes_flags, given))
        script = program_name(unwrap(command.words)[0]) if test.runner is SCRIPT else ""
        return (test.runner.name, script), test.selection | hidden
    name, *arguments = unwrap(command.words) or ("",)
    target = len(runner_of((name, *arguments)) or (name,)) - 1
    program = (program_name(name), *map(os.path.normpath, arguments[:target]))
    return program, tuple(arguments[target:])


def _passes_flags(word: str) -> bool:
    name, assigned, _ = word.partition("=")
    return bool(assigned) and name.endswith(("OPTS", "FLAGS"))


def _real(path: str | None) -> str | None:
    return path and os.path.realpath(path)
