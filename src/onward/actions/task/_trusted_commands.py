"""Commands from a repository's files run only once a person has seen and trusted them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from onward.actions.task._caller import an_agent_may_be_reading
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.store.registry import Registry
from onward.system.home import Home

_BY_AN_AGENT, _BY_A_PERSON = "[trusted by an agent]", "[trusted by a person]"


class Commands(NamedTuple):
    file: Path
    what: str
    lines: tuple[str, ...]
    source: str | None = None  # where they came from, if not from the file
    are_run: bool = True

    @property
    def as_stored(self) -> tuple[str, ...]:
        return self.lines if self.what == "checks" else (f"[{self.what}]", *self.lines)

    def __str__(self) -> str:
        listed = "".join(f"\n    {line}" for line in "\n".join(self.lines).strip().split("\n"))
        source = self.source or self.file
        use = "to run as you, with no sandbox" if self.are_run else "which decide what is verified"
        return f"{source} has new or changed {self.what}, {use}:{listed}"


class UntrustedError(OnwardError):
    def __init__(self, shown: list[Commands]) -> None:
        remedies = [Remedy.retry("Trust them", trust=True)]
        if all(each.what in ("checks", "guard checks") for each in shown):
            remedies.append(Remedy.retry("Give your own checks", checks=Placeholder("COMMAND")))
        super().__init__(ErrorKind.UNTRUSTED_COMMANDS, "\n".join(map(str, shown)), "", *remedies)
        self.shown = shown


def require_trusted(registry: Registry, wanted: Iterable[Commands]) -> None:
    """Refuse commands that the user has not trusted.

    All the new ones are shown at once, so that --trust covers nothing unseen.
    """
    given = (each for each in wanted if each.lines)
    if new := [each for each in given if not registry.is_trusted(each.file, each.as_stored)]:
        raise UntrustedError(new)


def remember_trust(home: Home, error: UntrustedError) -> None:
    """Trust exactly the commands that the error showed, even if their files have changed since."""
    with Registry(home) as registry:
        for each in error.shown:
            record_trust(registry, each)


def record_trust(registry: Registry, commands: Commands) -> None:
    """Trust the commands, and note whether that was done from an agent's session."""
    file, stored = commands.file, commands.as_stored
    if not an_agent_may_be_reading(registry):
        registry.trust(file, (_BY_A_PERSON, *stored))
    elif not registry.is_trusted(file, stored):
        registry.trust(file, (_BY_AN_AGENT, *stored))
    registry.trust(file, stored)


def is_trusted_by_a_person(registry: Registry, commands: Commands) -> bool:
    """Return whether the commands are trusted, and not only from an agent's session."""
    plain, by_an_agent, by_a_person = (
        registry.is_trusted(commands.file, (*mark, *commands.as_stored))
        for mark in ((), (_BY_AN_AGENT,), (_BY_A_PERSON,))
    )
    return plain and (by_a_person or not by_an_agent)
