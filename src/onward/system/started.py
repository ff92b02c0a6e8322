"""Notes of the processes that a command is waiting for, so that they are found if it is killed."""

import os
import zlib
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


def outermost_folder() -> Path | None:
    """Return the folder of the outermost `noting_in` block, if there is one."""
    return next(iter(_folders.get()), None)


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


def mark_of(log: Path) -> dict[str, str]:
    """Return the variable by which the processes of the command with this log are known."""
    return {"ONWARD_COMMAND": f"{zlib.crc32(os.fsencode(log)):08x}"}


def session_members(leader: int) -> list[ProcessId]:
    """Return the living processes in the session that `leader` began."""
    import psutil

    members = []
    for pid in psutil.pids():
        with suppress(OSError):
            if pid and os.getsid(pid) == leader:
                members += processes.as_roots(pid)
    return members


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
    the session ours, by having the command's mark or its log open.
    """
    if note.log is None:
        return [note.process]
    members, log = session_members(note.process.pid), Path(os.fsdecode(note.log))
    is_ours = processes.is_alive(note.process) or any(_writes_to(log, each) for each in members)
    return members if is_ours else []


def _writes_to(log: Path, member: ProcessId) -> bool:
    import psutil

    with suppress(OSError, psutil.Error):
        process = psutil.Process(member.pid)
        is_marked = mark_of(log).items() <= process.environ().items()
        return is_marked or any(f.path == os.path.realpath(log) for f in process.open_files())
    return False
