"""Trying a plan's tasks again after a broken base has paused it."""

from pathlib import Path

from onward.actions.land._landing_lock import landing_lock
from onward.model.plan_history import Plan
from onward.model.worktree import Worktree
from onward.plans.repeated_failures import failure_to_retry
from onward.plans.standing import Started
from onward.system.git import ask, is_ancestor
from onward.system.home import Home
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.moving_base import move_base


def prepare_retry(home: Home, plan: Plan, started: Started) -> bool:
    """Return whether the task needs a new worktree, to get the fix for a broken base.

    People commit such a fix on their own branch, so that is merged into the plan's branch first.
    """
    task, failure = started.task, failure_to_retry(plan, started.task, started.now)
    if not (failure and failure.is_in_base and task.worktree):
        return False
    _merge_base(home, plan)
    has_no_work = not any(run.facts.steps for run in task.history.attempt_runs)
    return has_no_work or branch_tip(Path(plan.created.main), plan.branch) != task.worktree.start


def _merge_base(home: Home, plan: Plan) -> None:
    """Merge the plan's base into its branch, unless the two conflict."""
    main, created = Path(plan.created.main), plan.created
    move = Worktree(created.main, created.main, created.base, plan.branch, created.start)
    with landing_lock(home, move, lambda *_: None):
        tip, base = branch_tip(main, plan.branch), branch_tip(main, created.base)
        if tip and base and not is_ancestor(main, base, tip):
            if merged := _merged(main, tip, base, f"Merge {created.base} into {plan.branch}"):
                move_base(move, tip, merged)


def _merged(main: Path, tip: str, base: str, message: str) -> str | None:
    """Return a commit that has both, or None if they conflict."""
    if is_ancestor(main, tip, base):
        return base
    tree = ask(main, "merge-tree", "--write-tree", tip, base)
    signed = ("-S",) if ask(main, "config", "--type=bool", "commit.gpgSign") == "true" else ()
    return tree and ask(main, "commit-tree", *signed, tree, "-p", tip, "-p", base, "-m", message)
