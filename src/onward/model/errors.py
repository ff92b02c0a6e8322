"""Errors that a person can act on, and their JSON form."""

import errno

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from onward.model.error_kinds import ErrorKind as ErrorKind
from onward.model.error_kinds import Exit as Exit
from onward.model.remedies import Remedy
from onward.model.text import encodable


class Problem(Struct, frozen=True):
    """What went wrong and what to do about it. Make one with `Problem.of`.

    Scripts match on `kind`. It is plain text here, so that a problem from another version of
    Onward still decodes. `advice` names no flag, tool or button: `remedies` stand for those. `hint`
    is both together as one text, worded for the command line until MCP rewords it.
    """

    kind: str
    message: str
    hint: str
    advice: str = ""
    remedies: tuple[Remedy, ...] = ()

    def __post_init__(self) -> None:
        if not (self.advice or self.remedies):  # as an earlier release stored it
            force_setattr(self, "advice", self.hint)

    @classmethod
    def of(cls, kind: ErrorKind, message: str, advice: str, *remedies: Remedy) -> "Problem":
        return cls(kind.value, message, _hint(advice, remedies), advice, remedies)

    def retried_by(self, request: Remedy) -> "Problem":
        """Return a copy in which each retry is spelled out as `request`, with its own arguments.

        A stored problem needs this: whoever reads it later did not make the request that failed.
        """
        remedies = tuple(
            replace(request, does=each.does, arguments=request.arguments | each.arguments)
            if each.is_retry
            else each
            for each in self.remedies
        )
        return replace(self, hint=_hint(self.advice, remedies), remedies=remedies)

    @property
    def exit_code(self) -> Exit:
        return self._known_kind.exit_code

    @property
    def http_status(self) -> int:
        return self._known_kind.http_status

    @property
    def _known_kind(self) -> ErrorKind:
        return ErrorKind.__members__.get(self.kind.upper(), ErrorKind.SYSTEM)

    def encodable(self) -> "Problem":
        """Return a copy that JSON can carry, even if it quotes a file name that is not UTF-8.

        A remedy with such a name is left to the hint, since altered it would act on another file.
        """
        message, hint, advice = map(encodable, (self.message, self.hint, self.advice))
        return Problem(self.kind, message, hint, advice, tuple(filter(_encodes, self.remedies)))


def _hint(advice: str, remedies: tuple[Remedy, ...]) -> str:
    return "\n".join(filter(None, (advice, *(remedy.for_shell() for remedy in remedies))))


def _encodes(remedy: Remedy) -> bool:
    try:
        msgspec.json.encode(remedy)
    except UnicodeEncodeError:
        return False
    return True


class OnwardError(Exception):
    """An expected failure. `advice` may be empty if the remedies say it all."""

    def __init__(self, kind: ErrorKind, message: str, advice: str, *remedies: Remedy) -> None:
        super().__init__(message)
        self.problem = Problem.of(kind, message, advice, *remedies)

    @staticmethod
    def from_problem(problem: Problem) -> "OnwardError":
        """Return an error for a problem that was stored, or that another process sent."""
        error = OnwardError(ErrorKind.SYSTEM, problem.message, "")
        error.problem = problem
        return error

    @property
    def exit_code(self) -> Exit:
        return self.problem.exit_code


def explain(error: OnwardError | OSError | UnicodeError) -> Problem:
    """Return the problem to show for an expected failure."""
    if isinstance(error, OnwardError):
        return error.problem
    if isinstance(error, UnicodeError):
        message = "Some input is not valid UTF-8."
        return Problem.of(ErrorKind.BAD_TEXT, message, "Convert it and try again.")
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = f"The disk is full{where}."
        return Problem.of(ErrorKind.DISK_FULL, message, "Free some space and try again.")
    return Problem.of(
        ErrorKind.SYSTEM,
        f"{error.strerror or error}{where}.",
        "Check the path and its permissions.",
        Remedy.onward("Test Onward's own folders", "doctor"),
    )
