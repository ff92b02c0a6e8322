"""MCP clients as lease owners. Such an owner exists only for as long as its server runs."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onward.system import locks
from onward.system.home import Home


@contextmanager
def connected_client(home: Home) -> Iterator[str]:
    """Yield a new owner's name, and hold the lock that shows that it is still there."""
    _remove_old_locks(home)
    owner = f"mcp-{os.urandom(6).hex()}"
    with locks.locked(_lock(home, owner)):
        try:
            yield owner
        finally:
            _lock(home, owner).unlink(missing_ok=True)


def is_client(owner: str) -> bool:
    """Return whether Onward made this name up for an MCP client."""
    return re.fullmatch(r"mcp-[0-9a-f]{12}", owner) is not None


def has_gone(home: Home, owner: str) -> bool:
    """Return whether the owner is an MCP client whose server has ended, or was killed."""
    return is_client(owner) and not locks.is_locked(_lock(home, owner))


def _remove_old_locks(home: Home) -> None:
    """Remove the files that killed servers left. A new one may be about to be locked, and stays."""
    for file in (home.state / "clients").glob("*.lock"):
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - 86400 and not locks.is_locked(file):
                file.unlink()


def _lock(home: Home, owner: str) -> Path:
    return home.state / "clients" / f"{owner}.lock"
