"""Finding processes that have left their family, and that no keeper has adopted.

That is so on macOS, and anywhere once the keeper itself has been killed.

Each process inherits a mark in its environment, which outlasts a double fork and a new session.
"""

from contextlib import suppress

from onward.model.run import ProcessId
from onward.system import processes

_VARIABLE = "ONWARD_STARTED_BY"


def mark_of(process: ProcessId) -> str:
    return f"{process.pid}:{process.started}"


def marking(mark: str) -> dict[str, str]:
    """Return the variables that mark a process and its descendants."""
    return {_VARIABLE: mark}


def marked(mark: str, since: ProcessId, *, has_keeper: bool = True) -> list[ProcessId]:
    """Return the living processes that `marking` has marked, and that are no older than `since`.

    The search is slow, so it is skipped where a keeper has adopted them all.
    """
    is_needless = has_keeper and processes.keepers_adopt()
    return [] if is_needless else with_variables(marking(mark), since)


def with_variables(variables: dict[str, str], since: ProcessId) -> list[ProcessId]:
    """Return the living processes that have the variables. Older ones are not looked into."""
    import psutil

    found = []
    for process in filter(None, map(processes.identify, psutil.pids())):
        with suppress(psutil.Error, OSError, ValueError):
            if _start(process) >= _start(since):
                if variables.items() <= psutil.Process(process.pid).environ().items():
                    found.append(process)
    return found


def _start(process: ProcessId) -> float:
    return float(process.started.rpartition(":")[2])
