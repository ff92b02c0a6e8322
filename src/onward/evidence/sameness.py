"""Comparing commands as parsed shell."""

import os
from enum import Enum, auto
from pathlib import Path

from onward.evidence.runners import recognise
from onward.system.programs import Words, program_name, runner_of, unwrap
from onward.system.shell import Command, commands

# These only set the scene for a command, or dress its result.
_SCENERY = frozenset(
    {"cd", "pushd", "popd", "set", "export", "source", ".", "echo", "exit", "true"}
)


class Likeness(Enum):
    SAME = auto()
    COVERS = auto()  # the first runs every test, and the second some of them
    SIMILAR = auto()  # the same program, with other arguments or in another folder
    OTHER = auto()


def substance(line: str, folder: Path, *, pipefail: bool = False) -> list[Command]:
    """The commands that a line is about: in `cd app && pytest -q | tail`, pytest."""
    found = [each for each in commands(line, str(folder), pipefail=pipefail) or [] if each.words]
    return [
        each
        for each in found
        if recognise(each.words) or not (each.piped or each.words[0] in _SCENERY)
    ] or found[-1:]


def likeness(named: Command, ran: Command, folder: Path) -> Likeness:
    """A command that names no folder of its own may have been run in any."""
    first, second = _identity(named), _identity(ran)
    if first[0] != second[0]:
        return Likeness.OTHER
    if named.cwd != str(folder) and _real(named.cwd) != _real(ran.cwd):
        return Likeness.SIMILAR
    if first == second:
        return Likeness.SAME
    test = recognise(named.words)
    return Likeness.COVERS if test and not (first[1] or test.idle) else Likeness.SIMILAR


def _identity(command: Command) -> tuple[Words, frozenset[str] | Words]:
    """What is run, and with which arguments that matter."""
    if test := recognise(command.words):
        # Variables such as PYTEST_ADDOPTS are arguments by another road.
        given = (*command.exported, *command.assignments, *command.words)
        hidden = set(filter(_holds_flags, given))
        return (test.runner.name,), test.selection | hidden
    name, *arguments = unwrap(command.words) or ("",)
    target = len(runner_of((name, *arguments)) or (name,)) - 1
    program = (program_name(name), *map(os.path.normpath, arguments[:target]))
    return program, tuple(arguments[target:])


def _holds_flags(word: str) -> bool:
    name, assigned, _ = word.partition("=")
    return bool(assigned) and name.endswith(("OPTS", "FLAGS"))


def _real(path: str | None) -> str | None:
    return path and os.path.realpath(path)
