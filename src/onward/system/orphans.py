"""Finding processes that have left their family, where no keeper can adopt them, as on macOS.

Each process inherits a mark in its environment, which outlasts a double fork and a new session.
"""

from contextlib import suppress

from onward.model.run import ProcessId
from onward.system import processes

_VARIABLE = "ONWARD_STARTED_BY"


def mark_of(process: ProcessId) -> str:
    return f"{process.pid}:{process.started}"


def marking(mark: str) -> dict[str, str]:
    """Return the variables that mark a process and its descendants. Linux needs none."""
    return {} if processes.keepers_adopt() else {_VARIABLE: mark}


def marked(mark: str, since: ProcessId) -> list[ProcessId]:
    """Return the living processes with the mark. Those older than `since` are not looked into."""
    if processes.keepers_adopt():
        return []
    import psutil

    found = []
    for process in filter(None, map(processes.identify, psutil.pids())):
        with suppress(psutil.Error, OSError, ValueError):
            if float(process.started) >= float(since.started):
                if psutil.Process(process.pid).environ().get(_VARIABLE) == mark:
                    found.append(process)
    return found
