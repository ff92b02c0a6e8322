"""Errors that say what a command had achieved before it failed."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from onward.actions.task._trusted_commands import UntrustedError
from onward.model.errors import OnwardError


@contextmanager
def having_done(achieved: str) -> Iterator[None]:
    """Put the sentence `achieved` before the message of any error in the block."""
    try:
        yield
    except OnwardError as error:
        if isinstance(error, UntrustedError):  # a question, which is answered by its exact words
            raise
        message = f"{achieved} {error.problem.message}"
        raise OnwardError.from_problem(replace(error.problem, message=message)) from error
