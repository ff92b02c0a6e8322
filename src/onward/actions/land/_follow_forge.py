"""Bringing the local base up to its remote, after a forge has merged a task."""

from pathlib import Path

from onward.actions.land._landing_lock import landing_lock
from onward.model.errors import OnwardError
from onward.model.run import Tell
from onward.model.verdict import Finding
from onward.model.worktree import Worktree
from onward.system.git import answer, is_ancestor
from onward.system.home import Home
from onward.worktrees import moving_base, pushing
from onward.worktrees.checkouts import branch_tip


def catch_up_base(home: Home, worktree: Worktree, remote: str, tell: Tell) -> list[Finding]:
    """Fast-forward the base to the remote's. Return a finding if it has to stay behind."""
    main = Path(worktree.main)
    theirs = pushing.fetch_branch(main, remote, worktree.base)
    ours = branch_tip(main, worktree.base)
    if not (theirs and ours) or is_ancestor(main, theirs, ours):
        return []
    why = "It has commits that are not on the remote."
    try:
        with landing_lock(home, worktree, tell):
            has_moved = moving_base.move_base(worktree, ours, answer(main, "rev-parse", theirs))
    except OnwardError as error:
        has_moved, why = False, str(error)
    if has_moved or is_ancestor(main, theirs, f"refs/heads/{worktree.base}"):
        return []
    return [Finding("base_behind", f"Your {worktree.base} was left behind {remote}'s. {why}")]
