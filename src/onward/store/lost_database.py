"""Telling a database that was emptied or deleted from a first start, and the way back."""

import shlex
from itertools import count
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.system.guard_names import is_guarded_session

_HEADER_BYTES = 100  # SQLite would take a file of 0 or 1 bytes for a new one, and delete its WAL
_FOLDERS_OF_TASKS = ("runs", "tasks", "jobs")


def has_stored_tasks(state: Path) -> bool:
    """Return whether the state folder has files that are made only once there is a database."""
    # The guard's hook keeps files for a session without opening the database.
    of_tasks = (p for p in state.glob("tasks/*/*") if not is_guarded_session(p.parent.name))
    return any(state.glob("runs/*/alive.lock")) or any(of_tasks)


def require_not_lost(path: Path) -> None:
    """Refuse a database file that is missing or empty, although tasks were stored in it."""
    # The second look is for a racing first start, which may have made the file and a run meanwhile.
    if _is_empty(path) and has_stored_tasks(path.parent) and _is_empty(path):
        raise lost(path)


def lost(path: Path) -> OnwardError:
    what = "empty" if path.exists() else "missing"
    return damaged(path, f"it is {what}, but the files of earlier tasks are beside it")


def damaged(path: Path, why: str) -> OnwardError:
    return OnwardError(
        ErrorKind.DATABASE_DAMAGED,
        f"{path} is damaged: {why}.",
        f"Onward has left it as it is. If you have a backup, copy it to {path.name}, and delete "
        f"any {path.name}-wal and {path.name}-shm. Or start afresh: your folders, branches, "
        "handoffs and the agents' sessions are not in it.",
        Remedy.outside("Move the old state aside, to start afresh", "sh", "-c", _move_aside(path)),
    )


def _move_aside(path: Path) -> str:
    state, numbered = path.parent, (f"damaged-{number}" for number in count(1))
    aside = next(name for name in numbered if not (state / name).exists())
    names = [f"{path.name}*"] if any(state.glob(f"{path.name}*")) else []
    names += (name for name in _FOLDERS_OF_TASKS if (state / name).exists())
    return f"cd {shlex.quote(str(state))} && mkdir {aside} && mv {' '.join(names)} {aside}"


def _is_empty(path: Path) -> bool:
    try:
        return path.stat().st_size < _HEADER_BYTES
    except FileNotFoundError:
        return True
