"""Refusing a check that cannot start. A check is a command that the user gave, never the agent."""

from collections.abc import Iterable

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.text import one_line
from onward.model.verdict import CheckResult


def require_started(results: Iterable[CheckResult], advice: str, *remedies: Remedy) -> None:
    for check in results:
        if check.could_not_start:
            raise OnwardError(
                ErrorKind.CHECK_CANNOT_START,
                f"The check `{check.command}` cannot start: {one_line(check.output, 300)}",
                f"Mend the command or PATH. {advice}".rstrip(),
                *remedies,
            )
