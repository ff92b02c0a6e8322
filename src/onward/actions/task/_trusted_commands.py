"""Commands from a repository's files run only once a person has seen and trusted them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.store.registry import Registry
from onward.system.home import Home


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
            registry.trust(each.file, each.as_stored)
