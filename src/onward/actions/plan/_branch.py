"""The branch `plan/NAME`, on which a plan's tasks land."""

from pathlib import Path
from typing import NamedTuple

from onward.system.git import git, require_repository
from onward.worktrees import creating
from onward.worktrees.checkouts import branch_tip, main_checkout
from onward.worktrees.journal import Journal


class NewBranch(NamedTuple):
    main: Path  # the main checkout
    branch: str
    base: str  # the user's branch, on which `plan land` lands it
    start: str


def choose_branch(folder: Path, name: str, base: str | None) -> NewBranch:
    """Return the branch that a new plan gets. One that exists is never taken over."""
    repository = require_repository(folder, "a plan")
    main, (base, start) = main_checkout(repository), creating.choose_base(repository, base)
    return NewBranch(
        main, creating.free_branch(main, f"plan/{creating.slug_for(name)}"), base, start
    )


def create_branch(main: Path, branch: str, start: str) -> None:
    """Create the branch, unless it exists. Call this once the plan is stored."""
    Journal.at(main, branch).clear_up()
    if not branch_tip(main, branch):
        with Journal.at(main, branch).writing(in_checkout=False):
            git(main, "branch", "--no-track", branch, start)
