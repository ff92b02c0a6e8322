"""Notes of the processes that a command is waiting for, so that they are found if it is killed."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import msgspec

from onward.model.run import ProcessId
from onward.system import processes

_GRACE = 2
_folders: ContextVar[tuple[Path, ...]] = ContextVar("folders", default=())


class Started(msgspec.Struct, frozen=True):
    """A process and the one that waits for it. One with a `log` leads a session of its own."""

    process: ProcessId
    waiter: ProcessId
    command: str
    log: bytes | None


@contextmanager
def noting_in(folder: Path) -> Iterator[None]:
    """Keep a note in `folder` of each git command and command line, for as long as it runs."""
    token = _folders.set((*_folders.get(), folder))
    try:
        yield
    finally:
        _folders.reset(token)


@contextmanager
def noted(pid: int, command: str, log: Path | None = None) -> Iterator[None]:
    """Note a process that has just been started, for the length of the block."""
    files = [folder / f"{pid}.process" for folder in _folders.get()]
    if files and (process := processes.identify(pid)) and (me := processes.identify(os.getpid())):
        text = command.encode(errors="replace").decode()
        note = msgspec.json.encode(Started(process, me, text, os.fsencode(log) if log else None))
        for file in files:
            with suppress(OSError):  # a full disk must not stop the command
                file.write_bytes(note)
    try:
        yield
    finally:
        for file in files:
            with suppress(OSError):
                file.unlink()


def abandoned(folder: Path, spare: Collection[ProcessId] = ()) -> dict[ProcessId, str]:
    """Return the living processes whose waiter has died, each with the command that began it."""
    return {
        process: note.command
        for _, note in _without_waiter(folder)
        for process in processes.family(_roots(note), spare)
    }


def end_abandoned(folder: Path, spare: Collection[ProcessId] = ()) -> None:
    for file, note in _without_waiter(folder):
        processes.end_family(_roots(note), grace=_GRACE, spare=spare)
        file.unlink(missing_ok=True)


def _without_waiter(folder: Path) -> Iterator[tuple[Path, Started]]:
    for file in list(folder.glob("*.process")):
        try:
            note = msgspec.json.decode(file.read_bytes(), type=Started)
        except (OSError, msgspec.DecodeError):
            continue
        if not processes.is_alive(note.waiter):
            yield file, note


def _roots(note: Started) -> list[ProcessId]:
    """Return the process and the rest of its session, which includes its orphans.

    Once the process has gone, its number may lead another session. So a member must then prove
    the session ours, by having the log open.
    """
    if note.log is None:
        return [note.process]
    import psutil

    members, is_ours = [], processes.is_alive(note.process)
    log = os.path.realpath(os.fsdecode(note.log))
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid and os.getsid(pid) == note.process.pid:
                members += processes.as_roots(pid)
                is_ours = is_ours or any(f.path == log for f in psutil.Process(pid).open_files())
    return members if is_ours else []
