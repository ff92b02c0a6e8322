"""The branch `plan/NAME`, on which a plan's tasks land."""

from pathlib import Path
from typing import NamedTuple

from onward.model.entries import LandingTried, LandingUndone
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan_history import Plan, branch_of
from onward.model.remedies import Remedy
from onward.plans.standing import Phase, PlanStanding
from onward.store.registry import Registry
from onward.system.git import git, is_ancestor, require_repository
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
        main, creating.free_branch(main, branch_of(creating.slug_for(name))), base, start
    )


def create_branch(main: Path, branch: str, start: str) -> None:
    """Create the branch, unless it exists. Call this once the plan is stored."""
    Journal.at(main, branch).clear_up()
    if not branch_tip(main, branch):
        with Journal.at(main, branch).writing(in_checkout=False):
            git(main, "branch", "--no-track", branch, start)


def require_branch(registry: Registry, plan: Plan) -> str:
    """Return the tip of the plan's branch. If it is gone, say how to restore it with its work."""
    main = Path(plan.created.main)
    if tip := branch_tip(main, plan.branch):
        return tip
    last = _last_commit(registry, plan)
    raise OnwardError(
        ErrorKind.BAD_BASE,
        f"The plan's branch {plan.branch} is gone.",
        "",
        Remedy.outside("Restore it", "git", "branch", plan.branch, last[:12], folder=main),
    )


def _last_commit(registry: Registry, plan: Plan) -> str:
    """Return the commit to which Onward last moved the plan's branch."""
    histories = (registry.task_by_id(each).history for each in plan.task_ids.values())
    moves = [
        (entry.at, entry.commit if isinstance(entry, LandingUndone) else entry.landing.commit)
        for history in histories
        for entry in history.own
        if isinstance(entry, LandingTried | LandingUndone) and entry.landing
        if entry.landing.is_final and entry.landing.base == plan.branch
    ]
    return max(moves)[1] if moves else plan.created.start


def base_with_all_work(standing: PlanStanding) -> str | None:
    """Return the tip of the plan's base, if the plan is finished and the base has its commits."""
    plan, main = standing.plan, Path(standing.plan.created.main)
    is_done = standing.in_phase(Phase.LANDED) and all(each.is_settled for each in standing.tasks)
    is_reverted = any(each.task.history.undone for each in standing.landing_tasks)
    if not is_done or is_reverted or not main.is_dir():
        return None
    tip, base = branch_tip(main, plan.branch), branch_tip(main, plan.created.base)
    return base if tip and base and is_ancestor(main, tip, base) else None
