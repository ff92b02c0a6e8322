"""The page of error kinds, from `ErrorKind`."""

import inspect
import re
from collections.abc import Iterator

from onward.model.errors import ErrorKind
from scripts.reference.attributes import description
from scripts.reference.markdown import table

_INTRODUCTION = """\
Every error has a `kind`, which scripts can match on. The error's own message gives the details,
and its hint says what to do. [Errors](../reference.md#errors) describes the JSON, and
[Troubleshooting](../troubleshooting.md) helps with the common cases.

The exit code is that of a command that fails with this error. Some kinds also appear as the
`problem` in a task's report. There, the task's [state](runs.md#states) decides the exit code.
The HTTP status is what the [board's routes](board.md#routes) answer with."""


def blocks() -> Iterator[str]:
    yield from ("# Error kinds", _INTRODUCTION)
    for heading, kinds in _groups():
        yield f"## {heading}"
        if heading.startswith("Only in a report"):
            yield table(("Kind", "Meaning"), (_row(kind)[:2] for kind in kinds))
        else:
            yield table(("Kind", "Meaning", "Exit code", "HTTP status"), map(_row, kinds))


def _groups() -> Iterator[tuple[str, list[ErrorKind]]]:
    """Yield each comment in the class, with the kinds below it."""
    _, *parts = re.split(r"(?m)^    # (.*)", inspect.getsource(ErrorKind))
    for heading, source in zip(parts[::2], parts[1::2], strict=True):
        yield heading, [ErrorKind[name] for name in re.findall(r"(?m)^    (\w+) = ", source)]


def _row(kind: ErrorKind) -> tuple[str, ...]:
    meaning = description(ErrorKind, kind.name)
    return f"`{kind}`", meaning, str(kind.exit_code.value), str(kind.http_status)
