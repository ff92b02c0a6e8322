"""Notes of the processes, such as servers, that a finished command line has left running.

A run's keeper knows those of the run. These notes are for commands with no keeper, such as `check`.
`started.py` has the notes of commands that are still running.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from onward.model.run import ProcessId
from onward.system import orphans, processes, started

_GRACE = 2


class _Left(msgspec.Struct, frozen=True):
    command: str
    mark: dict[str, str]
    waiter: ProcessId
    processes: list[ProcessId]


def note(pid: int, command: str, log: Path) -> None:
    """Note what the command with this process id and log has left, now that it has exited."""
    folder = started.outermost_folder()
    if folder is None or (me := processes.identify(os.getpid())) is None:
        return
    mark = started.mark_of(log)
    if left := [*started.session_members(pid), *orphans.with_variables(mark, since=me)]:
        record = _Left(command.encode(errors="replace").decode(), mark, me, left)
        with suppress(OSError):  # a full disk must not fail the command
            (folder / f"{pid}.left").write_bytes(msgspec.json.encode(record))


def are_noted(folder: Path) -> bool:
    return any(folder.glob("*.left"))


def living(folder: Path, spare: Collection[ProcessId] = ()) -> dict[ProcessId, str]:
    """Return the noted processes and their descendants, each with the command that began it."""
    return {
        process: left.command
        for _, left in _notes(folder)
        for process in processes.family(_roots(left), spare)
    }


def end(folder: Path, spare: Collection[ProcessId] = ()) -> None:
    for file, left in _notes(folder):
        processes.end_family(_roots(left), grace=_GRACE, spare=spare)
        file.unlink(missing_ok=True)


def _notes(folder: Path) -> Iterator[tuple[Path, _Left]]:
    for file in list(folder.glob("*.left")):
        with suppress(OSError, msgspec.DecodeError):
            yield file, msgspec.json.decode(file.read_bytes(), type=_Left)


def _roots(left: _Left) -> list[ProcessId]:
    return [*left.processes, *orphans.with_variables(left.mark, since=left.waiter)]
