"""Which test runners a check starts, as far as its command line and the project's scripts tell."""

import shlex
from contextlib import suppress
from pathlib import Path

from onward.evidence.project_scripts import SCRIPT_FILES, commands_behind, starts_a_script
from onward.evidence.runners import SCRIPT, recognise
from onward.system.programs import Words, program_name, script_of, unwrap
from onward.system.shell import commands

_NARROWED = ("pytest", "unittest", "jest", "vitest", "node --test", "go test", "cargo test")
# These say nothing about the work, so it does not matter whether they get their turn.
_HARMLESS = "cd echo printf export set source . tail head tee cat true".split()


def can_narrow(command: str, folder: Path) -> bool:
    """Return whether `run_check` can limit this check to some test files."""
    runners = {_runner(words) for words in programs_behind(command, folder)} - {None}
    return bool(runners) and runners <= set(_NARROWED)


def ends_with_its_tests(command: str, folder: Path) -> bool:
    """Return whether a failed test keeps no other part of the check from running.

    That holds for `ruff check && pytest`, and not for `pytest && ruff check`.
    """
    typed = [each for each in commands(command, ".") or () if _matters(each.words)]
    if not typed or any(_may_run_tests(each.words, folder) for each in typed[:-1]):
        return False
    behind = programs_behind(shlex.join(typed[-1].words), folder / (typed[-1].cwd or "."))
    return [bool(_runner(words)) for words in behind] == [True]


def programs_behind(command: str, folder: Path) -> list[Words]:
    """Return the commands that do the check's work, looking through make and package scripts."""
    files = {}
    for place in {each.cwd or "." for each in commands(command, ".") or ()}:
        for name in SCRIPT_FILES:
            with suppress(OSError, ValueError):
                if (file := folder / place / name).is_file():
                    files[str(Path(place, name))] = file.read_text("utf-8-sig")
    found = commands_behind(command, ".", files)
    return [
        each.words
        for each in found
        if _matters(each.words) and (_runner(each.words) or not starts_a_script(each))
    ]


def _may_run_tests(words: Words, folder: Path) -> bool:
    return any(map(_runner, programs_behind(shlex.join(words), folder))) or "test" in " ".join(
        words
    )


def _matters(words: Words) -> bool:
    return bool(words) and words[0] not in _HARMLESS and not script_of(words)


def _runner(words: Words) -> str | None:
    inner = unwrap(words)
    if inner and program_name(inner[0]) in ("node", "tsx") and "--test" in inner:
        return "node --test"
    known = recognise(words)
    return known.runner.name if known and known.runner is not SCRIPT else None
