"""The worktree in which `init` proves settings, and which leaves nothing behind."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onward.actions.setup._init_plan import InitPlan
from onward.model.worktree import Worktree
from onward.system import left_servers, locks, started
from onward.system.files import write_atomically
from onward.system.git import ask, current_branch
from onward.system.home import Home
from onward.worktrees import creating, removing
from onward.worktrees.checkouts import main_checkout

NAME = "init"


@contextmanager
def throwaway_worktree(home: Home, plan: InitPlan) -> Iterator[Worktree]:
    """Check the commit out on no branch.

    Each repository has one place for this, so what a killed `init` left is found and removed.
    """
    repository, main = plan.repository, main_checkout(plan.repository)
    key = hashlib.sha256(os.fsencode(repository.common_dir)).hexdigest()[:12]
    place = home.state.resolve() / "init" / key
    root, subfolder = place / "worktree" / main.name, plan.file.parent.relative_to(repository.root)
    base = plan.settings.base or current_branch(repository.root) or ""
    script = plan.post_create.script if plan.post_create else None
    worktree = Worktree(
        str(root), str(main), NAME, base, plan.commit, str(subfolder), post_create=script
    )
    hooks = repository.common_dir / "hooks"
    with locks.locked(place / "lock"):
        started.end_abandoned(place)
        _remove(worktree)
        try:
            with started.noting_in(place), _keeping_git_hooks(hooks, root):
                creating.check_out_at(main, root, plan.commit, "--detach")
                Path(worktree.folder).mkdir(parents=True, exist_ok=True)
                yield worktree
        finally:
            left_servers.end(place)
            _remove_despite_a_signal(worktree)


def _remove_despite_a_signal(worktree: Worktree) -> None:
    """Remove the worktree. If a signal arrives meanwhile, finish that before obeying it."""
    try:
        _remove(worktree)
    except (KeyboardInterrupt, SystemExit):
        _remove(worktree)
        raise


def _remove(worktree: Worktree) -> None:
    main, root = Path(worktree.main), Path(worktree.path)
    creating.clear_if_headless(main, root)
    ask(main, "worktree", "unlock", str(root))  # a killed `git worktree add` leaves it locked
    removing.delete_worktree(worktree, NAME)


@contextmanager
def _keeping_git_hooks(folder: Path, root: Path) -> Iterator[None]:
    """Afterwards, take back any git hook that was installed to run from the worktree `root`.

    All checkouts share their hooks, so such a hook would break the user's commits.
    """
    before = {hook: hook.read_bytes() for hook in folder.glob("*") if hook.is_file()}
    try:
        yield
    finally:
        for hook in filter(Path.is_file, folder.glob("*")):
            if hook.resolve().is_relative_to(root) or os.fsencode(root) in hook.read_bytes():
                if hook in before:
                    write_atomically(hook, before[hook])
                else:
                    hook.unlink()
