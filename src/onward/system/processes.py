"""Finding and ending our own processes: by descent, pid and start time, never by name."""

import contextlib
import os
import signal
import time
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from onward.model.run import ProcessId

_PROC = Path("/proc")
_HAS_PROC = (_PROC / "self/stat").exists()
_PROC_LISTS_CHILDREN = (_PROC / "thread-self/children").exists()
_KILL_PATIENCE = 5


def identify(pid: int) -> ProcessId | None:
    """Return the process's identity, or None if there is no such process or only its zombie."""
    started = _start_time_from_proc(pid) if _HAS_PROC else _start_time_from_psutil(pid)
    return ProcessId(pid, started) if started else None


def keepers_adopt() -> bool:
    """Return whether a keeper becomes the parent of orphans, which only Linux allows."""
    return _HAS_PROC


def as_roots(pid: int) -> list[ProcessId]:
    """Return the process as the roots for `family`: an empty list if it has gone."""
    return [process] if (process := identify(pid)) else []


def is_alive(process: ProcessId) -> bool:
    now = identify(process.pid)
    return now is not None and (now == process or _started_at_clock_time(process))


def family(roots: Iterable[ProcessId], spare: Collection[ProcessId] = ()) -> list[ProcessId]:
    """Return the living roots and their descendants, leaving out `spare` and theirs."""
    found: dict[ProcessId, None] = {}
    spared = []
    waiting = [root for root in roots if is_alive(root)]
    # A process keeps the identity that the caller has for it, which may be a stored clock time.
    given = {each.pid: each for each in (*waiting, *filter(is_alive, spare))}
    waiting = [given[root.pid] for root in waiting]
    while waiting:
        process = waiting.pop()
        if process in spare:
            spared.append(process)
        elif process not in found:
            found[process] = None
            children = filter(None, map(identify, _children(process.pid)))
            waiting += (_as_given(child, given.get(child.pid)) for child in children)
    # A root may itself be one of theirs, if it was noted before they were known.
    theirs = set(family(spared)) if spared else set()
    return [process for process in found if process not in theirs]


def ancestors() -> Iterator[ProcessId]:
    """Yield this process's ancestors, the nearest first."""
    pid = os.getppid()
    while process := identify(pid) if pid > 1 else None:
        yield process
        pid = _parent(pid)


def command_line(process: ProcessId) -> str:
    import psutil

    try:
        return " ".join(psutil.Process(process.pid).cmdline())
    except psutil.Error:
        return ""


def send(process: ProcessId, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError), contextlib.ExitStack() as stack:
        try:
            # Opened before the identity is compared, so the pid cannot be reused in between.
            handle = os.pidfd_open(process.pid)
        except (AttributeError, OSError):
            if is_alive(process):
                os.kill(process.pid, number)
            return
        stack.callback(os.close, handle)
        if is_alive(process):
            signal.pidfd_send_signal(handle, number)


def end_family(
    roots: Iterable[ProcessId],
    *,
    grace: float,
    spare: Collection[ProcessId] = (),
    keep: Collection[ProcessId] = (),
) -> None:
    """End the roots and their descendants: SIGTERM first, and SIGKILL after `grace` seconds.

    The tree is walked again until it is empty, because dying processes may fork. Those in `keep`
    are not signalled, but their descendants are.
    """
    known = set(roots)
    asked: set[ProcessId] = set()
    kill_at = time.monotonic() + grace
    while time.monotonic() < kill_at + _KILL_PATIENCE:
        known = set(family(known, spare))
        targets = known.difference(keep)
        if not targets:
            return
        is_overdue = time.monotonic() >= kill_at
        for process in _parents_first(targets if is_overdue else targets - asked):
            if is_overdue:
                send(process, signal.SIGKILL)
            else:
                send(process, signal.SIGTERM)
                send(process, signal.SIGCONT)  # a suspended process cannot act on SIGTERM
        asked |= targets
        time.sleep(0.02)


def _parents_first(group: Collection[ProcessId]) -> list[ProcessId]:
    """Return the order in which to end them. A parent that outlived its child would carry on."""
    parents = {each.pid: _parent(each.pid) for each in group}

    def depth(process: ProcessId) -> int:
        line = [process.pid]
        while line[-1] in parents and parents[line[-1]] not in line:
            line.append(parents[line[-1]])
        return len(line)

    return sorted(group, key=depth)


def _as_given(found: ProcessId, given: ProcessId | None) -> ProcessId:
    return given if given and given != found and is_alive(given) else found


def _started_at_clock_time(process: ProcessId) -> bool:
    """Return whether the identity holds the process's start as a time of day.

    Stored identities have that form if release 1 wrote them where /proc lists no children.
    """
    if ":" in process.started:
        return False
    import psutil

    with contextlib.suppress(psutil.Error):
        return process.started == str(psutil.Process(process.pid).create_time())
    return False


def _start_time_from_proc(pid: int) -> str | None:
    """Return the start time as the boot's id and ticks since boot.

    Unlike psutil's start time, ticks do not move with the clock.
    """
    if not (fields := _stat(pid)):
        return None
    state, threads, ticks = fields[0], int(fields[17]), int(fields[19])
    # The state is the first thread's. Any other thread still has the process's files and locks.
    return None if state in b"ZX" and threads <= 1 else f"{_boot_id()}:{ticks}"


def _stat(pid: int) -> list[bytes]:
    with contextlib.suppress(OSError):
        return (_PROC / f"{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return []


def _parent(pid: int) -> int:
    if _HAS_PROC:
        return int(fields[1]) if (fields := _stat(pid)) else 0
    import psutil

    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).ppid()
    return 0


@cache
def _boot_id() -> str:
    return (_PROC / "sys/kernel/random/boot_id").read_text().strip()


def _start_time_from_psutil(pid: int) -> str | None:
    """Return the start time as the kernel recorded it, which never changes.

    psutil's public `create_time` shifts that when the clock is stepped. It tells processes apart
    by this value itself, but has no public way to read it.
    """
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        return str(process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]
    except psutil.Error:
        return None


def _children(pid: int) -> list[int]:
    if not (_HAS_PROC and _PROC_LISTS_CHILDREN):
        import psutil

        try:
            return [child.pid for child in psutil.Process(pid).children()]
        except psutil.Error:
            return []
    children: list[int] = []
    with contextlib.suppress(OSError):
        for thread in (_PROC / f"{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                children += map(int, (thread / "children").read_bytes().split())
    return children
