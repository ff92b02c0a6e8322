"""The test runners, linters and builds that Onward knows: those in runners.toml, and the user's."""

import re
import tomllib
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.activity import CheckKind
from onward.model.errors import OnwardError
from onward.model.own_runner import OwnRunner
from onward.system.home import Home
from onward.system.programs import Words, program_name, unwrap


class Runner(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    kind: CheckKind = CheckKind.TEST
    # Commas separate them. A flag in one may stand anywhere among the arguments.
    commands: str = ""
    # Summary lines. The groups `ok` and `bad` each count one, and `passed`, `failed` and `ran`
    # hold a number. `counts` holds text like "3 failed, 2 passed", and `labelled` "Failed: 3".
    summary: tuple[str, ...] = ()
    # Every summary line contains one of these. Output with none is not searched, which is faster.
    hints: tuple[str, ...] = ("",)
    # Flags that change how results are shown, or when the runner gives up, but not which tests
    # must pass. One that ends in `=` takes a value.
    neutral: str = ""
    # Arguments that mean every test.
    everything: str = "."
    # The arguments in `everything` without which it runs fewer tests.
    widening: str = ""
    # Flags with which it exits 0 having checked nothing.
    idle: str = ""
    fails_without_tests: bool = False
    one_line: bool = False  # one line of output tells the whole result
    failures_first: bool = False  # its last lines may show passes alone, though something failed
    loose: bool = False  # its lines show that a check ran or failed, and never that one passed
    incidental: bool = False  # programs that are only being started print its lines too
    shares: str = ""  # the runner whose summary lines it prints
    yields_to: str = ""  # a runner whose summary, if there is one, counts the same tests
    spellings: tuple[Words, ...] = ()  # a user's commands, which may name a script by its path


class Catalogue:
    def __init__(self, own: tuple[OwnRunner, ...] = ()) -> None:
        self.settings = own
        self.own = tuple(map(_from_settings, own))
        self.runners = (*self.own, *_built_in())
        self.with_summaries = [runner for runner in self.runners if runner.summary]
        self.by_name = {runner.name: runner for runner in self.runners}
        self.by_program: dict[str, list[tuple[Words, Runner]]] = {}
        spelled = [(tuple(c.split()), r) for r in _built_in() for c in r.commands.split(",") if c]
        for words, runner in sorted(spelled, key=lambda each: -len(each[0])):
            self.by_program.setdefault(words[0], []).append((words[1:], runner))


_in_use: list[Catalogue] = []
# A server judges several repositories at once, so each thread has its own.
_with_project: ContextVar[Catalogue | None] = ContextVar("runners", default=None)


def catalogue() -> Catalogue:
    """Return the known runners."""
    return _with_project.get() or _without_project()


def use_project_runners(runners: tuple[OwnRunner, ...]) -> None:
    """Know these runners too, in place of any other repository's. A user's namesake wins."""
    if not runners:
        _with_project.set(None)
        return
    users = _without_project().settings
    names = {runner.name for runner in users}
    _with_project.set(_catalogue((*users, *(each for each in runners if each.name not in names))))


def _without_project() -> Catalogue:
    """Return the built-in runners and the user's, whose settings are read at the first call."""
    if not _in_use:
        _in_use.append(_catalogue(()))
        # A run must outlive a slip in the settings. `audit`, `run` and `doctor` report it.
        with suppress(OnwardError):
            load_own_runners(Home.current().settings)
    return _in_use[0]


def load_own_runners(settings: Path) -> None:
    """Use the runners in this settings file from now on. Raise if they are not valid."""
    own: tuple[OwnRunner, ...] = ()
    with suppress(OSError):
        if settings.is_file() and b"runners" in settings.read_bytes().lower():
            from onward.settings.files import read_people

            own = read_people(settings).runners
    _in_use[:] = [_catalogue(own)]


@cache
def _catalogue(own: tuple[OwnRunner, ...]) -> Catalogue:
    return Catalogue(own)


@cache
def _built_in() -> tuple[Runner, ...]:
    data = tomllib.loads(Path(__file__).with_name("runners.toml").read_text("utf-8"))
    named = (
        Runner(command.strip(), CheckKind(kind), command)
        for kind, commands in data["named"].items()
        for command in commands.split(",")
    )
    return (*msgspec.convert(data["runners"], tuple[Runner, ...]), *named)


def _from_settings(own: OwnRunner) -> Runner:
    inner = [unwrap(words) for words in own.spellings]
    return Runner(
        f"your {own.name}",
        own.kind,
        summary=own.summary,
        fails_without_tests=not own.passed,
        spellings=tuple(spelled(words) for words in inner if words),
    )


def spelled(words: Words) -> Words:
    """Return a command in the form in which a user's runner is compared: without any `./`."""
    first = words[0] if "/" in words[0] and words[0][0] != "/" else program_name(words[0])
    return tuple(re.sub(r"^\./", "", word) for word in (first, *words[1:]))
