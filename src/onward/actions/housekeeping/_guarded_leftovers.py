"""Finding the snapshots, logs and checkouts of guarded sessions that are long over."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onward.actions.housekeeping._guarded_spending import SPENDING_FILE, charges_of
from onward.agents import AGENTS
from onward.model.housekeeping import Stored
from onward.store.guarded import guarded_session
from onward.store.registry import Registry
from onward.system import locks
from onward.system.disk_usage import bytes_in, entries_in
from onward.system.guard_names import HOOK_LOCK, HOOK_MEMORY, SUBJECT_PREFIX, TASKS_FOLDER


def guarded_leftovers(registry: Registry, cutoff: float, *, dry_run: bool) -> Iterator[Stored]:
    """Yield what is left of each session that has been idle since `cutoff`.

    The session's hook has to wait while the caller removes them.
    """
    for folder in sorted(registry.home.state.glob(f"{TASKS_FOLDER}/{SUBJECT_PREFIX}*")):
        with suppress(FileNotFoundError):  # another `gc` has taken it
            if _is_over(registry, folder, cutoff) and (lock := locks.acquire(folder / HOOK_LOCK)):
                try:
                    yield from _leftovers(registry, folder, dry_run=dry_run)
                finally:
                    os.close(lock)


def _is_over(registry: Registry, folder: Path, cutoff: float) -> bool:
    """Return whether the session has left something, is idle, and is open in no agent."""
    session, memory = folder.name.removeprefix(SUBJECT_PREFIX), folder / HOOK_MEMORY
    used = [memory] if memory.exists() else _removable(folder)
    if not used or max(path.lstat().st_mtime for path in used) > cutoff:
        return False
    return not any(agent.driver(session, registry.home.env) for agent in AGENTS.values())


def _leftovers(registry: Registry, folder: Path, *, dry_run: bool) -> Iterator[Stored]:
    """Yield the whole folder, or all but what `usage` needs if the session has a verdict."""
    session = guarded_session(registry, folder.name.removeprefix(SUBJECT_PREFIX))
    if session and not dry_run:
        charges_of(registry.home, session)  # before its agent deletes the transcript
    for path in _removable(folder) if session else [folder]:
        yield Stored("logs" if path.name == "logs" else "cache", str(path), None, bytes_in(path))


def _removable(folder: Path) -> list[Path]:
    return [path for path in entries_in(folder) if path.name not in (HOOK_LOCK, SPENDING_FILE)]
