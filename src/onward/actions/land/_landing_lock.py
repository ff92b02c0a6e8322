"""Making landings on one base take turns."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from onward.model.run import Tell
from onward.model.worktree import Worktree
from onward.system import locks
from onward.system.home import Home
from onward.worktrees import moving_base


@contextmanager
def landing_lock(home: Home, worktree: Worktree, tell: Tell) -> Iterator[None]:
    """Wait for other landings on the base. Two at once would each check without the other."""
    key = hashlib.sha256(os.fsencode(f"{worktree.main}\0{worktree.base}")).hexdigest()[:16]
    path = home.state / "landings" / f"{key}.lock"
    with ExitStack() as stack:
        if (lock := locks.acquire(path)) is not None:
            stack.callback(os.close, lock)
        else:
            tell("note", f"Waiting for another task to land on {worktree.base}.")
            stack.enter_context(locks.locked(path))
        if moving_base.finish_interrupted_move(worktree):
            tell("note", f"Finished an interrupted landing on {worktree.base}.")
        yield
